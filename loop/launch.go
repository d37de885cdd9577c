package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/confine/guard"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/harness"
	"github.com/furrow/furrow/internal/harness/roster"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/logs"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/loop/prompt"
	"github.com/furrow/furrow/loop/signals"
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
	if err := errors.Join(l.ws.Prepare(), signals.Clear(l.ws.Signals())); err != nil {
		return err
	}
	s, h := l.ledger.Lane(), l.Roster.Find(l.permit.Harness)
	s.NextStep = l.permit.Step
	launch, unseen, err := l.stepLaunch(s, h)
	if err != nil {
		return err
	}
	if err := l.shareOutput(s); err != nil {
		return err
	}
	return l.confinement.guarded(func() error {
		_, err := l.start(ctx, h, launch, event.Launched{Messages: unseen, Item: l.permit.Item}, s.LastMessage)
		return err
	})
}

// stepLaunch describes the next step's launch, and lists the messages that its prompt is the first to show.
func (l *launcher) stepLaunch(s state.Lane, h *roster.Entry) (launch harness.Launch, unseen []int, err error) {
	facts, err := l.promptFacts(s)
	if err != nil {
		return launch, nil, err
	}
	if launch, err = l.harnessLaunch(s, h, asAgent); err == nil {
		launch.Prompt, unseen, err = prompt.Step(s, l.permit.Briefing, l.Config, facts)
	}
	return launch, unseen, err
}

// harnessLaunch describes a launch, all but its prompt.
func (l *launcher) harnessLaunch(s state.Lane, h *roster.Entry, r role) (harness.Launch, error) {
	err := disk.MakeEmpty(l.confinement.scratchDir)
	launch := harness.Launch{
		Dir: l.ws.Dir, Workspace: l.ws.Root, Scratch: l.confinement.scratchDir,
		Env: l.confinement.env(s, h.Credentials...), Run: l.confinement.runner(r, h.StateDirs...),
		Overage: l.Config.Quota.Overage,
	}
	conventions := l.Config.Conventions()
	for _, entry := range conventions.HarnessEnv {
		name, value, _ := strings.Cut(entry, "=")
		launch.Env = launch.Env.With(name, value)
	}
	if name := conventions.WorkspaceVariable; name != "" {
		launch.Env = launch.Env.With(name, l.ws.Root)
	}
	launch.Env = guard.Env(l.confinement.guardDir, launch.Env)
	left := l.permit.Allowance.Billed
	if payer, _ := h.PayerOf(launch); payer == event.Subscription {
		left = l.permit.Allowance.Subscribed
	}
	launch.MaxCost, launch.MaxTokens = left.Cost, left.Tokens
	if l.confinement.strict() {
		launch.Temp = l.confinement.tempDir
		for _, dir := range h.StateDirs {
			if !disk.Exists(dir) {
				l.Log.Dropped("make the harness's state directory", os.MkdirAll(dir, 0o700)) // it could not make them itself
			}
		}
	}
	for _, c := range granted(s.Grants, l.Config) {
		switch {
		case c.MCP == "" || r != asAgent:
		case strings.HasPrefix(c.MCP, "http://") || strings.HasPrefix(c.MCP, "https://"):
			launch.MCP = append(launch.MCP, harness.MCPServer{Name: c.Name, URL: c.MCP})
		default:
			launch.MCP = append(launch.MCP, harness.MCPServer{Name: c.Name, Command: c.MCP})
		}
	}
	return launch, err
}

// start runs a launch between its two events. Messages after the one numbered told reach it in mid-step.
func (l *launcher) start(ctx context.Context, h *roster.Entry, launch harness.Launch, launched event.Launched, told int) (event.LaunchEnded, error) {
	s := l.ledger.Lane()
	launched.Launch, launched.Step, launched.Generation, launched.Harness = l.permit.Launch, l.permit.Step, s.Number, h.Label
	l.confinement.rest() // before the launch is recorded, and its watcher may run git
	payer, key := h.PayerOf(launch)
	launched.Choices, launched.Payer = len(l.Roster.Entries), payer
	if err := l.ledger.Append(append(l.Roster.LearnPayer(h, payer, key), launched)...); err != nil {
		return event.LaunchEnded{}, err
	}
	launched.Launch = l.ledger.Lane().Launch.Launch // a sibling may have been quicker
	l.Awake.Hold()
	log := logsOf(l.Task).Create(launched.Launch, logs.Prompt)
	_, err := io.WriteString(log, l.Vault.Redact(launch.Prompt))
	l.Log.Dropped("log the prompt", err)
	log.Close()

	watcher := &observer{launcher: l, h: h, step: launched.Step, transcript: logsOf(l.Task).Create(launched.Launch, logs.Transcript)}
	defer watcher.transcript.Close()
	launch.Observer = watcher
	cut, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if !launched.Judge {
		launch.Messages = l.attend(cut, cancel, told)
	} else if allowance := l.permit.Allowance; !allowance.CutOff.IsZero() {
		defer time.AfterFunc(allowance.CutOff.Sub(l.Now()), func() { cancel(harness.Cap(allowance.CutOffWhy)) }).Stop()
	}
	committed := l.watchCommits()
	if s.Run.SideBySide {
		go l.watchBudget(cut, cancel, payer)
	}
	result := h.Run(cut, launch)
	l.Hub.SetProgress(s.Number, view.Progress{})

	ended := event.LaunchEnded{
		Outcome: result.Outcome, Reason: l.Vault.Redact(result.Reason), Summary: l.Vault.Redact(result.Summary),
		Usage: result.Usage, ResetsAt: result.ResetsAt, Overage: result.Overage, PeakContext: result.PeakContext, Payer: cmp.Or(result.Payer, payer),
		CutOff: result.Outcome == event.Killed && cut.Err() != nil,
	}
	if errors.Is(context.Cause(cut), errTold) && ended.CutOff {
		ended.Reason = errTold.Error()
	}
	if !launched.Judge {
		ended.Signals, ended.Committed = l.readSignals(), committed()
		if l.planner.claimed(l.ledger.Lane()) {
			ended.Signals.Done, ended.Signals.Ticked = true, true
		}
	} else if reply := strings.TrimSpace(watcher.reply.String()); reply != "" {
		ended.Summary = reply // a summary is too short for an opinion, and may lack its last line
	}
	if stall := result.Stall; stall.Outcome != "" && !launched.Judge && l.didNothing(s, ended.Signals) {
		ended.Outcome, ended.Reason, ended.ResetsAt = stall.Outcome, l.Vault.Redact(stall.Reason), stall.ResetsAt
	}
	if key != "" {
		ended.Payer = event.APIKey // whatever windows a gateway has shown
	}
	events := append([]event.Body{ended}, l.Roster.LearnPayer(h, ended.Payer, "its output says so")...)
	if !launched.Judge && launch.MaxCost > 0 {
		events = append(events, unpriced(s, h, ended)...)
	}
	return ended, l.ledger.Insist(ctx, events...) // what was spent must not be forgotten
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

var errTold = errors.New("it was cut short to deliver a message")

// attend watches over a launch: it passes on new messages, and cuts the launch short for an urgent
// one, or when time is up.
func (l *launcher) attend(ctx context.Context, cut context.CancelCauseFunc, told int) <-chan harness.Message {
	allowance := l.permit.Allowance
	messages := make(chan harness.Message, 64)
	go func() {
		l.ledger.Await(ctx, allowance.CutOff, func(s state.Lane) bool {
			if l.Now().Sub(s.Run.Mark) >= markEvery { // or every event would have each launch queue for the journal
				l.markTime()
			}
			for _, m := range s.Messages {
				if m.ID <= told {
					continue
				}
				if told = m.ID; m.Now {
					cut(errTold)
					return true
				}
				select {
				case messages <- harness.Message{ID: m.ID, Text: m.Text}:
				default: // the next prompt has it
				}
			}
			return false
		})
		cut(harness.Cap(allowance.CutOffWhy))
	}()
	return messages
}

// watchBudget cuts a launch short once it and its siblings have spent the budget between them. Each was
// offered all that was left, so that no step is cut short while there is money for it.
func (l *launcher) watchBudget(ctx context.Context, cut context.CancelCauseFunc, payer event.Payer) {
	var why string
	l.ledger.Await(ctx, time.Time{}, func(s state.Lane) bool {
		why = backpressure.Overspent(s.Run.Spending, payer)
		return why != ""
	})
	cut(harness.Cap(why))
}

const markEvery = time.Minute

// markTime records now and then that a silent launch is still going, so that a kill forgets little
// of the time that it took.
func (l *launcher) markTime() {
	err := l.ledger.Update(func(s state.Lane) []event.Body {
		if s.Launch == nil || s.Launch.Ended != nil || l.Now().Sub(s.Run.Mark) < markEvery {
			return nil
		}
		return []event.Body{event.Spent{Usage: s.Launch.Usage}}
	})
	l.Log.Dropped("mark the time", err)
}

// readSignals reads what the launch has signalled, from whichever directory.
func (l *launcher) readSignals() event.Signals {
	s := l.ledger.Lane()
	if strays := l.ws.StraySignals(s.Good); len(strays) > 0 && l.ws.Prepare() == nil {
		l.Log.Dropped("move a stray signal", signals.Gather(strays, l.ws.Signals(), s.Launch.At))
	}
	read := signals.Read(l.ws.Signals(), l.Vault.Redact)
	read.Done = read.Done || l.Site.ToldToStop(s.Dir)
	return read
}
