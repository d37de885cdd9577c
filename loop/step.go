package loop

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/collapse"
	"github.com/furrow/furrow/internal/event"
	"github.com/furrow/furrow/internal/gitrepo"
	"github.com/furrow/furrow/internal/snapshot"
	"github.com/furrow/furrow/internal/state"
	"github.com/furrow/furrow/internal/text"
)

// few returns as many paths as an event names.
func few(paths []string) []string { return event.Few(paths) }

// conclude makes a step of the launch that has ended: save its work, judge it, record the verdict.
// The rollback or commit that the verdict calls for is settle's, after the record.
func (l *Loop) conclude(ctx context.Context, s state.State, moves gitrepo.Moves) error {
	if s.Launch.Ended == nil {
		return l.Journal.Append(Unseen(s))
	}
	if err := l.retrieveHead(s, moves); err != nil {
		return err
	}
	s = l.Journal.State()
	g := s.Current()
	work, isStep, err := l.saveWork(s)
	if err != nil {
		return err
	}
	if !isStep {
		return l.setAside(s, work)
	}
	h, err := l.hear(ctx, s, work)
	if err != nil {
		return err
	}
	judged := judgement(s, h)
	l.probed = true
	warnings, err := l.nextGood(s, h.work, &judged)
	if err != nil {
		return err
	}
	if judged.Finding, err = l.suspect(s, judged, h.made); err != nil {
		return err
	}
	if err := l.ws.Steady(); err != nil {
		return err
	}
	if judged.Verdict == event.Kept && !l.ws.Intact(h.work) {
		return errInterrupted // the commit may hold an edit of the person's that no check has seen
	}
	replies := l.fileAsks(s, g, &judged)
	return l.Journal.Append(slices.Concat([]event.Body{judged}, replies, warnings)...)
}

// Unseen closes a launch whose end furrow did not live to record.
func Unseen(s state.State) event.LaunchEnded {
	return event.LaunchEnded{Outcome: event.Killed, Reason: "furrow was killed while it ran", Usage: s.Launch.Usage, Payer: s.Launch.Payer, Unseen: true}
}

// saveWork saves the files as the launch left them, and says whether they are to be judged.
func (l *Loop) saveWork(s state.State) (work generations.Work, isStep bool, err error) {
	g, outcome := s.Current(), s.Launch.Ended.Outcome
	if s.Launch.Judge || !outcome.Judged(false) {
		work, err = l.unwiped(s, func() (generations.Work, error) {
			return l.ws.Peek(g.Good, fmt.Sprintf("launch %d, which was not judged", s.Launch.Launch))
		})
		if err != nil || s.Launch.Judge || !outcome.Judged(true) {
			return work, false, err
		}
		if changed, err := l.ws.Differs(work, g.AsLeft()); err != nil || !changed {
			return work, false, err
		}
	}
	if err := l.undoChecks(s); err != nil {
		return work, false, err
	}
	work, err = l.unwiped(s, func() (generations.Work, error) { return l.ws.CaptureStep(g.Good, s.Launch.Step) })
	if err == nil {
		err = l.ws.Steady()
	}
	if err == nil && l.Config.Checked() {
		err = l.Journal.Append(event.Checking{Snapshot: work.Snapshot})
	}
	return work, true, err
}

// unwiped captures a launch's work, with whatever it wiped out of the person's uncommitted work put back.
// After a kill that is left for later, since the person may have discarded it themselves.
func (l *Loop) unwiped(s state.State, capture func() (generations.Work, error)) (generations.Work, error) {
	work, err := capture()
	if err != nil || s.Launch.Ended.Unseen {
		return work, err
	}
	if changed, err := l.ws.Unwipe(s.Current().Good.Git, work); err != nil || !changed {
		return work, err
	}
	mended, err := capture()
	mended.Oversize = append(mended.Oversize, work.Oversize...)
	return mended, err
}

// undoChecks removes what has changed since checks began that furrow did not see to their end. What is
// the person's comes back after the step, like any edit during a check.
func (l *Loop) undoChecks(s state.State) error {
	if s.Launch.Work == "" {
		return nil
	}
	left, err := l.ws.BackTo(s.Current().Good, s.Launch.Work)
	if err != nil || len(left.Changes) == 0 {
		return err
	}
	return l.reportPutBack(left, 0, io.Discard)
}

// setAside leaves the files of a launch that is not a step for the next one.
func (l *Loop) setAside(s state.State, work generations.Work) error {
	g := s.Current()
	changed, err := l.ws.Differs(work, g.Left)
	if err != nil {
		return err
	}
	if err := l.Journal.Append(event.SetAside{Changed: changed || l.gitNow(g.Good).Moved(g.Good.Git), Snapshot: work.Snapshot}); err != nil {
		return err
	}
	return l.falseStart()
}

// gitNow returns the repository's state, or nil if there is none that can be read, or the person has just changed it.
func (l *Loop) gitNow(good event.Good) *event.Git {
	git, err := l.ws.GitNow(good.Git)
	if err != nil || l.ws.Steady() != nil {
		return nil
	}
	return git
}

// A hearing is a step's work, and what became of it.
type hearing struct {
	work   generations.Work // with what the gates have fixed
	made   collapse.Step
	facts  backpressure.Facts
	ruling backpressure.Ruling

	reinstall bool // what is installed may not match the files that stay
}

// hear runs the checks, and then puts the files back as the step left them.
func (l *Loop) hear(ctx context.Context, s state.State, work generations.Work) (h hearing, err error) {
	g := s.Current()
	if h.facts, h.made, err = l.gather(s, work); err != nil {
		return h, err
	}
	b := &bench{launch: s.Launch.Launch, good: g.Good, work: work, manifests: l.ws.NeedSetup(work.Substantial)}
	if g.Pending() && !b.manifests { // it may have changed one back
		changes, err := l.ws.Between(g.Left, work.Snapshot)
		if b.manifests = l.ws.NeedSetup(changes); err != nil {
			return h, err
		}
	}
	err = l.checking(b, func(j backpressure.Judge) (err error) {
		if verdict, _ := j.Limits(h.facts); verdict == "" && (len(h.facts.Paths) > 0 || h.facts.Signals.Done) {
			fixed, err := j.Fix(ctx)
			if err == nil && fixed {
				h.facts, h.made, err = l.gather(s, b.work)
			}
			if err != nil {
				h.ruling, err = j.Cut(ctx, h.facts, err)
				return err
			}
		}
		if h.ruling, err = j.Step(ctx, h.facts); err == nil && (h.ruling.Failure != "" || h.ruling.Outage != nil) && l.diskIsLow() {
			return errNoRoom // the failure may be the disk's, not the step's
		}
		return err
	})
	if h.work, h.reinstall = b.work, b.needsSetup(theWork); h.ruling.Verdict.RolledBack() {
		h.reinstall = b.needsSetup(theControl)
	}
	if h.ruling.Verdict == event.Idle && g.Outage == nil && !h.facts.Signals.Done {
		if ignored := l.ws.IgnoredSince(work, s.Launch.At); len(ignored) > 0 {
			h.ruling.Reason = fmt.Sprintf("it changed only ignored files (%s), which are neither saved nor judged; "+
				"if they are the work, add them to track under [loop]", text.List(ignored, len(ignored)))
		}
	}
	return h, err
}

func judgement(s state.State, h hearing) event.Judged {
	g, signals, r, paths := s.Current(), s.Launch.Ended.Signals, h.ruling, snapshot.Paths(h.work.Changes)
	good := g.Good
	good.Gates, good.Score = r.Gates, r.Score
	j := event.Judged{
		Step: s.Launch.Step, Generation: g.Number, Verdict: r.Verdict,
		Reason: r.Reason, Failure: r.Failure, Exploring: r.Exploring, Progress: r.Progress,
		Flaky: few(r.Flaky), Outage: r.Outage, Blameless: r.Blameless,
		Excused: r.Blameless || r.Verdict != event.Kept && (g.Outage != nil || r.Outage != nil),
		Before:  g.Left, Snapshot: h.work.Snapshot, Tree: snapshot.Fingerprint(g.Good.Tree, h.work.Substantial),
		Paths: few(paths), Changed: len(paths), Tests: pathsOf(h.facts.Weakened),
		Score: r.Reading, Noise: r.Noise, Good: good, Reinstall: h.reinstall,
		Claim: r.Claim, Refusal: r.Refusal, Stop: signals.Stop, Why: signals.Why,
	}
	if r.Broke != nil {
		j.Broke, j.Record = r.Broke.Name, r.Broke.Record
	}
	return j
}

// nextGood works out the last good state that follows from a verdict. It changes nothing in the workspace.
func (l *Loop) nextGood(s state.State, work generations.Work, j *event.Judged) (warnings []event.Body, err error) {
	var commit []snapshot.Change
	switch j.Verdict {
	case event.Pending:
		return nil, nil
	case event.Kept:
		j.Good.Step, commit = max(j.Good.Step, j.Step), work.Changes // it may be an earlier one, judged again
		j.Good, err = l.ws.Keep(j.Good, work)
	default:
		j.Good, err = l.ws.KeepNotes(j.Good, j.Before, work)
	}
	if err != nil {
		return nil, err
	}
	if !j.Verdict.RolledBack() {
		if warnings, err = l.commit(s, work, commit, j); err != nil {
			return nil, err
		}
	}
	j.Settle = j.Good.Git != nil || j.Good.Snapshot != j.Snapshot
	return warnings, nil
}

// commit gives a verdict's good state the commit of some changes or, if that fails, notes that it is owed.
func (l *Loop) commit(s state.State, work generations.Work, changes []snapshot.Change, j *event.Judged) (warnings []event.Body, err error) {
	g := s.Current()
	if len(changes) > 0 {
		lost, err := l.ws.Overwritten(g.Good.Git, work)
		if err != nil {
			return nil, err
		}
		if len(lost) > 0 && g.InPlace() {
			why := fmt.Sprintf("uncommitted work that step %d overwrote", j.Step)
			warnings = append(warnings, event.Removed{Paths: few(lost), Count: len(lost), Why: why, Snapshot: g.Good.Snapshot})
		}
	}
	git, err := l.ws.Commit(j.Good.Git, changes, generations.CommitMessage(j.Step, s.Launch.Ended.Summary, j.Score))
	if err != nil && !l.mustRetry(err) {
		warnings = append(warnings, event.Notice{Text: fmt.Sprintf("step %d is kept, but could not be committed yet: %v", j.Step, err), Warning: true})
		git, err = l.ws.Owing(j.Good.Git, changes)
	}
	if j.Good.Git = git; git != nil && git.Gone {
		warnings = append(warnings, l.branchNews(g, git)...)
	}
	return warnings, err
}
