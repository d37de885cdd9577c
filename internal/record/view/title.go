package view

import (
	"fmt"
	"time"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// Title says in one line how a task stands, to a person at a terminal.
func Title(u Update, now time.Time) (Tone, string) {
	tone, title := Standing(u, now)
	switch s := u.State; {
	case !stopping(u) || s.Run.Stop.Generation:
		return tone, title
	case s.Run.SideBySide:
		return tone, title + "; furrow stop --now cuts them off"
	}
	return tone, title + "; furrow stop --now cuts it off"
}

// stopping reports whether a stop waits for the work under way.
func stopping(u Update) bool {
	phase := u.State.Phase(u.Live)
	return u.Live && u.State.Run.Stop != nil && phase != state.Asking && phase != state.Waiting
}

// Standing is Title without its advice, for a view that has buttons.
func Standing(u Update, now time.Time) (Tone, string) {
	s := u.State
	best, _ := s.Best()
	sideBySide := u.Live && s.Run.Open && s.Run.SideBySide
	switch phase := s.Phase(u.Live); {
	case phase == state.Asking && sideBySide:
		return Alert, fmt.Sprintf("Asking: generation %d waits for you", s.Asking())
	case phase == state.Asking:
		return Alert, "Asking: the run waits for you"
	case phase == state.Waiting:
		return Alert, capitalised(Waiting(*s.Waiting(), now))
	case stopping(u):
		return Normal, fmt.Sprintf("%s (pid %d)", Stopping(s), u.PID)
	case sideBySide:
		return Normal, fmt.Sprintf("Running %s side by side (pid %d)", text.Count(len(s.Run.Active), "generation"), u.PID)
	case u.Live && s.Run.Open && s.Launch() != nil && s.Launch().Review:
		return Normal, fmt.Sprintf("Reviewing the work in generation %d (pid %d)", s.Run.Generation, u.PID)
	case u.Live && s.Run.Open && s.Launch() != nil:
		return Normal, fmt.Sprintf("Running step %d in generation %d%s (pid %d)", s.Steps+1, s.Run.Generation, by(s.Launch().Launched), u.PID)
	case u.Live && s.Run.Open:
		return Normal, fmt.Sprintf("Running step %d in generation %d (pid %d)", s.Steps+1, s.Run.Generation, u.PID)
	case s.Run.Number == 0:
		return Normal, "No run has started here yet"
	case s.Run.Open:
		return Alert, "Run stopped: it was killed, and can be resumed"
	case s.Run.Closed.Reason == event.Done && len(best.Undone) > 0 && best.ThisRun.Plan.Done < best.ThisRun.Plan.Items:
		return Alert, "Run ended (done), but an undo has opened the plan again: " + best.ThisRun.Plan.Tally()
	case s.Succeeded() && best.Verified.Problem != "":
		return Alert, fmt.Sprintf("Run ended (%s), but the result fails on a clean copy", s.Run.Closed.Reason)
	case s.Succeeded():
		return Good, capitalised(Closing(s.Run.Closed))
	}
	return Bad, capitalised(Closing(s.Run.Closed))
}

// Stopping says what the person has asked to stop, or returns "".
func Stopping(s state.State) string {
	when := fmt.Sprintf("once step %d is over", s.Steps+1)
	if s.Run.SideBySide {
		when = "once the steps under way are over"
	}
	switch stop := s.Run.Stop; {
	case stop == nil:
		return ""
	case !stop.Generation:
		return "Stopping " + when
	case s.Run.InPlace:
		return "Ending the generation " + when + ", and the run with it, as it has no other"
	case s.Run.SideBySide:
		return "Ending the present generations " + when + "; the run goes on"
	}
	return fmt.Sprintf("Ending generation %d %s; the run goes on", s.Run.Generation, when)
}
