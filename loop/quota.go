package loop

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/furrow/furrow/internal/event"
	"github.com/furrow/furrow/internal/fault"
	"github.com/furrow/furrow/internal/harness"
	"github.com/furrow/furrow/internal/quota"
	"github.com/furrow/furrow/internal/state"
)

// freshFor is how long a reading of the quota, by any task, is good enough to start on.
const freshFor = 2 * time.Minute

func (l *Loop) account(a Agent) quota.Account { return quota.Of(l.Task.Home, a.Name, a.Account()) }

func (l *Loop) candidates() []candidate {
	candidates := make([]candidate, len(l.Agents))
	for i, agent := range l.Agents {
		candidates[i].label = agent.Label
		if l.Config.Quota.Reserve > 0 && agent.Payer != event.APIKey {
			candidates[i].windows = l.account(agent).Read().Windows
		}
	}
	return candidates
}

// gauge reads the quota if a reserve or a leftover run depends on it, since the person may have
// used some while furrow was not looking. A leftover run learns its deadline here.
func (l *Loop) gauge(ctx context.Context, s state.State) error {
	agent, now := l.Agents[0], l.Now()
	needsDeadline := l.Config.Quota.Leftover > 0 && s.Run.Deadline.IsZero()
	block, _ := s.Block(agent.Label)
	if l.gauged = true; !needsDeadline && (l.Config.Quota.Reserve == 0 || block.Count > 0) {
		return nil
	}
	reading := l.account(agent).Read()
	read := event.QuotaRead{Windows: reading.Windows}
	var problem error
	if _, known := weeklyReset(read.Windows, now); now.Sub(reading.At) > freshFor || needsDeadline && !known {
		launch, err := l.harnessLaunch(s, agent, asJudge)
		if err != nil {
			return err
		}
		if read.Windows, read.Usage, problem = agent.Quota(ctx, launch); problem == nil {
			read.Windows = l.account(agent).Update(read.Windows, now)
		}
	}
	if err := l.Journal.Append(read); err != nil || ctx.Err() != nil {
		return err
	}

	reset, known := weeklyReset(read.Windows, now)
	switch {
	case needsDeadline && known:
		return l.Journal.Append(event.DeadlineSet{Reset: reset})
	case needsDeadline && problem == nil:
		problem = fmt.Errorf("it shows no weekly window: %w", harness.ErrNoQuota)
	case problem == nil:
		return nil
	}
	passing := !errors.Is(problem, harness.ErrNoQuota)
	problem = fmt.Errorf("cannot read the quota of %s: %s", agent.Label, l.Vault.Redact(problem.Error()))
	if needsDeadline && passing && !l.Attended {
		return l.tryLater(ctx, problem)
	}
	if needsDeadline || l.Attended && !s.Run.Launched && s.Run.Steps == 0 {
		return fault.Setupf("%w; mend that, or run without reserve and leftover", problem)
	}
	return l.warn(problem.Error() + "; going by the last reading")
}

func weeklyReset(windows []event.Window, now time.Time) (time.Time, bool) {
	i := slices.IndexFunc(windows, func(w event.Window) bool { return w.Name == event.Weekly && w.ResetsAt.After(now) })
	if i < 0 {
		return time.Time{}, false
	}
	return windows[i].ResetsAt, true
}
