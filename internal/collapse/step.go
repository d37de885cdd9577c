// Package collapse notices when a loop has stopped getting anywhere.
//
// A [Detector] is shown each [Step] and answers with a [Finding]. It needs no
// model, clock or disk, knows no word of any language, and costs the same at
// the millionth step as at the fiftieth. docs/collapse.md gives the method and
// its measured results. The package is not part of furrow's public API.
package collapse

// File is one path that a step changed, with its counts of lines.
type File struct {
	Path    string `json:"path"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
}

func (f File) growth() int { return f.Added - f.Removed }

// Step is what the detector is told about one step. Whatever is not known is
// left at its zero value.
type Step struct {
	Number int `json:"step"`
	// Summary is the agent's last words. It may be constant or empty.
	Summary string `json:"summary,omitempty"`
	// Files is what the step changed, notes included.
	Files []File `json:"files,omitempty"`
	// AddedText is the added lines of the files for which isProse is true.
	AddedText string `json:"added_text,omitempty"`
	// AddedCode is the added lines of other files. A binary file is one line
	// that holds the hash of its content.
	AddedCode string `json:"added_code,omitempty"`
	// addedLogs has, by path, the added lines of the files for which isLog
	// is true. AddPatch puts them here and not in AddedCode.
	addedLogs map[string]string
	// Tree identifies the files, notes aside, as the step left them, before
	// any rollback.
	Tree string `json:"tree,omitempty"`
	// Idle is true when the step's verdict was idle.
	Idle bool `json:"idle,omitempty"`
	// RolledBack is true when the step was rejected or discarded.
	RolledBack bool `json:"rolled_back,omitempty"`
	// Failure is the output of the gate, limit or score that failed, or of a
	// gate that is still red. It is empty for a step that was discarded only
	// for its score, which would otherwise pass for one rejected by that gate.
	Failure string `json:"failure,omitempty"`
	// DoneRefused is true when done was claimed and refused.
	DoneRefused bool `json:"done_refused,omitempty"`
	// Progress is true when the score rose or a gate turned green. It
	// overrules every suspicion.
	Progress bool `json:"progress,omitempty"`
	// SinceBest counts the steps since the score last improved, this one
	// included. It is 0 when there is no score.
	SinceBest int `json:"since_best,omitempty"`
	// Ask is what the agent asked the person in this step.
	Ask string `json:"ask,omitempty"`
}

// Kind names a way to collapse.
type Kind string

// The kinds of collapse.
const (
	Idle        Kind = "idle"
	Oscillation Kind = "oscillation"
	SameFailure Kind = "same_failure"
	DoneRefused Kind = "done_refused"
	Plateau     Kind = "plateau"
	Rephrasing  Kind = "rephrasing"
	SameAsk     Kind = "same_ask"
)

// Level says how sure the detector is.
type Level int

const (
	// Healthy calls for nothing.
	Healthy Level = iota
	// Suspected calls for a nudge: the next prompt shows the evidence.
	Suspected
	// Collapsed ends the generation.
	Collapsed
)

// Finding is the detector's opinion after a step. Kind and Evidence are empty
// while it is Healthy.
type Finding struct {
	Level Level
	Kind  Kind
	// Evidence is one plain sentence.
	Evidence string
}
