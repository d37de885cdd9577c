package state

import (
	"cmp"
	"slices"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
)

// applyPerson folds the events from and for the person, and reports whether e is one.
func (s *State) applyPerson(e event.Event) bool {
	switch b := e.Body.(type) {
	case event.Told:
		s.Messages, s.LastMessage = append(slices.Clone(s.Messages), Message{Told: b}), b.ID
	case event.InboxRead:
		s.Inbox = b.Lines
	case event.Delivered:
		s.markSeen(b.Step, b.ID)
	case event.Withdrawn:
		s.Messages = without(s.Messages, func(m Message) bool { return m.ID == b.ID })
	case event.Replied:
		s.replied(b)
	case event.ActionStarted:
		s.editAsk(b.ID).Started = true
	case event.ActionEnded:
		s.actionEnded(b)
	case event.StopAsked:
		s.stopAsked(b)
	case event.Halted:
		s.halted(cmp.Or(e.Generation, s.Run.Generation))
	case event.RetryAsked:
		s.Blocks, s.Run.Impatient = nil, true
		s.Run.Retries++
		for i := 0; !s.Run.Open && i < len(s.Run.Active); i++ { // a live run ends its rests itself
			s.edit(s.Run.Active[i]).ThisRun.Rest = nil
		}
	case event.Notice:
		s.Run.noteDeletion(b.Deleted)
	case event.Imported:
		s.imported(b)
	case event.Notified:
		s.Notified = max(s.Notified, b.Through)
	default:
		return false
	}
	return true
}

func (s *State) actionEnded(b event.ActionEnded) {
	const remembered = 3
	ask := s.editAsk(b.ID)
	ask.Ended = &b
	s.Run.FailedActions = without(s.Run.FailedActions, func(a Ask) bool { return slices.Equal(a.Argv, ask.Argv) })
	if b.Failed() {
		s.Run.FailedActions = with(s.Run.FailedActions, Ask{Ask: ask.Ask, Step: ask.Step, Ended: &b}, remembered)
	}
}

// stopAsked never weakens an earlier request.
func (s *State) stopAsked(b event.StopAsked) {
	if earlier := s.Run.Stop; earlier != nil {
		b.Now, b.Generation = b.Now || earlier.Now, b.Generation && earlier.Generation
	}
	s.Run.Stop, s.Run.Halted = &b, nil
}

func (s *State) markSeen(step int, ids ...int) {
	if len(ids) == 0 {
		return
	}
	s.Messages = slices.Clone(s.Messages)
	for i, m := range s.Messages {
		if m.Seen == 0 && slices.Contains(ids, m.ID) {
			s.Messages[i].Seen = step
		}
	}
}

func (s *State) addAsks(b event.Decided) {
	if len(b.Asks) == 0 {
		return
	}
	surplus := len(s.Asks) - closedAsks
	s.Asks = without(s.Asks, func(a Ask) bool {
		surplus--
		return surplus >= 0 && !s.isNews(a) && a.Reply != "" && !a.Owed() && !a.Deferred
	})
	for _, ask := range b.Asks {
		s.Asks = append(s.Asks, Ask{Ask: ask, Step: b.Step, Generation: b.Generation, Good: event.Good{Snapshot: b.Good.Snapshot, Trusted: b.Good.Trusted, Git: b.Good.Git}})
		s.LastAsk++
	}
}

func (s *State) editAsk(id string) *Ask {
	i := slices.IndexFunc(s.Asks, func(a Ask) bool { return a.ID == id })
	if i < 0 {
		return &Ask{}
	}
	s.Asks = slices.Clone(s.Asks)
	return &s.Asks[i]
}

func (s *State) replied(b event.Replied) {
	ask := s.editAsk(b.ID)
	if ask.Reply, ask.Answer = b.Reply, b.Text; ask.Deferred {
		s.edit(ask.Generation).ThisRun.Plan.Stale = true
	}
	switch {
	case b.Reply == event.Unanswered:
		s.Run.Unanswered = with(s.Run.Unanswered, text.Line(ask.Subject(), 120), closedAsks)
	case ask.Kind == event.Capability && b.Reply != event.Void:
		s.Grants = append(without(s.Grants, func(g Grant) bool { return g.Name == ask.Name }),
			Grant{Name: ask.Name, Granted: b.Reply == event.Approved, Reason: b.Text})
	}
}
