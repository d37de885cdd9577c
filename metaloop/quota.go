package metaloop

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/harness"
	"github.com/furrow/furrow/internal/harness/roster"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/loop"
)

// freshFor is how long a reading of the quota, by any task, is good enough to start on.
const freshFor = 2 * time.Minute

// quotaDue reports whether the first harness's quota must be read before a step: a reserve or a leftover
// run depends on it, and the person may have used some while furrow was not looking.
func quotaDue(s state.State, quota configs.Quota, harness string) bool {
	block, _ := s.Block(harness)
	return needsDeadline(s, quota) || s.Run.QuotaStale && quota.Reserve > 0 && block.Count == 0
}

func needsDeadline(s state.State, quota configs.Quota) bool {
	return quota.Leftover > 0 && s.Run.Deadline.IsZero()
}

// readQuota records a reading. A leftover run learns its deadline from it.
func (c *coordinator) readQuota(ctx context.Context, permit loop.Permit) error {
	c.readingQuota.Lock()
	defer c.readingQuota.Unlock()
	s := c.journal.State()
	if !quotaDue(s, c.Config.Quota, c.Roster.First().Label) {
		return nil // a sibling has just read it
	}
	first, now, forDeadline := c.Roster.First(), c.Now(), needsDeadline(s, c.Config.Quota)
	reading := c.Roster.Account(first).Read()
	read := event.QuotaRead{Windows: reading.Windows}
	var problem error
	if _, known := weeklyReset(read.Windows, now); now.Sub(reading.At) > freshFor || forDeadline && !known {
		permit.Harness = first.Label
		if read.Windows, read.Usage, problem = c.runner.ReadQuota(ctx, permit, c.ledger(permit)); problem == nil {
			read.Windows = c.Roster.Account(first).Update(read.Windows, now)
		}
	}
	if err := c.ledger(permit).Append(read); err != nil || ctx.Err() != nil {
		return err
	}

	reset, known := weeklyReset(read.Windows, now)
	switch {
	case forDeadline && known:
		return c.journal.Append(event.DeadlineSet{Reset: reset})
	case forDeadline && problem == nil:
		problem = fmt.Errorf("it shows no weekly window: %w", harness.ErrNoQuota)
	case problem == nil:
		return nil
	}
	passing := !errors.Is(problem, harness.ErrNoQuota)
	problem = fmt.Errorf("cannot read the quota of %s: %s", first.Label, c.Vault.Redact(problem.Error()))
	if forDeadline && passing && c.options.Unattended {
		return c.wait(ctx, permit, roster.TryLater(problem, now))
	}
	if forDeadline || !c.options.Unattended && !s.Run.Launched && s.Run.Steps == 0 {
		return fault.Setupf("%w; mend that, or run without reserve and leftover", problem)
	}
	return c.journal.Append(event.Notice{Text: problem.Error() + "; going by the last reading", Warning: true})
}

func weeklyReset(windows []event.Window, now time.Time) (time.Time, bool) {
	i := slices.IndexFunc(windows, func(w event.Window) bool { return w.Name == event.Weekly && w.ResetsAt.After(now) })
	if i < 0 {
		return time.Time{}, false
	}
	return windows[i].ResetsAt, true
}
