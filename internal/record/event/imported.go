package event

// Imported: the task has come from an export, without what its setup had installed or its repository's hooks.
type Imported struct {
	body
	From    string   `json:"from"`              // the task directory there
	Awaited []string `json:"awaited,omitempty"` // hidden paths that the checks need, as the settings have them
}
