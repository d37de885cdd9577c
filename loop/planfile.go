package loop

import (
	"crypto/sha1"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/furrow/furrow/internal/agenda"
	"github.com/furrow/furrow/internal/base/disk"
)

// planFile reads the versions of a generation's plan. It remembers the last few, so that a step parses
// the plan only if its wording has changed.
type planFile struct {
	*scope
	known  map[blobID]*agenda.Plan
	latest *agenda.Plan
}

// A blobID is git's name for some content, which a snapshot has for each file.
type blobID = [20]byte

// badPlan is the error for a version that is missing, or is no plan.
type badPlan struct{ error }

func isBadPlan(err error) bool { return errors.As(err, new(badPlan)) }

// blobIn identifies the plan in a snapshot; it is "" if there is none.
func (f *planFile) blobIn(snapshot string) (string, error) {
	tree, err := f.Site.Store.Load(snapshot)
	if file := tree.File(f.ws.PlanPath()); file != nil {
		return fmt.Sprintf("%x", file.Blob), err
	}
	return "", err
}

// in returns the plan in a snapshot.
func (f *planFile) in(snapshot string) (*agenda.Plan, error) {
	tree, err := f.Site.Store.Load(snapshot)
	if err != nil {
		return nil, err
	}
	file := tree.File(f.ws.PlanPath())
	if file == nil || !file.Mode.IsRegular() {
		return nil, badPlan{errors.New("it is not among the workspace's files")}
	}
	if plan := f.known[file.Blob]; plan != nil {
		return plan, nil
	}
	content, err := f.Site.Store.ReadFile(tree, f.ws.PlanPath(), agenda.MaxSize+1)
	if err != nil {
		return nil, err
	}
	return f.parse(content)
}

// at returns the plan as it is on disk, in the workspace or the task directory.
func (f *planFile) at(dir string) (*agenda.Plan, error) {
	content, err := disk.ReadNoLink(filepath.Join(dir, f.Config.Loop.Plan), agenda.MaxSize)
	if err != nil {
		return nil, badPlan{err}
	}
	return f.parse(content)
}

func (f *planFile) parse(content []byte) (plan *agenda.Plan, err error) {
	const most = 4
	id := sha1.Sum(append(fmt.Appendf(nil, "blob %d\x00", len(content)), content...))
	switch {
	case f.known[id] != nil:
		return f.known[id], nil
	case f.latest != nil:
		plan, err = f.latest.Reread(f.Config.Loop.Plan, content)
	default:
		plan, err = agenda.Parse(f.Config.Loop.Plan, content)
	}
	if err != nil {
		return nil, badPlan{err}
	}
	if len(f.known) >= most {
		for id, old := range f.known {
			if old != f.latest {
				delete(f.known, id)
			}
		}
	}
	f.known[id], f.latest = plan, plan
	return plan, nil
}

// stamp changes when the plan in a directory is saved.
func (f *planFile) stamp(dir string) string {
	info, err := os.Lstat(filepath.Join(dir, f.Config.Loop.Plan))
	if err != nil {
		return "gone"
	}
	return fmt.Sprint(info.ModTime().UnixNano(), info.Size())
}
