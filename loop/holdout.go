package loop

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// holdOut measures the last good state on the held-out score. If that has fallen behind the tuned
// score, an earlier kept step may take its place. The figures go to the journal and nowhere else.
func (ms *measurer) holdOut(ctx context.Context, start bool) error {
	s := ms.ledger.Lane()
	g := s.Generation
	if ms.Config.Score.Holdout == "" || g.Holdout != nil && !start {
		return nil
	}
	held, noise, err := ms.heldOut(ctx, s, g.Good)
	if err != nil {
		return err
	}
	if base := s.Run.Baseline; !start && base != nil && !g.Unchecked && backpressure.FallsBehind(ms.Config.Score.Better, *base, held) {
		back, err := ms.chooseEarlier(ctx, s, held, noise)
		if err != nil {
			return err
		}
		if back != nil {
			return ms.goBack(s, held, *back)
		}
	}
	held.Start = start
	return ms.ledger.Append(held)
}

// heldOut measures a good state in a copy.
func (ms *measurer) heldOut(ctx context.Context, s state.Lane, good event.Good) (held event.HeldOut, noise event.Noise, err error) {
	g := s.Generation
	held = event.HeldOut{Generation: g.Number, Score: good.Score.Value()}
	err = ms.checker.inCopy(asHoldout, func(dir string) error { return ms.ws.Export(good.Snapshot, dir) }, func(checks backpressure.Checks) error {
		if ms.Config.Loop.Setup != "" {
			if _, err := checks.Run(ctx, backpressure.SetupCheck(ms.Config)); err != nil {
				return err
			}
		}
		// An earlier step has not met the gates that run only at done.
		gates, _, err := checks.Final(ctx, func(gate configs.Gate) bool { return passes(s.Good, gate.Name) && !good.Knows(gate.Name) })
		if red := (event.Good{Gates: gates}).Red(); err != nil || len(red) > 0 {
			return err
		}
		checks.Config.Score.Run = ms.Config.Score.Holdout
		if g.Noise.Freedom > 0 && g.Noise.Squares == 0 {
			checks.Config.Score.Repeats = 1 // it is no noisier than the score
		}
		trial, err := checks.Measure(ctx, s.HoldoutUnit)
		if noise, held.Holdout = trial.Noise, trial.Score.Value(); trial.Score == nil {
			held.Problem = strings.TrimSpace(trial.Reason + " " + text.Tail(trial.Output, 200))
		} else {
			held.Unit = trial.Score.Unit
		}
		return err
	})
	return held, noise, err
}

// chooseEarlier looks for a kept step whose held-out score beats the last one's by more than the noise.
func (ms *measurer) chooseEarlier(ctx context.Context, s state.Lane, last event.HeldOut, noise event.Noise) (*event.WentBack, error) {
	g := s.Generation
	events, err := ms.ledger.Events()
	steps := slices.DeleteFunc(earlierGoods(events, g.Good), func(earlier event.Good) bool { return losesTarget(ms.Config.Score, g.Good, earlier) })
	if err != nil || len(steps) == 0 {
		return nil, err
	}
	worth := func(h event.HeldOut) float64 {
		if h.Holdout == nil {
			return math.Inf(-1)
		}
		return ms.Config.Score.Better.Gain(*h.Holdout, 0)
	}
	margin := 2 * backpressure.Sigma(noise) * math.Sqrt(2/float64(noise.Freedom+1))
	measured := make([]event.HeldOut, len(steps))
	best, tried, err := backpressure.BestHeldOut(len(steps)+1, worth(last)+margin, func(i int) (_ float64, err error) {
		measured[i], _, err = ms.heldOut(ctx, s, steps[i])
		return worth(measured[i]), err
	})
	if err != nil || best == len(steps) {
		return nil, err
	}
	return &event.WentBack{From: g.Good.Step, FromHoldout: last.Holdout, Tried: tried, Good: steps[best], Holdout: measured[best]}, nil
}

func passes(good event.Good, gate string) bool {
	return slices.ContainsFunc(good.Gates, func(r event.GateResult) bool { return r.Name == gate && r.Passed })
}

// losesTarget reports whether going back would give up the target, on which done rests.
func losesTarget(score configs.Score, last, earlier event.Good) bool {
	reaches := func(good event.Good) bool {
		return good.Score != nil && score.Better.Gain(good.Score.Mean, *score.Target) >= 0
	}
	return score.Target != nil && reaches(last) && !reaches(earlier)
}

// earlierGoods lists the good states before the last that furrow may go back to: none that lacks an
// edit of the person's, and none that does worse on the gates.
func earlierGoods(events []event.Event, last event.Good) (goods []event.Good) {
	for _, e := range events {
		switch b := e.Body.(type) {
		case event.Measured:
			if len(b.Edited) > 0 {
				goods = nil
			}
		case event.WentBack:
			goods = []event.Good{b.Good}
		case event.Decided:
			if b.Verdict == event.Kept {
				goods = append(goods, b.Good)
			}
		}
	}
	return slices.DeleteFunc(goods[:max(0, len(goods)-1)], func(g event.Good) bool {
		return len(g.Red()) > len(last.Red()) || g.Failing() > last.Failing() || g.Unbuilt() > last.Unbuilt()
	})
}

// goBack makes an earlier step's files the last good state, with the latest notes, in a commit of its own.
func (ms *measurer) goBack(s state.Lane, last event.HeldOut, back event.WentBack) error {
	now := s.Good
	back.Good.Git, back.Good.Trusted, back.Good.Excludes = now.Git, now.Trusted, now.Excludes
	work, err := ms.ws.Capture(back.Good, "before going back")
	if err != nil {
		return err
	}
	if back.Good, err = ms.ws.Rollback.KeepNotes(back.Good, now.Snapshot, work); err != nil {
		return err
	}
	changes, err := ms.ws.Between(now.Snapshot, back.Good.Snapshot)
	if err != nil {
		return err
	}
	back.Good.Notes, back.Good.NotesKept, back.Reinstall = now.Notes, now.NotesKept, ms.ws.NeedSetup(changes)
	message := fmt.Sprintf("Go back to step %d\n\nThe later steps did not hold up on data that they were not tuned on.\n", back.Good.Step)
	return ms.keeper.onGood(back.Good, func() (err error) { // a commit is made from the files in the workspace
		if back.Good.Git, err = ms.ws.Branch.Commit(now.Git, changes, message); err != nil {
			return err
		}
		return ms.ledger.Append(last, back)
	})
}
