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
	"github.com/furrow/furrow/internal/snapshot"
	"github.com/furrow/furrow/internal/state"
	"github.com/furrow/furrow/internal/text"
)

// few returns as many paths as an event names.
func few(paths []string) []string { return paths[:min(len(paths), 20)] }

// conclude makes a step of the launch that has ended: save its work, judge it, record the verdict.
// The rollback or commit that the verdict calls for is settle's, after the record.
func (l *Loop) conclude(ctx context.Context, s state.State) error {
	if s.Launch.Ended == nil {
		return l.Journal.Append(Unseen(s))
	}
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
		work, err = l.ws.Capture(g.Good, fmt.Sprintf("launch %d, which was not judged", s.Launch.Launch))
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
	work, err = l.ws.CaptureStep(g.Good, s.Launch.Step)
	if err == nil && l.Config.Checked() && !g.InPlace() {
		err = l.Journal.Append(event.Checking{Snapshot: work.Snapshot})
	}
	return work, true, err
}

// undoChecks removes what checks that furrow did not outlive have written. It is not done in place,
// where that cannot be told from the person's edits since.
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
	git := l.gitNow(g.Good)
	if err := l.Journal.Append(event.SetAside{Changed: changed || git.Moved(g.Good.Git), Snapshot: work.Snapshot, Git: git}); err != nil {
		return err
	}
	return l.falseStart()
}

// gitNow returns the repository's state, or nil if there is none that can be read.
func (l *Loop) gitNow(good event.Good) *event.Git {
	git, err := l.ws.GitNow(good.Git)
	if err != nil {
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
		j.Git = l.gitNow(j.Good)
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
	if j.Good.Git != nil && !l.ws.HasRepo() {
		j.Good.Git = nil
		warnings = append(warnings, event.Notice{Text: repoGone(l.ws), Warning: true})
	}
	if !j.Verdict.RolledBack() {
		git, err := l.ws.Commit(j.Good.Git, commit, generations.CommitMessage(j.Step, s.Launch.Ended.Summary, j.Score))
		switch {
		case err == nil:
			j.Good.Git = git
		case l.forWantOfRoom(err) || gitWasKilled(err):
			return nil, err
		default:
			warnings = append(warnings, event.Notice{Text: fmt.Sprintf("step %d is kept, but could not be committed: %v", j.Step, err), Warning: true})
		}
	}
	j.Settle = j.Good.Git != nil || j.Good.Snapshot != j.Snapshot
	return warnings, nil
}

func repoGone(ws *generations.Workspace) string {
	return "the git repository in " + ws.Root + " is gone; furrow goes on with its snapshots alone, and commits again " +
		"if you put .git back between runs. furrow restore brings back the files of any step"
}
