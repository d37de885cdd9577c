package parcel

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/crash"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/state"
)

// Imported is a task that has arrived.
type Imported struct {
	Task    home.Task
	State   state.State
	LeftOut []string // in the words of the export, which are not to be trusted
	Stale   string   // the task's former place, if its settings still name that
}

// An arrival is one task on its way in.
type arrival struct {
	*home.Arrival
	*stream
	env      proc.Env
	root     string         // where files/ is to be
	worktree *home.Worktree // as it is to be here
	state    state.State
}

// Import makes a task in dir, which must be empty or absent, from what Export wrote. It runs nothing that came
// with it, and if it fails or is killed there is no task.
func Import(h home.Home, from io.Reader, dir string, env proc.Env) (Imported, error) {
	a := &arrival{env: env, root: disk.RealPath(dir)}
	h.ClearArrivals()
	if _, inside := disk.Inside(string(h), a.root); inside {
		return Imported{}, fault.Setupf("%s lies inside furrow's state directory: name another", dir)
	}
	if entries, err := os.ReadDir(a.root); len(entries) > 0 || err != nil && (disk.Exists(a.root) || !errors.Is(err, fs.ErrNotExist)) {
		return Imported{}, fault.Setupf("%s is there already: import overwrites nothing, so name a new or empty directory", dir)
	}
	var err error
	if a.stream, err = openStream(from); err != nil {
		return Imported{}, err
	}
	if a.Arrival, err = h.Expect(a.root); err != nil {
		return Imported{}, fault.Setup(err)
	}
	defer a.Close()
	for _, step := range []func() error{a.place, a.readJournal, a.readSnapshots, a.unpack, a.checkRepos, a.tieWorktree, a.finish} {
		if err := step(); err != nil {
			return Imported{}, a.explain(err)
		}
		crash.Point()
	}
	imported := Imported{Task: a.Task, State: a.state, LeftOut: a.manifest.LeftOut}
	if sources, _ := configs.ReadSources(a.Dir, env); a.manifest.Root != a.root && strings.Contains(sources.Task, a.manifest.Root+"/") {
		imported.Stale = a.manifest.Root
	}
	return imported, nil
}

// A refusal is something in an export that furrow would never have written there.
func refusal(format string, args ...any) error {
	return fault.Setupf("the export is refused, and nothing is imported: "+format, args...)
}

// A stream is an export that is being read.
type stream struct {
	*tar.Reader
	unzipped *watched
	manifest manifest
	entries  int
	bytes    int64
}

// watched remembers why reading failed, which those further on, such as git, can only guess.
type watched struct {
	io.Reader
	err error
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

// IsExport reports whether a file begins as an export does.
func IsExport(start []byte) bool {
	_, err := openStream(bytes.NewReader(start))
	return err == nil
}

// openStream reads as far as the manifest.
func openStream(from io.Reader) (*stream, error) {
	unzipped, err := gzip.NewReader(from)
	if errors.Is(err, io.EOF) {
		return nil, fault.Setupf("there is nothing to import: the input is empty, as it is when furrow export has failed")
	}
	s := &stream{unzipped: &watched{Reader: unzipped}}
	if s.Reader = tar.NewReader(s.unzipped); err == nil {
		err = s.expect(manifestName, maxManifest)
	}
	var described []byte
	if err == nil {
		described, err = io.ReadAll(s)
	}
	if err == nil {
		err = json.Unmarshal(described, &s.manifest)
	}
	switch {
	case s.manifest.Format > format:
		return nil, fault.Setupf("the export has format %d, newer than this furrow's %d: upgrade furrow", s.manifest.Format, format)
	case s.unzipped.err != nil:
		return nil, s.explain(err)
	case err != nil || s.manifest.Format < 1:
		return nil, fault.Setupf("this is not what furrow export writes, or its start is garbled (over ssh, do not use -t)")
	}
	return s, nil
}

// next is Next within the limits.
func (s *stream) next() (*tar.Header, error) {
	h, err := s.Next()
	if err != nil {
		return nil, err
	}
	if s.entries++; s.entries > maxEntries+4 || h.Size > maxBytes+maxJournal-s.bytes {
		return nil, refusal("it is over the limit of %s", limits())
	}
	s.bytes += h.Size
	return h, nil
}

// expect moves on to one of the entries that every export has.
func (s *stream) expect(name string, limit int64) error {
	h, err := s.next()
	switch {
	case err != nil:
		return err
	case h.Name != name || h.Typeflag != tar.TypeReg:
		return refusal("it has %q where %s should be", h.Name, name)
	case h.Size > limit:
		return refusal("it is over the limit of %s", limits())
	}
	return nil
}

// explain puts a failure down to the stream, if that is where it comes from.
func (s *stream) explain(err error) error {
	if s.unzipped.err != nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, tar.ErrHeader) {
		return fault.Setupf("the export is cut short or garbled, and nothing is imported: send it again")
	}
	return err
}

// place checks where the manifest says that things lie, and makes room for a worktree.
func (a *arrival) place() error {
	m := a.manifest
	if !filepath.IsAbs(m.Root) || filepath.Clean(m.Prefix) != "." && !isPlain(m.Prefix) {
		return refusal("its task directory, %q, leads out of it", m.Prefix)
	}
	if m.Worktree == nil {
		return nil
	}
	w, name := *m.Worktree, filepath.Base(m.Worktree.Root)
	if !isPlain(name) || !isPlain(m.Admin) || strings.Contains(m.Admin, "/") || w.Prefix != m.Prefix {
		return refusal("its worktree leads out of it")
	}
	w.Checkout = a.root
	parent, err := home.WorktreesDir(a.env, w.Origin())
	if err != nil {
		return fault.Setup(err)
	}
	if w.Root, a.worktree = filepath.Join(parent, name), &w; disk.Exists(w.Root) {
		return fault.Setupf("the worktree %s is in the way, and may hold work: move it aside", w.Root)
	}
	return a.Claim(w.Root)
}

// isPlain reports whether a path leads only down.
func isPlain(name string) bool {
	return name != "." && filepath.IsLocal(name) && filepath.Clean(name) == name
}

func (a *arrival) readSnapshots() error {
	if err := a.expect(packName, maxBytes); err != nil {
		return err
	}
	store, err := snapshot.Open(a.Snapshots(), a.env, "")
	if err != nil {
		return fault.Setup(err)
	}
	if err := store.Unpack(a.manifest.Snapshots, a.stream); err != nil {
		if err = disk.Diagnose(a.Path(), err); disk.NoRoom(err) {
			return err
		}
		return refusal("its snapshots are garbled or unsafe: %v", err)
	}
	for _, id := range a.state.Snapshots() {
		if tree, err := store.Load(id); err != nil {
			return refusal("its snapshots are not whole, or unsafe: %v", err)
		} else if tree.HasDir(".git") || tree.File(".git") != nil {
			return refusal("its snapshot %s would write in .git", id)
		}
	}
	return nil
}

// tieWorktree writes the pointers between a worktree and its repository, and its links to the checkout.
func (a *arrival) tieWorktree() error {
	w := a.worktree
	if w == nil {
		return nil
	}
	files, err := os.OpenRoot(a.Staging)
	if err != nil {
		return err
	}
	defer files.Close()
	tree, err := os.OpenRoot(w.Root)
	if err != nil {
		return err
	}
	defer tree.Close()
	admin := filepath.Join(".git", "worktrees", a.manifest.Admin)
	err = errors.Join(
		files.WriteFile(filepath.Join(admin, "commondir"), []byte("../..\n"), 0o644),
		files.WriteFile(filepath.Join(admin, "gitdir"), fmt.Appendln(nil, filepath.Join(w.Root, ".git")), 0o644),
		tree.WriteFile(".git", fmt.Appendln(nil, "gitdir:", filepath.Join(a.root, admin)), 0o644))
	for _, name := range a.manifest.Links {
		if path := filepath.Join(w.Root, name); !isPlain(name) || disk.RealPath(path) != path || strings.EqualFold(filepath.Base(name), ".git") {
			return refusal("the link %q leads out of it", name)
		}
		err = errors.Join(err, tree.Symlink(filepath.Join(a.root, name), name))
	}
	return errors.Join(err, w.Save())
}

func (a *arrival) finish() error {
	staged, dir := filepath.Join(a.Staging, a.manifest.Prefix), filepath.Join(a.root, a.manifest.Prefix)
	if a.worktree != nil {
		staged, dir = a.worktree.Dir(), a.worktree.Dir()
	}
	if info, err := os.Stat(staged); err != nil || !info.IsDir() || disk.RealPath(staged) != staged {
		return refusal("it has no task directory")
	}
	if err := a.flush(); err != nil { // the original may be deleted next
		return err
	}
	return a.Finish(a.root, staged, dir)
}
