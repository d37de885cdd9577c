package loop

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/furrow/furrow/internal/collapse"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/history"
	"github.com/furrow/furrow/internal/record/state"
)

// circles watches for a generation that goes round in circles.
type circles struct {
	*scope
	confinement *confinement
	launcher    *launcher
	since       int                // the first step that the detector has seen, or 0
	detector    *collapse.Detector // nil until it has been rebuilt from the journal
}

// patch streams what changed between two snapshots.
func patch(store *snapshot.Store, from, to string) io.ReadCloser {
	patch, w := io.Pipe()
	go func() { w.CloseWithError(store.BarePatch(from, to, w)) }()
	return patch
}

func readPatch(store *snapshot.Store, from, to string) (step collapse.Step, err error) {
	patch := patch(store, from, to)
	defer patch.Close()
	err = step.AddPatch(patch)
	return step, err
}

// suspect shows a step to the collapse detector. made is what the step changed.
func (c *circles) suspect(s state.Lane, j event.Decided, made collapse.Step) (event.Finding, error) {
	if !c.Config.Collapse.Enabled || !j.Counts(*s.Launch.Ended) {
		return event.Finding{}, nil
	}
	if c.detector == nil || c.since != s.Work.FirstStep { // each item of a plan starts with a clean record
		if err := c.rebuildDetector(); err != nil {
			return event.Finding{}, err
		}
	}
	sinceBest := 0
	if c.Config.Score.Run != "" && !j.Progress {
		sinceBest = s.ThisRun.SinceBest + 1
	}
	finding := c.detector.Observe(observed(made, *s.Launch.Ended, j, sinceBest))
	if finding.Level == collapse.Healthy {
		return event.Finding{}, nil
	}
	return event.Finding{Kind: string(finding.Kind), Evidence: c.Vault.Redact(finding.Evidence), Collapsed: finding.Level == collapse.Collapsed}, nil
}

// observed adds what furrow knows of a step to what it changed.
func observed(step collapse.Step, ended event.LaunchEnded, j event.Decided, sinceBest int) collapse.Step {
	step.Number, step.Summary, step.Tree = j.Step, ended.Summary, strconv.FormatUint(j.Tree, 16)
	step.Idle, step.RolledBack = j.Verdict == event.Idle, j.Verdict.RolledBack()
	step.DoneRefused, step.Progress, step.SinceBest = j.Claim == event.Refused, j.Progress, sinceBest
	switch red := j.Good.Red(); {
	case j.Failure != "":
		step.Failure = j.Failure
	case j.Verdict == event.Rejected || j.Verdict == event.Pending && !j.Exploring:
		step.Failure = j.Reason
	case j.Verdict == event.Kept && len(red) > 0:
		step.Failure = red[0].Output
	}
	var asks []string
	for _, ask := range ended.Signals.Asks {
		if ask.Kind != event.Action || j.Verdict != event.Kept { // to push new work again is a new request
			asks = append(asks, ask.Subject())
		}
	}
	step.Ask = strings.Join(asks, "\n")
	return step
}

// A pastStep is a step of this generation in this run, from the journal.
type pastStep struct {
	ended     event.LaunchEnded
	decided   event.Decided
	sinceBest int
	dismissed bool // the judge dismissed a suspicion after it
}

// pastSteps returns the last few steps of the current generation in this run, from the one numbered since, oldest first.
func (c *circles) pastSteps(most, since int) ([]pastStep, error) {
	events, err := c.ledger.Events()
	var steps []pastStep
	sinceBest := 0
	for _, launch := range history.Of(events) {
		if j := launch.Decided; j != nil && j.Counts(launch.Ended) && j.Step >= since {
			if sinceBest++; j.Progress || c.Config.Score.Run == "" {
				sinceBest = 0
			}
			steps = append(steps, pastStep{ended: launch.Ended, decided: *j, sinceBest: sinceBest})
		}
		if launch.Dismissed && len(steps) > 0 {
			steps[len(steps)-1].dismissed = true
		}
	}
	return slices.Clone(last(steps, most)), err
}

// rebuildDetector replays the last steps, as after a restart.
func (c *circles) rebuildDetector() error {
	since := c.ledger.Lane().Work.FirstStep
	steps, err := c.pastSteps(collapse.Memory, since)
	if err != nil {
		return err
	}
	detector := collapse.New(c.Config.Collapse.Plateau)
	for _, past := range steps {
		made, err := readPatch(c.Site.Store, past.decided.Before, past.decided.Snapshot)
		if err != nil {
			return err
		}
		detector.Observe(observed(made, past.ended, past.decided, past.sinceBest))
		if past.dismissed {
			detector.Dismiss()
		}
	}
	c.detector, c.since = detector, since
	return nil
}
