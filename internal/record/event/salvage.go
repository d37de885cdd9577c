package event

// JournalSalvaged: the journal was damaged after the events before this one. The files are taken as they are.
type JournalSalvaged struct {
	body
	Through  uint64 `json:"through"`  // the last event before the damage
	Original string `json:"original"` // where the damaged file is kept

	// From what could be read beyond the damage.
	Steps    int     `json:"steps,omitempty"` // the highest numbers that have been given out
	Launches int     `json:"launches,omitempty"`
	Usage    Usage   `json:"usage,omitzero"` // what the run has used besides
	Billed   float64 `json:"billed,omitempty"`

	Closed *RunClosed `json:"closed,omitempty"` // how the last run counts as closed, unless that is recorded
	Best   int        `json:"best,omitempty"`   // the best generation, if its record is lost or cut short
}

// SnapshotsReset: the snapshot store was damaged or gone, and a new one begins with the files as they are.
type SnapshotsReset struct {
	body
	Original string         `json:"original"`        // where the damaged store is kept
	Saved    map[int]string `json:"saved,omitempty"` // the new snapshot of each generation, or ""
}
