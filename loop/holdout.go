package loop

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/internal/event"
	"github.com/furrow/furrow/internal/state"
	"github.com/furrow/furrow/internal/text"
)

// holdOut measures the last good state on the held-out score. If that has fallen behind the tuned
// score, an earlier kept step may take its place. The figures go to the journal and nowhere else.
func (l *Loop) holdOut(ctx context.Context, start bool) error {
	s := l.Journal.State()
	g := s.Current()
	if l.Config.Score.Holdout == "" || g.Holdout != nil && !start {
		return nil
	}
	held, noise, err := l.heldOut(ctx, s, g.Good)
	if err != nil {
		return err
	}
	if base := s.Run.Baseline; !start && base != nil && !g.Unjudged && backpressure.FallsBehind(l.Config.Score.Better, *base, held) {
		back, err := l.chooseEarlier(ctx, s, held, noise)
		if err != nil {
			return err
		}
		if back != nil {
			return l.goBack(s, held, *back)
		}
	}
	held.Start = start
	return l.Journal.Append(held)
}

// heldOut measures a good state in a copy.
func (l *Loop) heldOut(ctx context.Context, s state.State, good event.Good) (held event.HeldOut, noise event.Noise, err error) {
	g := s.Current()
	var unit *event.Score
	for _, other := range s.Generations {
		if other.Aim == s.Run.Aim && other.HoldoutScore() != nil {
			unit = &event.Score{Unit: other.Holdout.Unit}
		}
	}
	if base := s.Run.Baseline; base != nil && base.Holdout != nil {
		unit = &event.Score{Unit: base.Unit}
	}
	held = event.HeldOut{Generation: g.Number, Score: good.Score.Value()}
	err = l.inCopy(asHoldout, func(dir string) error { return l.ws.Throwaway(good.Snapshot, dir) }, func(j backpressure.Judge) error {
		if l.Config.Loop.Setup != "" {
			if _, err := j.Run(ctx, backpressure.SetupCheck(l.Config)); err != nil {
				return err
			}
		}
		j.Config.Score.Run = l.Config.Score.Holdout
		if g.Noise.Freedom > 0 && g.Noise.Squares == 0 {
			j.Config.Score.Repeats = 1 // it is no noisier than the score
		}
		trial, err := j.Measure(ctx, unit)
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
func (l *Loop) chooseEarlier(ctx context.Context, s state.State, last event.HeldOut, noise event.Noise) (*event.WentBack, error) {
	g := s.Current()
	events, err := l.Journal.Events(g.Stint.FirstSeq, s.Seq)
	steps := earlierGoods(events, g.Good)
	if err != nil || len(steps) == 0 {
		return nil, err
	}
	worth := func(h event.HeldOut) float64 {
		if h.Holdout == nil {
			return math.Inf(-1)
		}
		return l.Config.Score.Better.Gain(*h.Holdout, 0)
	}
	margin := 2 * backpressure.Sigma(noise) * math.Sqrt(2/float64(noise.Freedom+1))
	measured := make([]event.HeldOut, len(steps))
	best, tried, err := backpressure.BestHeldOut(len(steps)+1, worth(last)+margin, func(i int) (_ float64, err error) {
		measured[i], _, err = l.heldOut(ctx, s, steps[i])
		return worth(measured[i]), err
	})
	if err != nil || best == len(steps) {
		return nil, err
	}
	return &event.WentBack{From: g.Good.Step, FromHoldout: last.Holdout, Tried: tried, Good: steps[best], Holdout: measured[best]}, nil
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
		case event.Judged:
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
func (l *Loop) goBack(s state.State, last event.HeldOut, back event.WentBack) error {
	now := s.Current().Good
	back.Good.Git, back.Good.Trusted, back.Good.Excludes = now.Git, now.Trusted, now.Excludes
	work, err := l.ws.Capture(back.Good, "before going back")
	if err != nil {
		return err
	}
	if back.Good, err = l.ws.KeepNotes(back.Good, now.Snapshot, work); err != nil {
		return err
	}
	changes, err := l.ws.Between(now.Snapshot, back.Good.Snapshot)
	if err != nil {
		return err
	}
	back.Good.Notes, back.Reinstall = now.Notes, l.ws.NeedSetup(changes)
	message := fmt.Sprintf("Go back to step %d\n\nThe later steps did not hold up on data that they were not tuned on.\n", back.Good.Step)
	return l.onGood(back.Good, func() (err error) { // a commit is made from the files in the workspace
		if back.Good.Git, err = l.ws.Commit(now.Git, changes, message); err != nil {
			return err
		}
		return l.Journal.Append(last, back)
	})
}
