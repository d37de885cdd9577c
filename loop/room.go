package loop

import (
	"context"
	"errors"
	"time"

	"github.com/furrow/furrow/internal/disk"
	"github.com/furrow/furrow/internal/event"
	"github.com/furrow/furrow/internal/state"
	"github.com/furrow/furrow/internal/text"
)

var errNoRoom = errors.New("the disk is full: make room, and start furrow again")

func (s *Setting) diskIsLow() bool { return disk.Low(s.Task.Path()) || disk.Low(s.Task.Dir) }

// forWantOfRoom reports whether a full disk or a used-up quota may be what caused an error.
func (s *Setting) forWantOfRoom(err error) bool {
	return err != nil && (errors.Is(err, errNoRoom) || s.diskIsLow() || disk.NoRoom(disk.Diagnose(s.Task.Path(), err)))
}

// makeRoom gives up the room that furrow itself holds, and reports whether there is enough now.
func (s *Setting) makeRoom() bool {
	if s.reclaim == nil {
		return false
	}
	deleted := s.reclaim()
	if len(deleted) == 0 {
		return false
	}
	_ = s.Journal.Append(event.Notice{Warning: true, Text: "the disk was full, so furrow deleted what was over max_file_size: " + text.List(few(deleted), len(deleted))})
	return !s.diskIsLow()
}

// WaitForRoom returns nil once there is room, if a full disk caused the error, so that whatever
// failed can be tried again. It returns any other error as it is; and that one too if it is told to
// stop first, since a run cannot be sure to end in good order on a full disk.
func (s *Setting) WaitForRoom(ctx context.Context, cause error) error {
	if !s.forWantOfRoom(cause) || errors.Is(cause, errInterrupted) {
		return cause
	}
	if s.makeRoom() {
		return nil
	}
	full := s.Task.Dir
	if disk.Low(s.Task.Path()) {
		full = s.Task.Path()
	}
	waiting := event.Waiting{Cause: event.ForDisk, Detail: "the disk that holds " + full + " is almost full; the run goes on once there is room"}
	if !s.diskIsLow() && !errors.Is(cause, errNoRoom) { // there is room, but it was not enough
		waiting.Until = s.Now().Add(time.Minute)
		waiting.Detail = "there is too little room for " + s.Task.Dir + " and its snapshots in " + s.Task.Path() + "; the run goes on once there is more"
	}
	if s.Journal.Append(waiting) != nil {
		s.Hub.Show(event.Activity{Kind: event.Stumble, Text: "waiting: " + waiting.Detail})
	}
	retries := s.Journal.State().Run.Retries
	s.watch(ctx, waiting.Until, func(now state.State) bool {
		return now.Run.Stop != nil || !s.diskIsLow() && (waiting.Until.IsZero() || now.Run.Retries > retries)
	})
	if ctx.Err() != nil || s.Journal.State().Run.Stop != nil {
		return errNoRoom
	}
	return s.WaitForRoom(ctx, s.Journal.Append(event.WaitOver{}))
}
