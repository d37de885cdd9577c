package loop

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// An asker puts the agent's asks to the person, and runs the actions that they approve.
type asker struct {
	*scope
	confinement *confinement
	keeper      *keeper
	waiter      *waiter
}

const actionTimeout = time.Hour

// fileAsks gives a step its asks, and returns the replies that close those not worth the person's time.
func (a *asker) fileAsks(s state.Lane, g state.Generation, j *event.Decided) (replies []event.Body) {
	for i, ask := range s.Launch.Ended.Signals.Asks {
		ask.ID = strconv.Itoa(s.LastAsk + i + 1)
		if timeout := a.Config.Ask.Timeout.Std(); timeout > 0 {
			ask.Deadline = a.Now().Add(timeout).Round(0)
		}
		if why := void(s, a.Config, *j, ask); why != "" {
			ask.Void = true
			replies = append(replies, event.Replied{ID: ask.ID, Reply: event.Void, Text: why})
		} else if ask.Kind == event.Action && a.ws.HasRepo() && a.ws.Repo.HooksDigest() != g.Hooks {
			ask.Warning = "git's configuration (.git/config) or a git hook has changed since the run began, and could make this command do something else"
		}
		j.Asks = append(j.Asks, ask)
	}
	return replies
}

// void says why an ask is not put to the person, or returns "".
func void(s state.Lane, c configs.Config, j event.Decided, ask event.Ask) string {
	grant, decided := s.Grants.Find(ask.Name)
	named := func(capability configs.Capability) bool { return capability.Name == ask.Name }
	switch {
	case j.Finding.Collapsed && !c.Collapse.Judge:
		return "the generation has collapsed"
	case ask.Kind == event.Action && j.Verdict != event.Kept && j.Verdict != event.Idle:
		return fmt.Sprintf("its step was %s; ask again from a step that is kept", j.Verdict)
	case ask.Kind != event.Capability:
		return ""
	case !slices.ContainsFunc(c.Capabilities, named):
		return "this task has no such capability"
	case slices.ContainsFunc(granted(s.Grants, c), named):
		return "you have it already"
	case decided:
		return strings.TrimSuffix("the person has refused it before: "+grant.Reason, ": ")
	}
	return ""
}

// await waits for a reply to an open ask, and closes those whose time has run out.
func (a *asker) await(ctx context.Context, s state.Lane) error {
	open := s.Asks.Open()
	a.Awake.Release()
	a.waiter.pause(ctx, open[0].Deadline, func(s state.Lane) bool { return len(s.Asks.Open()) < len(open) })
	now := a.Now()
	a.underWay = a.underWay && !replied(s, a.ledger.Lane())
	return a.closeAsks(func(ask state.Ask) bool { return !ask.Deadline.IsZero() && !now.Before(ask.Deadline) })
}

// closeAsks leaves open asks unanswered. It goes by the state at the moment of writing, so that a
// reply that has just come in stands.
func (a *asker) closeAsks(due func(state.Ask) bool) error {
	return a.ledger.Update(func(s state.Lane) (events []event.Body) {
		for _, ask := range slices.DeleteFunc(s.Asks.Open(), func(ask state.Ask) bool { return !due(ask) }) {
			events = append(events, event.Replied{ID: ask.ID, Reply: event.Unanswered})
		}
		return events
	})
}

// act runs an approved action, at most once: the start is on disk before the command exists.
func (a *asker) act(ctx context.Context, s state.Lane) error {
	ask := s.Asks[slices.IndexFunc(s.Asks, state.Ask.Owed)]
	switch {
	case ask.Started:
		return a.ledger.Append(
			event.ActionEnded{ID: ask.ID, Result: "may have run: furrow died before it saw the result, and will not run it again"},
			event.Notice{Text: "look at whether this took effect: " + ask.Subject(), Warning: true})
	case ask.Generation != s.Number || ask.Step != s.LastNumber:
		return a.ledger.Append(event.ActionEnded{ID: ask.ID, Result: "was not run, since its files have moved on; ask again"})
	}
	a.adopted = false // what it writes is the person's doing
	return a.keeper.onGood(ask.Good, func() error {
		if err := a.ledger.Append(event.ActionStarted{ID: ask.ID}); err != nil {
			return err
		}
		ended := a.runAction(ctx, ask)
		if parked := a.ledger.Lane().Parked; parked == nil || parked.Git == nil {
			return a.ledger.Append(ended)
		}
		now, err := a.ws.Branch.GitNow(ask.Good.Git)
		a.Log.Dropped("read the refs after an action", err)
		return a.ledger.Append(append(overtaken(ask.Good.Git, now), ended)...)
	})
}

// overtaken names the commits that an action has moved refs to, when the person has moved refs too
// while it waited for them, and theirs are about to be put back.
func overtaken(asked, now *event.Git) (warnings []event.Body) {
	if !now.Moved(asked) {
		return nil
	}
	warn := func(ref, from, to string) {
		if to != from && to != "" {
			warnings = append(warnings, event.Notice{Warning: true, Text: fmt.Sprintf("the action moved %s to %s, but you have changed "+
				"the repository since it was asked for, and your version is put back; to have both: git merge %[2]s", ref, to[:snapshot.ShortID])})
		}
	}
	warn("HEAD", asked.Commit, now.Commit)
	warn(asked.StartBranch(), asked.StartCommit, now.StartCommit)
	return warnings
}

// runAction runs the argv as it is, with no shell and no sandbox, in the person's own environment.
func (a *asker) runAction(ctx context.Context, ask state.Ask) event.ActionEnded {
	a.Hub.Show(ask.Generation, event.Activity{Kind: event.Check, Text: "the approved " + ask.Subject()})
	env := a.Vault.All().Without(gitrepo.Redirects)
	env = a.confinement.withCeiling(env, filepath.Dir(a.ws.Root))
	output := &text.Ends{HeadSize: 32 << 10, TailSize: 32 << 10}
	shown := a.Vault.Writer(output)
	result, err := proc.Run(ctx, proc.Cmd{Argv: ask.Argv, Dir: ask.Dir, Env: env, Stdout: shown, Stderr: shown, Timeout: actionTimeout, Tag: a.confinement.tag})
	shown.Flush()
	ended := event.ActionEnded{ID: ask.ID, Result: event.Exited(result.Exit), Output: backpressure.Excerpt(output.String())}
	switch {
	case err != nil:
		ended.Result = "could not be started: " + errors.Unwrap(err).Error()
	case result.Ending != proc.Exited:
		ended.Result = "may have run: it was cut off, and will not be run again"
	}
	return ended
}
