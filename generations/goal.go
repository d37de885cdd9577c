package generations

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/state"
)

// MayChangeGoal reports whether the workspace has a copy of the goal file that is its own to change.
func (w *Workspace) MayChangeGoal() bool { return w.Nested && w.site.Config.Conventions().OwnGoal }

// OwnGoal returns the generation's copy of the goal, if that has been changed here. Otherwise it returns "",
// and the task's goal holds, along with the person's edits to it.
func (w *Workspace) OwnGoal(s state.Lane) (string, error) {
	path, inside := disk.Inside(w.site.Task.Dir, w.site.GoalFile)
	if !w.MayChangeGoal() || !inside {
		return "", nil
	}
	origin, err1 := w.site.Store.Load(cmp.Or(s.Origin, s.Run.Origin.Snapshot))
	good, err2 := w.site.Store.Load(s.Good.Snapshot)
	own := good.File(path)
	if err := errors.Join(err1, err2); err != nil || own == nil || !own.Mode.IsRegular() || snapshot.Same(own, origin.File(path)) {
		return "", err
	}
	data, err := w.site.Store.ReadFile(good, path, configs.MaxGoalSize)
	if own.Size > configs.MaxGoalSize {
		err = disk.ErrTooLarge
	}
	var goal string
	if err == nil {
		goal, err = text.Decode(data)
	}
	if err != nil {
		return "", fmt.Errorf("cannot read the %s of %s: %w", path, s.Dir, err)
	}
	return strings.TrimSpace(goal), nil
}
