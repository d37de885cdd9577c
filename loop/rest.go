package loop

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// The bounds of a wait that the agent asks for.
const (
	longestRest = 24 * time.Hour
	// Steps that do nothing but wait never count as collapse, so their least wait doubles up to this.
	leastRestAtLength = 15 * time.Minute
)

// restAfter returns the wait that follows a step, or nil. idle counts the steps running, before this one,
// that only asked to wait.
func restAfter(asked *event.WaitSignal, idle int, pause time.Duration, now time.Time) *event.Waiting {
	rest, why := pause, "the pause between steps"
	if asked != nil {
		least := min(time.Second<<min(max(idle-2, 0), 10), leastRestAtLength)
		if wanted := min(max(asked.For, least), longestRest); wanted > pause {
			rest, why = wanted, cmp.Or(asked.Why, "the agent has nothing to do until then")
		}
	}
	if rest == 0 {
		return nil
	}
	return &event.Waiting{Cause: event.ForRest, Until: now.Add(rest), Detail: why}
}

// nextResting ends a run whose rest would reach its next start, so that it reports now and that start is not skipped.
func nextResting(rest event.Waiting, nextStart time.Time) Move {
	if nextStart.IsZero() || rest.Until.Before(nextStart) {
		return Move{Kind: Rest}
	}
	return Move{Kind: Finish, End: End{event.Budget, "its rest would last until the next scheduled start (" + text.Line(rest.Detail, 300) + ")"}}
}

// rest also ends when the person says to retry, or has something to tell the agent.
func (w *waiter) rest(ctx context.Context, before state.Lane) error {
	if before.ThisRun.Rest.Until.Sub(w.Now()) > time.Minute {
		w.Awake.Release()
	}
	told := slices.ContainsFunc(before.Messages, func(m state.Message) bool { return m.Seen == 0 })
	return w.waitUntil(ctx, *before.ThisRun.Rest, func(s state.Lane) bool {
		return told || s.Run.Retries > before.Run.Retries || s.LastMessage > before.LastMessage
	})
}
