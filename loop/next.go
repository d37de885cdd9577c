package loop

import (
	"fmt"
	"slices"
	"time"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/event"
	"github.com/furrow/furrow/internal/state"
	"github.com/furrow/furrow/internal/text"
)

// A move is something that the loop can do.
type move int

const (
	launch    move = iota // start the harness, or wait until it may be started
	standBack             // wait while the person has the checkout on another branch
	leave                 // end, and leave it to them
	follow                // take in their commits beside the agent's work
	giveBack              // put their edits back after the step that they were made in
	makeUp                // commit the kept work that the branch lacks
	settle                // bring the workspace into line with what is recorded
	conclude              // judge the last launch, or set it aside
	adopt                 // take in the person's edits, and measure the last good state
	reinstall             // run the setup, after the manifests have changed
	verify                // try a result that is done as the person will get it
	probe                 // see whether an outage is over
	waitOut               // leave an outage for a while
	rejudge               // bring back work that an outage had rolled back
	act                   // run an approved action
	await                 // wait for the person's reply
	review                // ask the judge
	finish                // end in good order
	halt                  // end at once
)

// A sight is what next needs to know beyond the journal.
type sight struct {
	Now       time.Time
	Cancelled bool
	Refs      refs
	MadeUp    bool
	Adopted   bool
	Probed    bool
	StopFile  bool
}

// next decides what is due. The order is the design: first what the person has done with git, then make
// the files agree with the journal, then finish what was begun, then the person's edits and replies, then
// the reasons to end, and only then new work.
func next(s state.State, c configs.Config, at sight) (move, End) {
	g := s.Current()
	haltNow := at.Cancelled || stopsNow(s)
	if at.Refs == away {
		if end, over := endAsItStands(s, at.Now, at.Cancelled); over {
			return leave, end
		}
		return standBack, End{}
	}
	switch {
	case at.Refs == moved && s.HoldsWork():
		return follow, End{}
	case g.Unsettled != "" || g.Parked != nil:
		return settle, End{}
	case s.Launch != nil && (!haltNow || s.Launch.Ended == nil || !s.Launch.Ended.Outcome.Judged(true)):
		return conclude, End{}
	case len(g.Owed) > 0 && s.Launch == nil:
		return giveBack, End{}
	case haltNow && !at.Cancelled && s.Run.Stop.Generation:
		return halt, endedByPerson
	case haltNow:
		return halt, End{Reason: event.Stopped}
	case slices.ContainsFunc(s.Asks, state.Ask.Owed):
		return act, End{}
	case !at.Adopted || at.Refs == moved:
		return adopt, End{}
	case makeUpDue(g) && !at.MadeUp:
		return makeUp, End{}
	case g.Reinstall:
		return reinstall, End{}
	case claimAccepted(g) && !g.Stint.Verified:
		return verify, End{}
	case rejudgeDue(s, c, at):
		return rejudge, End{}
	}
	return nextAtRest(s, c, at)
}

// nextAtRest is next once nothing is left over from earlier moves.
func nextAtRest(s state.State, c configs.Config, at sight) (move, End) {
	g := s.Current()
	runEnd := EndOfRun(s, at.Now)
	switch generationEnd := endOfGeneration(s, c, at); {
	case runEnd.Reason == "" && s.Run.Stop == nil && !at.StopFile && len(s.OpenAsks()) > 0:
		return await, End{}
	case generationEnd.Reason != "":
		return finish, generationEnd
	case runEnd.Reason != "":
		return finish, runEnd
	case g.Outage != nil && !at.Probed:
		return probe, End{}
	case outOfMendingSteps(g):
		return waitOut, End{}
	case g.Outage == nil && reviewDue(g.Stint, c):
		return review, End{}
	}
	return launch, End{}
}

func claimAccepted(g state.Generation) bool {
	return g.Stint.Last != nil && g.Stint.Last.Claim == event.Accepted
}

// rejudgeDue holds even when the steps or the money are used up, since judging needs neither.
func rejudgeDue(s state.State, c configs.Config, at sight) bool {
	g := s.Current()
	ending := s.Run.Stop != nil || backpressure.OutOfTime(s, at.Now) != "" || claimAccepted(g) && c.Loop.OnDone != "continue"
	return len(g.Held) > 0 && g.Outage == nil && !g.Pending() && !g.Unjudged && !ending && len(s.OpenAsks()) == 0
}

var endedByPerson = End{Reason: event.GaveUp, Detail: "you ended it"}

// endAsItStands returns how a run ends that may not touch its workspace, if it is to end.
func endAsItStands(s state.State, now time.Time, cancelled bool) (End, bool) {
	if cancelled || s.Run.Stop != nil {
		return End{Reason: event.Stopped}, true
	}
	end := EndOfRun(s, now)
	return end, end.Reason != ""
}

// EndOfRun returns why the run is to close, or the zero End.
func EndOfRun(s state.State, now time.Time) End {
	if s.Run.Stop != nil && !s.Run.Stop.Generation {
		return End{Reason: event.Stopped}
	}
	if why := backpressure.OutOfTime(s, now); why != "" {
		return End{event.Budget, why}
	}
	if !s.Run.Deadline.IsZero() && !now.Before(s.Run.Deadline) {
		return weekIsOver
	}
	// An action needs no budget, so the last step's request is still put to the person.
	requested := slices.ContainsFunc(s.OpenAsks(), func(a state.Ask) bool { return a.Kind == event.Action })
	if why := backpressure.Spent(s); why != "" && !requested {
		return End{event.Budget, why}
	}
	return End{}
}

func endOfGeneration(s state.State, c configs.Config, at sight) End {
	stint := s.Current().Stint
	last := event.Judged{}
	if stint.Last != nil {
		last = *stint.Last
	}
	switch limit := c.Generations.StepsEach; {
	case last.Claim == event.Accepted && c.Loop.OnDone != "continue":
		return End{event.Done, text.Line(last.Why, 300)}
	case s.Run.Stop != nil && s.Run.Stop.Generation:
		return endedByPerson
	case last.Stop && s.Current().Outage == nil || at.StopFile:
		return End{event.GaveUp, text.Line(last.Why, 300)}
	case stint.Finding.Collapsed && !reviewDue(stint, c):
		return End{event.Collapse, stint.Finding.Evidence}
	case limit > 0 && s.Current().Steps >= limit && stint.Steps > 0 && (!s.Run.InPlace || stint.Steps >= limit):
		return End{event.StepLimit, fmt.Sprintf("it has had its %s", text.Count(limit, "step"))}
	}
	return End{}
}
