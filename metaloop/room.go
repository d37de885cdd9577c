package metaloop

import (
	"context"
	"errors"
	"time"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/journal"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/service/control"
)

// A roomKeeper sees a run through a full disk.
type roomKeeper struct {
	task    home.Task
	journal *journal.Journal
	hub     *control.Hub
	reclaim func() (deleted []string)
	now     func() time.Time
}

// makeRoom gives up the room that furrow itself holds, and reports whether there is enough now.
func (k roomKeeper) makeRoom() bool {
	deleted := k.reclaim()
	if len(deleted) == 0 {
		return false
	}
	k.tell(event.Notice{Warning: true, Deleted: deleted, Text: "the disk was full, so furrow deleted what was over max_file_size: " + text.List(event.Few(deleted), len(deleted))},
		"deleted what was over max_file_size")
	return !k.task.DiskIsLow()
}

// tell records an event or, if there is no room even for that, shows a line to whoever watches.
func (k roomKeeper) tell(e event.Body, line string) {
	if k.journal.Append(e) != nil {
		k.hub.Show(0, event.Activity{Kind: event.Stumble, Text: line})
	}
}

// waitFor returns nil once there is room, if a full disk caused the error, so that whatever failed can
// be tried again. It returns any other error as it is; and that one too if it is told to stop first,
// since a run cannot be sure to end in good order on a full disk.
func (k roomKeeper) waitFor(ctx context.Context, cause error) error {
	if !k.task.ForWantOfRoom(cause) {
		return cause
	}
	if k.makeRoom() {
		return nil
	}
	full := k.task.Dir
	if disk.Low(k.task.Path()) {
		full = k.task.Path()
	}
	waiting := event.Waiting{Cause: event.ForDisk, Detail: "the disk that holds " + full + " is almost full; the run goes on once there is room"}
	if !k.task.DiskIsLow() && !errors.Is(cause, disk.ErrFull) { // there is room, but it was not enough
		waiting.Until = k.now().Add(time.Minute)
		waiting.Detail = "there is too little room for " + k.task.Dir + " and its snapshots in " + k.task.Path() + "; the run goes on once there is more"
	}
	k.tell(waiting, "waiting: "+waiting.Detail)
	retries := k.journal.State().Run.Retries
	k.journal.Await(ctx, waiting.Until, func(s state.State) bool {
		return s.Run.Stop != nil || !k.task.DiskIsLow() && (waiting.Until.IsZero() || s.Run.Retries > retries)
	})
	if ctx.Err() != nil || k.journal.State().Run.Stop != nil {
		return disk.ErrFull
	}
	return k.waitFor(ctx, k.journal.Append(event.WaitOver{}))
}
