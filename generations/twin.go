package generations

import (
	"errors"
	"io"
	"slices"

	"github.com/furrow/furrow/internal/base/pattern"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
)

// A generation on a worker has two directories. The pilot's is the real one, where every step is saved, committed
// and rolled back. Before a command the worker's is made the same, and afterwards what it changed comes back.

// Files names what a command is to find, by git trees.
type Files struct {
	Now     string `json:"now"`
	Good    string `json:"good"`              // whose ignore rules hold
	Trusted string `json:"trusted,omitempty"` // see event.Good
}

// A sharedTree is one that both sides have.
type sharedTree struct {
	id       string
	snapshot string         // this side's, if it has one
	files    *snapshot.Tree // if they are known
}

// sharedTrees are the last few, the most recently used last.
type sharedTrees []sharedTree

func (s *sharedTrees) use(t sharedTree) {
	const most = 8
	*s = append(slices.DeleteFunc(*s, func(other sharedTree) bool { return other.id == t.id }), t)
	*s = slices.Delete(*s, 0, max(0, len(*s)-most))
}

func (s sharedTrees) find(match func(sharedTree) bool) (sharedTree, bool) {
	if i := slices.IndexFunc(s, match); i >= 0 {
		return s[i], true
	}
	return sharedTree{}, false
}

func (s sharedTrees) ids() (ids []string) {
	for _, t := range s {
		ids = append(ids, t.id)
	}
	return ids
}

// An Outbound is the pilot's side of the exchange.
type Outbound struct {
	ws     *Workspace
	shared sharedTrees
}

// Outbound begins an exchange with a worker that has some trees already.
func (w *Workspace) Outbound(has []string) *Outbound {
	o := &Outbound{ws: w}
	for _, id := range has {
		if snapshot.IsID(id) {
			o.shared.use(sharedTree{id: id})
		}
	}
	return o
}

// Excludes returns the ignore rules from outside the work tree, which the worker has to share.
func (w *Workspace) Excludes() pattern.List { return w.excludes }

// A Shipment is the trees that a worker lacks.
type Shipment struct {
	store       *snapshot.Store
	trees, have []string
}

// Empty reports whether there is nothing to send.
func (s Shipment) Empty() bool { return len(s.trees) == 0 }

// Pack writes the shipment as a git pack.
func (s Shipment) Pack(to io.Writer) error { return s.store.PackTrees(s.trees, s.have, to) }

// Ship returns the trees of some snapshots, and counts them as sent.
func (o *Outbound) Ship(snapshots ...string) (trees []string, s Shipment, err error) {
	s = o.shipment()
	for _, id := range snapshots {
		tree, err := o.add(id, &s)
		if err != nil {
			return nil, s, err
		}
		trees = append(trees, tree)
	}
	return trees, s, nil
}

func (o *Outbound) shipment() Shipment { return Shipment{store: o.ws.site.Store, have: o.shared.ids()} }

// Offer is Ship for the workspace as it is.
func (o *Outbound) Offer(good event.Good) (f Files, s Shipment, err error) {
	w := o.ws
	s = o.shipment()
	if f.Good, err = o.add(good.Snapshot, &s); err == nil && len(w.protect) > 0 && good.Trusted != "" {
		f.Trusted, err = o.add(good.Trusted, &s)
	}
	r, problem := w.stepRules(good)
	if err := errors.Join(err, problem, w.checkPresent()); err != nil {
		return f, s, err
	}
	scan, err := w.scan(r, r.Saved[0])
	if err != nil {
		return f, s, err
	}
	if known, ok := o.recognise(scan.Tree); ok { // which spares a snapshot for each check
		f.Now = known
		return f, s, nil
	}
	work, err := w.capture(r, good.Snapshot, "on its way to a worker")
	if err == nil {
		f.Now, err = o.add(work.Snapshot, &s)
	}
	return f, s, err
}

func (o *Outbound) recognise(files snapshot.Tree) (id string, ok bool) {
	known, ok := o.shared.find(func(t sharedTree) bool { return t.files != nil && snapshot.Equal(*t.files, files) })
	if ok {
		o.shared.use(known)
	}
	return known.id, ok
}

// add returns a snapshot's tree, and puts it in the shipment if the worker lacks it.
func (o *Outbound) add(id string, s *Shipment) (string, error) {
	files, err := s.store.Load(id)
	if known, ok := o.recognise(files); ok || err != nil {
		return known, err
	}
	tree, err := s.store.TreeOf(id)
	if err != nil {
		return "", err
	}
	if !slices.Contains(s.have, tree) {
		s.trees = append(s.trees, tree)
	}
	o.shared.use(sharedTree{id: tree, files: &files})
	return tree, nil
}

// Accept checks the files that a command has left on the worker, and keeps them. Any error is the sender's,
// unless the disk is full.
func (o *Outbound) Accept(from, to string, pack io.Reader) error {
	files, err := o.ws.site.Store.Accept(pack, from, to, o.ws.skips)
	if err == nil {
		o.shared.use(sharedTree{id: to, files: &files})
	}
	return err
}

// Apply makes an accepted change in the workspace. It is safe to repeat.
func (o *Outbound) Apply(good event.Good, from, to string) error {
	return o.ws.Rollback.Reapply(good, from, to)
}
