package event

// GateResult is how a gate last went.
type GateResult struct {
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
	Output string `json:"output,omitempty"` // the useful part of a failure
}

// Score is the mean of some readings of one state.
type Score struct {
	Mean     float64 `json:"mean"`
	Readings int     `json:"readings"`
}

// Value returns the mean, or nil if there is no score.
func (s *Score) Value() *float64 {
	if s == nil {
		return nil
	}
	return &s.Mean
}

// Noise pools how far repeated readings of the same state have lain apart.
type Noise struct {
	Squares   float64 `json:"squares,omitempty"`   // summed squared deviations
	Freedom   int     `json:"freedom,omitempty"`   // their degrees of freedom
	Unchecked int     `json:"unchecked,omitempty"` // steps measured only once since the last repeat
}
