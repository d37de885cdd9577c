package generations

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/pattern"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
)

// An Inbound is the worker's side of the exchange; see Files.
type Inbound struct {
	ws     *Workspace
	shared sharedTrees
	held   sharedTree // what the directory holds; the zero value if that is not known
}

// Inbound begins an exchange with the pilot.
func (w *Workspace) Inbound() *Inbound { return &Inbound{ws: w} }

// FollowExcludes has a worker's site ignore what the pilot's does.
func (s *Site) FollowExcludes(excludes pattern.List) { s.excludes = excludes }

// Furnish writes trees into a worker's task directory, each under its path. That is "." for the task's own
// files, which come first.
func (s *Site) Furnish(paths, trees []string) error {
	for i, path := range paths {
		if err := s.Store.Export(trees[i], filepath.Join(s.Task.Dir, path)); err != nil {
			return err
		}
	}
	return nil
}

// Borrow links into a worker's task directory what the pilot does not send: shared data, and what only the
// checks or a capability may see. The worker's own lies under data.
func (s *Site) Borrow(data string) error {
	for _, path := range s.Resolve(s.given()) {
		relative, inside := disk.Inside(s.Task.Dir, path)
		if inside {
			path = filepath.Join(data, relative)
		}
		if _, err := os.Stat(path); err != nil {
			return fmt.Errorf("it has no %s, which the task needs and the pilot does not send: copy that there, or start the worker with --data DIR", path)
		}
		if inside {
			if err := link(s.Task.Dir, relative, path); err != nil {
				return err
			}
		}
	}
	return nil
}

// MatchClone has git overlook what it overlooks in the pilot's clone. It must follow the first checkout.
func (w *Workspace) MatchClone() error { return w.site.fitClone(w.Repo) }

func (in *Inbound) snapshotOf(tree string) (_ sharedTree, err error) {
	known, ok := in.shared.find(func(t sharedTree) bool { return t.id == tree })
	if !ok && tree != "" {
		known.id = tree
		known.snapshot, err = in.ws.site.Store.Name(tree, "from the pilot")
	}
	if err == nil && tree != "" {
		in.shared.use(known)
	}
	return known, err
}

// BringTo makes the directory hold the pilot's files, and returns the last good state in this store's terms.
func (in *Inbound) BringTo(f Files) (event.Good, error) {
	saved, err1 := in.snapshotOf(f.Good)
	trusted, err2 := in.snapshotOf(f.Trusted)
	want, err3 := in.snapshotOf(f.Now)
	good, held := event.Good{Snapshot: saved.snapshot, Trusted: trusted.snapshot}, in.held
	in.held = sharedTree{}
	err := errors.Join(err1, err2, err3, in.ws.Prepare())
	if err == nil && held.id == "" {
		var work Work
		work, err = in.ws.CaptureStep(good, 0)
		held.snapshot = work.Snapshot
	}
	if err == nil && held.id != want.id {
		err = in.ws.Rollback.Reapply(good, held.snapshot, want.snapshot)
	}
	if err == nil {
		in.held = want
	}
	return good, err
}

// A Change is what a command has done to the files.
type Change struct {
	From string `json:"from,omitempty"` // trees; both are "" if it changed nothing
	To   string `json:"to,omitempty"`

	Oversize []string `json:"oversize,omitempty"` // as in Work
	Strays   []string `json:"strays,omitempty"`   // that are left out; see snapshot.Store.Strays
	Ignored  []string `json:"ignored,omitempty"`  // the ignored paths that it wrote in
}

// Changed saves what has changed since BringTo, when a command began.
func (in *Inbound) Changed(good event.Good, began time.Time) (c Change, err error) {
	w, store, from := in.ws, in.ws.site.Store, in.held
	in.held = sharedTree{}
	r, err := w.stepRules(good)
	if err != nil {
		return c, err
	}
	r.MaxSize = int64(w.site.Config.Limits.MaxFileSize)
	work, err := w.capture(r, from.snapshot, "after a command")
	if err == nil && len(work.scan.Oversize)+len(work.scan.TooDeep) > 0 {
		work, err = w.CaptureStep(good, 0)
	}
	before, problem := store.Load(from.snapshot)
	if err := errors.Join(err, problem); err != nil {
		return c, err
	}
	strays, err := store.Strays(before, work.scan.Tree)
	found := work.Snapshot
	if err == nil && len(strays) > 0 {
		work.Snapshot, err = store.Save(work.scan.Tree.Graft(before, strays...), "", from.snapshot, "what can leave this machine")
	}
	c = Change{Oversize: event.Few(work.Oversize), Strays: event.Few(strays), Ignored: event.Few(w.IgnoredSince(work, began))}
	to := from
	if err == nil && work.Snapshot != from.snapshot {
		to.snapshot = work.Snapshot
		to.id, err = store.TreeOf(work.Snapshot)
	}
	if err != nil {
		return c, err
	}
	if in.held = to; to.id != from.id {
		in.shared.use(to)
		c.From, c.To = from.id, to.id
	}
	if len(strays) > 0 { // BringTo removes them, so that no check passes by what will not be delivered
		in.held = sharedTree{id: "with strays", snapshot: found}
	}
	return c, nil
}

// Ship returns what the pilot lacks of a change, from the store in which that was saved.
func (c Change) Ship(store *snapshot.Store) Shipment {
	if c.To == "" {
		return Shipment{}
	}
	return Shipment{store, []string{c.To}, []string{c.From}}
}
