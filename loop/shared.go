package loop

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/confine/custody"
	"github.com/furrow/furrow/internal/record/event"
)

// shared is what the generations on one machine must agree on.
type shared struct {
	machine *semaphore.Weighted // a check takes a share of it, and a score all of it

	mu       sync.Mutex
	commands int              // of agents, that are running
	steering []event.TaskFile // as they are to be when one of those ends
	said     map[string]bool  // what workers have said of themselves
}

const wholeMachine = math.MaxInt32

func newShared() *shared {
	return &shared{machine: semaphore.NewWeighted(wholeMachine), said: map[string]bool{}}
}

// news returns those of a worker's notices that it has not given for an earlier generation.
func (s *shared) news(worker string, notices []event.Notice) (news []event.Body) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, notice := range notices {
		if notice.Text = worker + ": " + notice.Text; !s.said[notice.Text] {
			s.said[notice.Text], news = true, append(news, notice)
		}
	}
	return news
}

// takeTurn waits until a check may run. First come is first served, so gates cannot starve a score.
func (s *shared) takeTurn(ctx context.Context, check backpressure.Check) (done func(), err error) {
	share := int64(1)
	if check.Alone {
		share = wholeMachine
	}
	if s.machine.Acquire(ctx, share) != nil {
		return nil, errInterrupted
	}
	return func() { s.machine.Release(share) }, nil
}

// guarded runs the agent's code, and afterwards undoes what that did to the goal and the settings.
func (c *confinement) guarded(do func() error) error {
	if err := c.takeStock(+1); err != nil {
		return err
	}
	return errors.Join(do(), c.takeStock(-1))
}

// takeStock is called as a command starts or ends. What has changed while any was running may be an agent's
// doing, and is dealt with before the files are taken for the person's again.
func (c *confinement) takeStock(change int) (err error) {
	s := c.shared
	s.mu.Lock()
	defer s.mu.Unlock()
	defer func() {
		if err == nil || change < 0 {
			s.commands += change
		}
	}()
	if s.commands > 0 {
		notices, err := custody.Check(c.Task, s.steering)
		if err := errors.Join(err, c.ledger.Append(notices...)); err != nil || len(notices) == 0 && change < 0 || s.commands+change == 0 {
			return err
		}
	}
	files, err := custody.Save(c.Task, c.inCustody(), func(path string) bool {
		// Only a file that exists can be made read-only, and a link to one can be replaced.
		return c.Sandbox != nil && (!c.layout.Shared && !c.layout.WritesTask || disk.Exists(path) && disk.RealPath(path) == path)
	})
	if err != nil {
		return err
	}
	if s.steering = files; slices.Equal(files, c.ledger.Lane().TaskFiles) {
		return nil
	}
	return c.ledger.Append(event.TaskFilesSaved{Files: files})
}
