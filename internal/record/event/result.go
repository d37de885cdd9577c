package event

// A Pair is two generations, in the order in which the reviewer is shown them.
type Pair struct {
	A int `json:"a"`
	B int `json:"b"`
}

// Reversed returns the other order.
func (p Pair) Reversed() Pair { return Pair{p.B, p.A} }

// Compared: the reviewer has looked at a pair in one order. The challenger is A in the first, and B in the second.
type Compared struct {
	body
	Pair
	Better  int    `json:"better,omitempty"` // the generation that it chose; 0 if it gave no verdict
	Reasons string `json:"reasons,omitempty"`
}

// MergeBegun: the run has the budget that was held back for the merge, and its next generation is the last.
type MergeBegun struct {
	body
	Of []int `json:"of,omitempty"` // the best first; empty if there is nothing to merge
}

// ResultMade: the run has built its result file, or looked for it.
type ResultMade struct {
	body
	Generation int    `json:"generation"`
	From       string `json:"from"`               // the last good state at the time
	Snapshot   string `json:"snapshot,omitempty"` // the files with what was built
	Problem    string `json:"problem,omitempty"`  // why there is no result
	Head       string `json:"head,omitempty"`     // the start of the file or, if Added, of what this run added to it
	Added      bool   `json:"added,omitempty"`
}
