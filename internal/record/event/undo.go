package event

// UndoAsked: the person wants a kept step taken out of a generation's last good state.
type UndoAsked struct {
	body
	Generation int    `json:"generation"`
	Step       int    `json:"step"`
	Why        string `json:"why,omitempty"`
}

// Undone: what became of the oldest UndoAsked. Unless there is a problem, a Revised takes the step out.
type Undone struct {
	body
	Step    int    `json:"step"`
	Subject string `json:"subject,omitempty"` // of its commit
	Why     string `json:"why,omitempty"`
	Problem string `json:"problem,omitempty"`
}
