package loop

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/furrow/furrow/internal/collapse"
	"github.com/furrow/furrow/internal/event"
	"github.com/furrow/furrow/internal/state"
)

// patch streams what changed between two snapshots.
func (l *Loop) patch(from, to string) io.ReadCloser {
	patch, w := io.Pipe()
	go func() { w.CloseWithError(l.Store.BarePatch(from, to, w)) }()
	return patch
}

func (l *Loop) readPatch(from, to string) (step collapse.Step, err error) {
	patch := l.patch(from, to)
	defer patch.Close()
	err = step.AddPatch(patch)
	return step, err
}

// suspect shows a step to the collapse detector. made is what the step changed.
func (l *Loop) suspect(s state.State, j event.Judged, made collapse.Step) (event.Finding, error) {
	if !l.Config.Collapse.Enabled || !j.Counts(*s.Launch.Ended) {
		return event.Finding{}, nil
	}
	if l.detector == nil {
		if err := l.rebuildDetector(s); err != nil {
			return event.Finding{}, err
		}
	}
	sinceBest := 0
	if l.Config.Score.Run != "" && !j.Progress {
		sinceBest = s.Current().Stint.SinceBest + 1
	}
	finding := l.detector.Observe(observed(made, *s.Launch.Ended, j, sinceBest))
	if finding.Level == collapse.Healthy {
		return event.Finding{}, nil
	}
	return event.Finding{Kind: string(finding.Kind), Evidence: l.Vault.Redact(finding.Evidence), Collapsed: finding.Level == collapse.Collapsed}, nil
}

// observed adds what furrow knows of a step to what it changed.
func observed(step collapse.Step, ended event.LaunchEnded, j event.Judged, sinceBest int) collapse.Step {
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

// A pastStep is a step of this stint, from the journal.
type pastStep struct {
	ended     event.LaunchEnded
	judged    event.Judged
	sinceBest int
	dismissed bool // the judge dismissed a suspicion after it
}

// pastSteps returns the last few steps of the current generation in this run, oldest first.
func (l *Loop) pastSteps(s state.State, most int) ([]pastStep, error) {
	events, err := l.Journal.Events(s.Current().Stint.FirstSeq, s.Seq)
	var steps []pastStep
	var step pastStep
	for _, e := range events {
		switch b := e.Body.(type) {
		case event.LaunchEnded:
			step.ended = b
		case event.Judged:
			if !b.Counts(step.ended) {
				continue
			}
			if step.sinceBest++; b.Progress || l.Config.Score.Run == "" {
				step.sinceBest = 0
			}
			step.judged = b
			steps = append(steps, step)
		case event.Reviewed:
			if b.Dismissed {
				steps[len(steps)-1].dismissed = true
			}
		}
	}
	return slices.Clone(last(steps, most)), err
}

// rebuildDetector replays the last steps, as after a restart.
func (l *Loop) rebuildDetector(s state.State) error {
	steps, err := l.pastSteps(s, collapse.Memory)
	if err != nil {
		return err
	}
	detector := collapse.New(l.Config.Collapse.Plateau)
	for _, past := range steps {
		made, err := l.readPatch(past.judged.Before, past.judged.Snapshot)
		if err != nil {
			return err
		}
		detector.Observe(observed(made, past.ended, past.judged, past.sinceBest))
		if past.dismissed {
			detector.Dismiss()
		}
	}
	l.detector = detector
	return nil
}
