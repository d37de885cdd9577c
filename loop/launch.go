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
	"github.com/furrow/furrow/internal/control"
	"github.com/furrow/furrow/internal/disk"
	"github.com/furrow/furrow/internal/event"
	"github.com/furrow/furrow/internal/guard"
	"github.com/furrow/furrow/internal/harness"
	"github.com/furrow/furrow/internal/logs"
	"github.com/furrow/furrow/internal/snapshot"
	"github.com/furrow/furrow/internal/state"
)

// tidyEvery is how many launches pass between two tidyings of the logs.
const tidyEvery = 250

// launch starts the harness for the next step, and records how that ended.
func (l *Loop) launch(ctx context.Context, agent Agent) error {
	if err := errors.Join(l.ws.Prepare(), clearSignals(l.ws.Signals()), l.Inbox.read()); err != nil {
		return err
	}
	s := l.Journal.State()
	prompt, messages, err := l.prompt(s)
	if err != nil {
		return err
	}
	launch, err := l.harnessLaunch(s, agent, asAgent)
	if err != nil {
		return err
	}
	launch.Prompt = prompt
	if err := l.shareOutput(s); err != nil {
		return err
	}
	if s.Launches%tidyEvery == 0 {
		l.logs().Tidy(s.Launches)
	}
	return l.custody(func() error {
		_, err := l.start(ctx, agent, launch, event.Launched{Messages: messages}, s.LastMessage)
		return err
	})
}

func (l *Loop) logs() logs.Dir { return logs.Dir(l.Task.Logs()) }

// harnessLaunch describes a launch, all but its prompt.
func (l *Loop) harnessLaunch(s state.State, agent Agent, r role) (harness.Launch, error) {
	scratch, err := l.Scratch()
	launch := harness.Launch{
		Dir: l.ws.Dir, Workspace: l.ws.Root, Scratch: scratch,
		Env: l.env(s, agent.Credentials...), Run: l.runner(r, agent.StateDirs...),
		Overage: l.Config.Quota.Overage,
	}
	if anima := l.Config.Anima; anima != nil {
		for _, entry := range anima.Env {
			name, value, _ := strings.Cut(entry, "=")
			launch.Env = launch.Env.With(name, value)
		}
		launch.Env = launch.Env.With("ANIMA_TASK_DIR", l.ws.Root)
	}
	launch.Env = guard.Env(l.guardDir(), launch.Env)
	payer, _ := agent.payerOf(launch)
	left := backpressure.Remaining(s, payer)
	launch.MaxCost, launch.MaxTokens = left.Cost, left.Tokens
	if l.strict() {
		launch.Temp = l.tempDir()
		for _, dir := range agent.StateDirs {
			if !disk.Exists(dir) {
				_ = os.MkdirAll(dir, 0o700) // it could not make them itself
			}
		}
	}
	for _, c := range granted(s, l.Config) {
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
func (l *Loop) start(ctx context.Context, agent Agent, launch harness.Launch, launched event.Launched, told int) (event.LaunchEnded, error) {
	s := l.Journal.State()
	launched.Launch, launched.Step, launched.Generation, launched.Harness = s.Launches+1, s.Steps+1, s.Run.Generation, agent.Label
	payer, key := agent.payerOf(launch)
	launched.Choices, launched.Payer = len(l.Agents), payer
	if err := l.Journal.Append(append(l.learnPayer(agent, payer, key), launched)...); err != nil {
		return event.LaunchEnded{}, err
	}
	l.stayAwake()
	log := l.logs().Create(launched.Launch, logs.Prompt)
	_, _ = io.WriteString(log, l.Vault.Redact(launch.Prompt))
	log.Close()

	watcher := &observer{loop: l, agent: agent, step: launched.Step, transcript: l.logs().Create(launched.Launch, logs.Transcript)}
	defer watcher.transcript.Close()
	launch.Observer = watcher
	cut, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if !launched.Judge {
		launch.Messages = l.attend(cut, cancel, told)
	}
	result := agent.Run(cut, launch)
	l.Hub.SetProgress(control.Progress{})

	ended := event.LaunchEnded{
		Outcome: result.Outcome, Reason: l.Vault.Redact(result.Reason), Summary: l.Vault.Redact(result.Summary),
		Usage: result.Usage, ResetsAt: result.ResetsAt, Overage: result.Overage, PeakContext: result.PeakContext, Payer: cmp.Or(result.Payer, payer),
		CutOff: result.Outcome == event.Killed && cut.Err() != nil,
	}
	if errors.Is(context.Cause(cut), errTold) && ended.CutOff {
		ended.Reason = errTold.Error()
	}
	if !launched.Judge {
		ended.Signals = l.readSignals()
	}
	if stall := result.Stall; stall.Outcome != "" && !launched.Judge && l.didNothing(s, ended.Signals) {
		ended.Outcome, ended.Reason, ended.ResetsAt = stall.Outcome, l.Vault.Redact(stall.Reason), stall.ResetsAt
	}
	if key != "" {
		ended.Payer = event.APIKey // whatever windows a gateway has shown
	}
	events := append([]event.Body{ended}, l.learnPayer(agent, ended.Payer, "its output says so")...)
	if !launched.Judge && launch.MaxCost > 0 {
		events = append(events, unpriced(s, agent, ended)...)
	}
	// What was spent must not be forgotten, so this waits for room rather than fail.
	err := l.Journal.Append(events...)
	if err != nil && l.WaitForRoom(ctx, err) == nil {
		err = l.Journal.Append(events...)
	}
	return ended, err
}

// didNothing reports whether the launch that began in this state has left no more than notes. To
// give up is no work, but to claim done or to ask is.
func (l *Loop) didNothing(s state.State, signals event.Signals) bool {
	g := s.Current()
	if signals.Done || len(signals.Asks) > 0 {
		return false
	}
	work, err := l.ws.Capture(g.Good, fmt.Sprintf("launch %d, which may have stalled", s.Launches+1))
	if err != nil {
		return false // judging it will meet the same error, and deal with it
	}
	changes, err := l.ws.Between(cmp.Or(g.AsLeft(), g.Good.Snapshot), work.Snapshot)
	return err == nil && !slices.ContainsFunc(snapshot.Paths(changes), func(path string) bool { return !l.ws.IsNote(path) })
}

var errTold = errors.New("it was cut short to deliver a message")

// attend watches over a launch: it passes on new messages, and cuts the launch short for an urgent
// one, or when time is up.
func (l *Loop) attend(ctx context.Context, cut context.CancelCauseFunc, told int) <-chan harness.Message {
	s := l.Journal.State()
	deadline, why := l.withinBudget(s, time.Time{}), "the time budget was used up"
	if end := cutoff(s.Run.Deadline, l.Config.Quota.Leftover); !s.Run.Deadline.IsZero() && end.Before(deadline) {
		deadline, why = end, "the week's quota was about to reset"
	}
	messages := make(chan harness.Message, 64)
	go func() {
		l.watch(ctx, deadline, func(s state.State) bool {
			l.markTime()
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
		cut(harness.Cap(why))
	}()
	return messages
}

// markTime records now and then that a silent launch is still going, so that a kill forgets little
// of the time that it took.
func (l *Loop) markTime() {
	_ = l.Journal.Update(func(s state.State) ([]event.Body, error) {
		if s.Launch == nil || s.Launch.Ended != nil || l.Now().Sub(s.Run.Mark) < time.Minute {
			return nil, nil
		}
		return []event.Body{event.Spent{Usage: s.Launch.Usage}}, nil
	})
}
