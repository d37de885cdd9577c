package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/harness"
	"github.com/furrow/furrow/internal/harness/roster"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/logs"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/loop/job"
	"github.com/furrow/furrow/loop/prompt"
)

// A launcher starts the harness, and records how that ends.
type launcher struct {
	*scope
	confinement *confinement
	planner     *planner

	lastGoal, goalProblem string
}

// launch starts the harness for the next step, and records how that ended.
func (l *launcher) launch(ctx context.Context) error {
	h := l.Roster.Find(l.permit.Harness)
	if err := errors.Join(l.ws.Prepare(), l.reach(ctx, h)); err != nil {
		return err
	}
	s := l.ledger.Lane()
	s.NextStep = l.permit.Step
	order, unseen, err := l.stepOrder(s, h)
	if err == nil {
		_, err = l.start(ctx, s, h, asAgent, order, event.Launched{Messages: unseen, Item: l.permit.Item})
	}
	return err
}

// stepOrder describes the next step's launch, and lists the messages that its prompt is the first to show.
func (l *launcher) stepOrder(s state.Lane, h *roster.Entry) (order job.Launch, unseen []int, err error) {
	facts, err := l.promptFacts(s)
	if err != nil {
		return order, nil, err
	}
	order = l.order(h)
	order.Outputs = l.outputs(s)
	order.Prompt, unseen, err = prompt.Step(s, l.permit.Briefing, l.Config, facts)
	return order, unseen, err
}

func (l *launcher) order(h *roster.Entry) job.Launch {
	return job.Launch{Harness: h.Label, Billed: l.permit.Allowance.Billed, Subscribed: l.permit.Allowance.Subscribed}
}

// isAway reports whether a harness runs on the worker. The reviewer never does: it compares generations.
func (l *launcher) isAway(h *roster.Entry) bool { return l.away != nil && h != l.Roster.Reviewer }

// reach makes sure of the worker before a launch is recorded.
func (l *launcher) reach(ctx context.Context, h *roster.Entry) error {
	if !l.isAway(h) {
		return nil
	}
	return l.away.reopen(ctx)
}

// A running is a launch that has been recorded. It returns nil if it was not seen to its end.
type running func(ctx context.Context, messages <-chan harness.Message, watcher harness.Observer) (*job.Launched, error)

// start records a launch, and runs it. s is the state that its prompt shows.
func (l *launcher) start(ctx context.Context, s state.Lane, h *roster.Entry, r role, order job.Launch, launched event.Launched) (ended event.LaunchEnded, err error) {
	launched.Launch, launched.Step, launched.Generation, launched.Harness = l.permit.Launch, l.permit.Step, s.Number, h.Label
	launched.Choices, launched.Judge, order.Adviser = len(l.Roster.Entries), r != asAgent, r != asAgent
	if allowance := l.permit.Allowance; l.isAway(h) {
		launched.Worker, launched.Payer = s.Place.Worker, l.away.opened.Payers[h.Label]
		launched.Reserved = reserve(order.Left(launched.Payer), allowance.Shares, h.Traits)
		if order.Reserved = launched.Reserved; !allowance.CutOff.IsZero() {
			order.Time, order.TimeWhy = max(time.Millisecond, allowance.CutOff.Sub(l.Now())), allowance.CutOffWhy
		}
		if err := l.record(order, launched); err != nil {
			return ended, err
		}
		return l.follow(ctx, s, h, order, func(ctx context.Context, messages <-chan harness.Message, watcher harness.Observer) (*job.Launched, error) {
			return l.away.launch(ctx, &order, messages, watcher)
		})
	}
	launch, err := l.confinement.harnessLaunch(s, h, r, order)
	if err == nil && r == asAgent {
		err = readyFor(l.ws, order.Outputs)
	}
	if err != nil {
		return ended, err
	}
	payer, key := h.PayerOf(launch)
	launched.Payer = payer
	err = l.confinement.guarded(func() (err error) {
		if err = l.record(order, launched, l.Roster.LearnPayer(h, payer, key)...); err == nil {
			ended, err = l.follow(ctx, s, h, order, func(ctx context.Context, messages <-chan harness.Message, watcher harness.Observer) (*job.Launched, error) {
				launch.Messages, launch.Observer = messages, watcher
				return new(l.confinement.runHarness(ctx, l.ws, h, launch, order.Adviser)), nil
			})
		}
		return err
	})
	return ended, err
}

// reserve returns what a launch on a worker may go on to use once it is out of touch. It is half of its share, so
// that the run still has a budget if all its workers are lost.
func reserve(left backpressure.Left, shares int, traits harness.Traits) (reserved event.Usage) {
	parts := 2 * max(shares, 1)
	if traits.Cost {
		reserved.Cost = left.Cost / float64(parts)
	}
	if traits.Tokens {
		reserved.Tokens.Input = (left.Tokens + int64(parts) - 1) / int64(parts)
	}
	return reserved
}

func (l *launcher) record(order job.Launch, launched event.Launched, before ...event.Body) error {
	l.confinement.rest() // before the launch is recorded, and its watcher may run git
	if err := l.ledger.Append(append(before, launched)...); err != nil {
		return err
	}
	log := logsOf(l.Task).Create(l.ledger.Lane().Launch.Launch, logs.Prompt) // a sibling may have taken its number
	defer log.Close()
	_, err := io.WriteString(log, l.Vault.Redact(order.Prompt))
	l.Log.Dropped("log the prompt", err)
	return nil
}

// rejoin follows a launch that has gone on, on its worker, while no process was running the task.
func (l *launcher) rejoin(ctx context.Context, s state.Lane) error {
	if l.away == nil {
		return l.ledger.Append(LostWith(*s.Launch, "this run does not use it")...)
	}
	s.LastMessage = 0
	for _, m := range s.Messages {
		if m.Seen != 0 {
			s.LastMessage = m.ID
		}
	}
	_, err := l.follow(ctx, s, nil, job.Launch{}, func(ctx context.Context, messages <-chan harness.Message, watcher harness.Observer) (*job.Launched, error) {
		return l.away.launch(ctx, nil, messages, watcher)
	})
	return err
}

// follow sees the open launch to its end, and records that. Messages that s lacks reach it in mid-step. h is nil
// if an earlier process began it.
func (l *launcher) follow(ctx context.Context, s state.Lane, h *roster.Entry, order job.Launch, run running) (event.LaunchEnded, error) {
	launched := l.ledger.Lane().Launch.Launched
	l.Awake.Hold()
	earlier := logsOf(l.Task).Read(launched.Launch, logs.Transcript)
	watcher := &observer{launcher: l, h: h, step: launched.Step, transcript: logsOf(l.Task).Create(launched.Launch, logs.Transcript)}
	defer watcher.transcript.Close()
	if h == nil && earlier != "" {
		_, _ = io.WriteString(watcher.transcript, earlier)
	}
	cut, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var messages <-chan harness.Message
	if !launched.Judge {
		messages = l.attend(cut, cancel, s.LastMessage)
	} else if allowance := l.permit.Allowance; !allowance.CutOff.IsZero() {
		defer time.AfterFunc(allowance.CutOff.Sub(l.Now()), func() { cancel(harness.Cap(allowance.CutOffWhy)) }).Stop()
	}
	if s.Run.SideBySide {
		go l.watchBudget(cut, cancel, launched.Payer)
	}
	left, err := run(cut, messages, watcher)
	if l.Hub.SetProgress(s.Number, view.Progress{}); err != nil {
		return event.LaunchEnded{}, err
	}
	if left == nil {
		ended := Unseen(*l.ledger.Lane().Launch)
		ended.Reason = "its worker was started again"
		return ended, l.ledger.Insist(ctx, ended)
	}
	ended := l.ending(cut, s, launched, *left, watcher)
	events := []event.Body{ended}
	if launched.Worker == "" {
		events = append(events, l.Roster.LearnPayer(h, ended.Payer, "its output says so")...)
	}
	if !launched.Judge && order.Left(launched.Payer).Cost > 0 {
		events = append(events, unpriced(s, h, ended)...)
	}
	return ended, l.ledger.Insist(ctx, events...) // what was spent must not be forgotten
}

// ending returns the event for what a launch has left. cut is the context that it ran in.
func (l *launcher) ending(cut context.Context, s state.Lane, launched event.Launched, left job.Launched, watcher *observer) event.LaunchEnded {
	ended := event.LaunchEnded{
		Outcome: left.Outcome, Reason: left.Reason, Summary: left.Summary, Signals: left.Signals, Committed: left.Committed,
		Usage: left.Usage, ResetsAt: left.ResetsAt, Overage: left.Overage, PeakContext: left.PeakContext, Payer: left.Payer,
		CutOff: left.Outcome == event.Killed && cut.Err() != nil,
	}
	if errors.Is(context.Cause(cut), errTold) && ended.CutOff {
		ended.Reason = errTold.Error()
	}
	if launched.Judge {
		ended.Summary = cmp.Or(strings.TrimSpace(watcher.reply.String()), ended.Summary) // a summary is too short for an opinion, and may lack its last line
		return ended
	}
	if l.planner.claimed(l.ledger.Lane()) {
		ended.Signals.Done, ended.Signals.Ticked = true, true
	}
	if stall := left.Stall; stall.Outcome != "" && l.didNothing(s, ended.Signals) {
		ended.Outcome, ended.Reason, ended.ResetsAt = stall.Outcome, stall.Reason, stall.ResetsAt
	}
	return ended
}

// didNothing reports whether the launch that began in this state has left no more than notes. To
// give up is no work, but to claim done, to ask or to wait is.
func (l *launcher) didNothing(s state.Lane, left event.Signals) bool {
	g := s.Generation
	if left.Done || len(left.Asks) > 0 || left.Wait != nil {
		return false
	}
	work, err := l.ws.Capture(g.Good, fmt.Sprintf("launch %d, which may have stalled", l.permit.Launch))
	if err != nil {
		return false // judging it will meet the same error, and deal with it
	}
	changes, err := l.ws.Between(cmp.Or(g.AsLeft(), g.Good.Snapshot), work.Snapshot)
	return err == nil && !slices.ContainsFunc(snapshot.Paths(changes), func(path string) bool { return !l.ws.IsNote(path) })
}
