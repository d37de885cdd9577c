package event

// RepoChanged: the last good state has the same files in another state of the repository.
type RepoChanged struct {
	body
	Git    *Git `json:"git"`
	Settle bool `json:"settle,omitempty"` // the repository has yet to be put in it
}

// Followed: the person has committed or switched branch beside the agent's work, and what that
// changed has joined the last good state.
type Followed struct {
	body
	Good  Good     `json:"good"`
	Paths []string `json:"paths,omitempty"` // the first few
	Count int      `json:"count,omitempty"`
}

// Removed: changes that may be the person's are about to leave the workspace.
type Removed struct {
	body
	Paths    []string `json:"paths"` // the first few
	Count    int      `json:"count"`
	Why      string   `json:"why"`                // such as "changed while the checks ran"
	Snapshot string   `json:"snapshot,omitempty"` // that has them
	MovedTo  string   `json:"moved_to,omitempty"` // where they are, if no snapshot can hold them

	RevertedBy string `json:"reverted_by,omitempty"` // the commit that took them off the branch, in place of a snapshot
	Gone       bool   `json:"gone,omitempty"`        // there is no copy
}

// Owed: what differs between two snapshots is the person's, and is to come back after the step.
type Owed struct {
	body
	Base     string `json:"base"`
	Snapshot string `json:"snapshot"`
}

// Returned: the latest Owed is dealt with. A file that has since changed in the same place is not back.
type Returned struct {
	body
	Paths []string `json:"paths,omitempty"` // the first few that are back
	Count int      `json:"count,omitempty"`
}

// LeftAlone: for the rest of the run these paths are neither saved, judged, committed nor restored.
type LeftAlone struct {
	body
	Paths []string `json:"paths"`
	Why   string   `json:"why"`             // to follow "since", such as "another process writes it"
	Stuck bool     `json:"stuck,omitempty"` // they may differ from the last good state
}

// Unwiped: a launch wiped out uncommitted work of the person's, which is being put back.
type Unwiped struct {
	body
	Paths []string `json:"paths"` // the first few
	Count int      `json:"count"`
}

// Few returns as many paths as an event names.
func Few(paths []string) []string { return paths[:min(len(paths), 20)] }
