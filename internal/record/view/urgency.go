package view

// Urgency is a task's place in a list of all tasks. The lowest comes first.
type Urgency int

// The urgencies.
const (
	NeedsPerson Urgency = iota
	Alive
	AtRest
	Gone
)

// UrgencyOf places a task. status is nil if its journal cannot be read. Whatever a task last asked
// for, nobody is waiting for it once its directory is gone, unless a run or a schedule still is.
func UrgencyOf(status *Status, outlook Outlook, live, gone bool) Urgency {
	switch {
	case outlook.NeedsPerson || (live || !gone) && (status == nil || status.NeedsPerson()):
		return NeedsPerson
	case live:
		return Alive
	case gone:
		return Gone
	}
	return AtRest
}
