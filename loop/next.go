package loop

import (
	"fmt"
	"slices"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// A Move is the one thing that a generation is to do next.
type Move struct {
	Kind Kind
	End  End             // for Leave, Finish and Halt
	Item event.ItemEnded // for EndItem
}

// Kind says what a move does.
type Kind string

// The kinds of move.
const (
	Launch    Kind = "launch"    // start the harness
	Rejoin    Kind = "rejoin"    // follow a launch that has gone on without this process, on its worker
	Place     Kind = "place"     // find a worker
	StandBack Kind = "standBack" // wait while the person has the checkout on another branch
	Leave     Kind = "leave"     // end, and leave it to them
	Follow    Kind = "follow"    // take in their commits beside the agent's work
	GiveBack  Kind = "giveBack"  // put their edits back after the step that they were made in
	MakeUp    Kind = "makeUp"    // commit the kept work that the branch lacks
	Settle    Kind = "settle"    // bring the workspace into line with what is recorded
	Conclude  Kind = "conclude"  // judge the last launch, or set it aside
	Adopt     Kind = "adopt"     // take in the person's edits, and measure the last good state
	Undo      Kind = "undo"      // take out a kept step, as the person has asked
	Reinstall Kind = "reinstall" // run the setup, after the manifests have changed
	Verify    Kind = "verify"    // try a result that is done as the person will get it
	Probe     Kind = "probe"     // see whether an outage is over
	WaitOut   Kind = "waitOut"   // leave an outage for a while
	Rest      Kind = "rest"      // let time pass between steps
	Recheck   Kind = "rejudge"   // bring back work that an outage had rolled back
	Act       Kind = "act"       // run an approved action
	Await     Kind = "await"     // wait for the person's reply
	Judge     Kind = "judge"     // ask a model for a second opinion on collapse
	Review    Kind = "review"    // ask the reviewer about the work
	ReadPlan  Kind = "readPlan"  // see how the plan stands, and choose its item
	AwaitPlan Kind = "awaitPlan" // wait for the person to mend the plan
	EndItem   Kind = "endItem"   // tick the item, block it or put it off
	Commit    Kind = "commit"    // commit a change of furrow's own, such as a tick
	Finish    Kind = "finish"    // end in good order
	Halt      Kind = "halt"      // end at once
)

// followsUp reports whether a move only completes an earlier one, and so needs no permit of its own.
func (k Kind) followsUp() bool {
	return slices.Contains([]Kind{Settle, Conclude, GiveBack, MakeUp, Reinstall, Verify, Commit}, k)
}

// Seen is what Next needs to know beyond the journal. The flags are those of scope.
type Seen struct {
	Now         time.Time
	NextStart   time.Time // of the schedule that started the run, if a rest is owed
	Cancelled   bool
	Refs        Refs
	StopFile    bool
	PlanChanged bool // since it was last read

	Adopted, Probed, MadeUp bool
}

// Refs is how the repository stands, as far as that is not the agent's doing.
type Refs int

// The ways in which it can stand.
const (
	AsRecorded Refs = iota
	Moved           // the person has committed or switched branch, or the history has been pruned
	Away            // the person has switched branch under a live run, and may well be back
)

// Next decides what is due. The order is the design: first what the person has done with git, then make
// the files agree with the journal, then finish what was begun, then the person's edits and replies, then
// the reasons to end, and only then new work.
func Next(s state.Lane, p Permit, c configs.Config, seen Seen) Move {
	haltNow := seen.Cancelled || s.StopsNow()
	if s.Launch != nil && s.Launch.Ended == nil && s.Launch.Worker != "" {
		return Move{Kind: Rejoin}
	}
	if seen.Refs == Away {
		if end := endAsItStands(s, p, seen.Cancelled); end.Reason != "" {
			return Move{Kind: Leave, End: end}
		}
		return Move{Kind: StandBack}
	}
	switch {
	case seen.Refs == Moved && s.HoldsWork():
		return Move{Kind: Follow}
	case s.Unsettled != "" || s.Parked != nil:
		return Move{Kind: Settle}
	case s.Launch != nil && (!haltNow || s.Launch.Ended == nil || !s.Launch.Ended.Outcome.MakesStep(true)):
		return Move{Kind: Conclude}
	case s.Revision != nil && seen.Refs == AsRecorded:
		return Move{Kind: Commit}
	case len(s.Owed) > 0 && s.Launch == nil:
		return Move{Kind: GiveBack}
	case haltNow && !seen.Cancelled && s.Run.Stop.Generation:
		return Move{Kind: Halt, End: endedByPerson}
	case haltNow:
		return Move{Kind: Halt, End: End{Reason: event.Stopped}}
	case slices.ContainsFunc(s.Asks, state.Ask.Owed):
		return Move{Kind: Act}
	case unplaced(s, p):
		return nextUnplaced(s, p, seen)
	case !seen.Adopted || seen.Refs == Moved:
		return Move{Kind: Adopt}
	case makeUpDue(s.Generation) && !seen.MadeUp:
		return Move{Kind: MakeUp}
	case undoDue(s.Generation):
		return Move{Kind: Undo}
	case s.Reinstall:
		return Move{Kind: Reinstall}
	case planDue(s, c, seen):
		return Move{Kind: ReadPlan}
	case recheckDue(s, p, seen.Now):
		return Move{Kind: Recheck}
	case verifyDue(s.Generation):
		return Move{Kind: Verify}
	}
	return nextAtRest(s, p, c, seen)
}

// nextUnplaced does not look for a worker only to end.
func nextUnplaced(s state.Lane, p Permit, seen Seen) Move {
	if s.Run.Stop != nil && s.Run.Stop.Generation {
		return Move{Kind: Finish, End: endedByPerson}
	}
	if end := endAsItStands(s, p, seen.Cancelled); end.Reason != "" {
		return Move{Kind: Finish, End: end}
	}
	return Move{Kind: Place}
}

// nextAtRest is Next once nothing is left over from earlier moves.
func nextAtRest(s state.Lane, p Permit, c configs.Config, seen Seen) Move {
	toldToEnd := s.Run.Stop != nil || seen.StopFile
	goesOn := p.Closing.Reason == "" && !toldToEnd
	switch item, end := endOfItem(s, c), endOfGeneration(s, c, seen); {
	case goesOn && deferDue(s, c):
		return Move{Kind: EndItem, Item: ending(s, event.ItemDeferred, "")}
	case goesOn && mustAwait(s, seen.Now):
		return Move{Kind: Await}
	case !toldToEnd && p.Review.Affordable && reviewDue(s.Generation, c):
		return Move{Kind: Review}
	case item.Fate != "":
		return Move{Kind: EndItem, Item: item}
	case end.Reason != "":
		return Move{Kind: Finish, End: end}
	case s.Run.Stop != nil: // it may have come since the permit was given
		return Move{Kind: Finish, End: End{Reason: event.Stopped}}
	case p.Closing.Reason != "":
		return Move{Kind: Finish, End: p.Closing}
	case s.ThisRun.Plan.Problem != "":
		return Move{Kind: AwaitPlan}
	case s.ThisRun.Rest != nil && seen.Now.Before(s.ThisRun.Rest.Until):
		return nextResting(*s.ThisRun.Rest, seen.NextStart)
	case s.Outage != nil && !seen.Probed:
		return Move{Kind: Probe}
	case outOfMendingSteps(s.Generation):
		return Move{Kind: WaitOut}
	case s.Outage == nil && judgeDue(s.ThisRun, c):
		return Move{Kind: Judge}
	}
	return Move{Kind: Launch}
}

func claimAccepted(g state.Generation) bool {
	return g.ThisRun.Last != nil && g.ThisRun.Last.Claim == event.Accepted
}

// recheckDue holds even when the steps or the money are used up, since judging needs neither.
func recheckDue(s state.Lane, p Permit, now time.Time) bool {
	closes := s.Run.Stop != nil || p.Allowance.outOfTime(now)
	return len(s.Held) > 0 && s.Outage == nil && !s.Pending() && !s.Unchecked && !closes && len(s.Asks.Holding()) == 0
}

func (a Allowance) outOfTime(now time.Time) bool { return !a.TimeUp.IsZero() && !now.Before(a.TimeUp) }

var endedByPerson = End{Reason: event.GaveUp, Detail: "you ended it"}

// endAsItStands returns how a run ends that may not touch its workspace, or the zero End.
func endAsItStands(s state.Lane, p Permit, cancelled bool) End {
	if cancelled || s.Run.Stop != nil {
		return End{Reason: event.Stopped}
	}
	return p.Closing
}

func endOfGeneration(s state.Lane, c configs.Config, seen Seen) End {
	thisRun, last := s.ThisRun, event.Decided{}
	if thisRun.Last != nil {
		last = *thisRun.Last
	}
	end, goalLeft := endOfPlan(s, c)
	_, reviewed := c.Reviewer()
	switch limit := c.Generations.StepsEach; {
	case end.Reason != "":
		return end
	case goalLeft && last.Claim == event.Accepted && !reviewDue(s.Generation, c) && c.Loop.OnDone != "continue":
		return End{event.Done, text.Line(last.Why, 300)}
	case s.Run.Stop != nil && s.Run.Stop.Generation:
		return endedByPerson
	case seen.StopFile && goalLeft && !reviewed && len(c.Gates) == 0 && c.Score.Target == nil && last.Claim != event.Refused: // no check can gainsay it
		return End{Reason: event.Done}
	case goalLeft && last.Stop && s.Outage == nil && !reviewDue(s.Generation, c) || seen.StopFile:
		return End{event.GaveUp, text.Line(last.Why, 300)}
	case goalLeft && rejectedTooOften(s.Work) != "":
		return End{event.Blocked, rejectedTooOften(s.Work)}
	case goalLeft && thisRun.Finding.Collapsed && !judgeDue(thisRun, c) && !reviewDue(s.Generation, c):
		return End{event.Collapse, thisRun.Finding.Evidence}
	case limit > 0 && s.Steps >= limit && thisRun.Steps > 0 && (!s.InPlace() || thisRun.Steps >= limit):
		return End{event.StepLimit, fmt.Sprintf("it has had its %s", text.Count(limit, "step"))}
	}
	return End{}
}
