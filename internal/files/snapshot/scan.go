package snapshot

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A Scanner reads the state of one directory. It remembers its last scan, and reads again only
// what has changed since.
type Scanner struct {
	Dir  string
	last *node
}

// A Scan is what a Scanner found.
type Scan struct {
	Tree    Tree
	Ignored []string // the topmost ignored paths, other than caches
	Caches  []string
	Skipped []string // by Rules.Skip

	// These are left out of the tree, though the rules take them in.
	Oversize   []string
	TooDeep    []string // the system could not name what lies below them
	Unreadable []string // another user's
	Unsteady   []string // they shrank, or became something else, while they were read
}

// A stamp changes whenever a file, or a directory's list of names, does. No program can set the
// change time, so restoring the modification time hides nothing.
type stamp struct {
	changed, modified int64
	inode             uint64
}

type walk struct {
	root    string
	rules   *Rules
	started time.Time
	workers chan struct{}

	namesOnly bool // files need not be looked at, where the listing is the same

	mu   sync.Mutex
	scan Scan
	err  error
}

// Scan reads the directory.
func (s *Scanner) Scan(rules Rules) (Scan, error) { return s.walk(rules, false) }

// LeftOut lists the directories, at least, that a Scan would give as Ignored and as Skipped. It is much
// quicker, since it passes over the files of a directory whose names have not changed.
func (s *Scanner) LeftOut(rules Rules) (ignored, skipped []string, err error) {
	scan, err := s.walk(rules, true)
	return scan.Ignored, scan.Skipped, err
}

func (s *Scanner) walk(rules Rules, namesOnly bool) (Scan, error) {
	w := &walk{root: s.Dir, rules: &rules, namesOnly: namesOnly, started: time.Now(), workers: make(chan struct{}, runtime.GOMAXPROCS(0)-1)}
	var saved []*node
	for _, tree := range rules.Saved {
		saved = append(saved, tree.root)
	}
	var stat unix.Stat_t
	if err := unix.Stat(s.Dir, &stat); err != nil {
		return Scan{}, &fs.PathError{Op: "read", Path: s.Dir, Err: err}
	}
	root, err := w.dir(place{last: s.last, saved: saved}, "", &stat)
	if err = errors.Join(err, w.err); err != nil {
		return Scan{}, err
	}
	s.last, w.scan.Tree = root, Tree{root}
	for _, list := range [][]string{w.scan.Ignored, w.scan.Caches, w.scan.Skipped, w.scan.Oversize, w.scan.TooDeep, w.scan.Unreadable, w.scan.Unsteady} {
		slices.Sort(list)
	}
	return w.scan, nil
}

// A place is a directory, with what is known of it.
type place struct {
	path     string
	standing standing
	last     *node   // from the last scan
	saved    []*node // from Rules.Saved
	same     bool    // it has the names that it had in the last scan
}

func (w *walk) note(list *[]string, path string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	*list = append(*list, path)
}

// stamp returns the zero stamp, which matches nothing, for a change so recent that another could
// follow within the same tick of the file system's clock.
func (w *walk) stamp(stat *unix.Stat_t) stamp {
	tick := 20 * time.Millisecond
	if stat.Ctim.Nsec == 0 {
		tick = 2 * time.Second
	}
	if stat.Ctim.Nano() > w.started.Add(-tick).UnixNano() {
		return stamp{}
	}
	return stampOf(stat)
}

func stampOf(stat *unix.Stat_t) stamp { return stamp{stat.Ctim.Nano(), stat.Mtim.Nano(), stat.Ino} }

func modeOf(stat *unix.Stat_t) fs.FileMode {
	bits := uint32(stat.Mode) //nolint:unconvert // it is narrower on macOS
	mode := fs.FileMode(bits & 0o777)
	for i, special := range []fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if bits&(0o1000<<i) != 0 {
			mode |= special
		}
	}
	switch bits & unix.S_IFMT {
	case unix.S_IFREG:
		return mode
	case unix.S_IFDIR:
		return mode | fs.ModeDir
	case unix.S_IFLNK:
		return linkMode
	}
	return fs.ModeIrregular
}

const linkMode = fs.ModeSymlink | 0o777

func (w *walk) dir(p place, name string, stat *unix.Stat_t) (*node, error) {
	n := &node{name: name, File: File{Mode: modeOf(stat)}}
	path := filepath.Join(w.root, p.path)
	defer borrow(path, n.Mode, 0o500)()
	dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()

	// A listing is reused only if nothing was left out of it, since the rules may have changed.
	now := w.stamp(stat)
	var names []string
	if p.same = p.last.isDir() && now != (stamp{}) && now == p.last.stamp; p.same {
		names = make([]string, len(p.last.kids))
		for i, kid := range p.last.kids {
			names[i] = kid.name
		}
	} else if names, err = dir.Readdirnames(-1); err != nil {
		return nil, err
	}
	slices.Sort(names)

	p.standing = w.rules.enter(p.standing, w.root, p.path)
	n.kids = slices.DeleteFunc(w.entries(p, int(dir.Fd()), names), func(kid *node) bool { return kid == nil })
	if len(n.kids) == len(names) {
		n.stamp = now
	}
	if p.last.isDir() && p.last.File == n.File && p.last.stamp == n.stamp && slices.Equal(p.last.kids, n.kids) {
		return p.last, nil
	}
	return n, nil
}

// entries hands the second half of the names to another goroutine whenever one is free.
func (w *walk) entries(p place, fd int, names []string) []*node {
	kids := make([]*node, len(names))
	var group sync.WaitGroup
	var fill func(from, to int)
	fill = func(from, to int) {
		for i := from; i < to; i++ {
			if left := to - i; left > 256 || left > 1 && p.last.child(names[i]).isDir() {
				select {
				case w.workers <- struct{}{}:
					half, end := i+(left+1)/2, to
					to = half
					group.Go(func() { fill(half, end); <-w.workers })
				default:
				}
			}
			kids[i] = w.entry(p, fd, names[i])
		}
	}
	fill(0, len(names))
	group.Wait()
	return kids
}

// entry returns nil for whatever is not taken in.
func (w *walk) entry(p place, fd int, name string) *node {
	if w.rules.Skip != nil && w.rules.Skip(p.path, name) {
		w.note(&w.scan.Skipped, join(p.path, name))
		return nil
	}
	if name == halfWritten {
		_ = unix.Unlinkat(fd, name, 0)
		return nil
	}
	if last := p.last.child(name); w.namesOnly && p.same && !last.isDir() {
		return last // with its old stamp, so the next whole scan looks at it
	}
	var stat unix.Stat_t
	err := unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	for errors.Is(err, unix.EINTR) {
		err = unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	}
	var saved *node
	for _, dir := range p.saved {
		if saved == nil {
			saved = dir.child(name)
		}
	}
	var n *node
	switch mode := modeOf(&stat); {
	case err != nil, mode == fs.ModeIrregular: // sockets and pipes have no content to save
	case mode.IsDir():
		n, err = w.subdir(p, name, saved, &stat)
	default:
		n, err = w.file(p, name, saved, &stat)
	}
	switch {
	case err == nil, errors.Is(err, fs.ErrNotExist):
	case errors.Is(err, fs.ErrPermission):
		w.note(&w.scan.Unreadable, join(p.path, name))
	case errors.Is(err, ErrUnsteady), changedKind(err):
		w.note(&w.scan.Unsteady, join(p.path, name))
	default:
		w.mu.Lock()
		defer w.mu.Unlock()
		w.err = fmt.Errorf("cannot save %s: %w", join(p.path, name), err)
	}
	return n
}

// admit classifies a path, and notes it if it is the top of something ignored.
func (w *walk) admit(parent place, path, name string, isDir bool) (standing, bool) {
	s := w.rules.classify(parent.standing, path, name, isDir)
	switch {
	case !s.ignored || parent.standing.ignored:
	case s.cache:
		w.note(&w.scan.Caches, path)
	default:
		w.note(&w.scan.Ignored, path)
	}
	return s, w.rules.takes(s, path, isDir)
}

// deepest is the longest path of a directory. It leaves room for a file's name, and for restoring
// the snapshot somewhere else.
const deepest = unix.PathMax - 400

func (w *walk) subdir(parent place, name string, saved *node, stat *unix.Stat_t) (*node, error) {
	p := place{path: join(parent.path, name), last: parent.last.child(name)}
	var taken bool
	if p.standing, taken = w.admit(parent, p.path, name, true); !taken && saved == nil {
		return nil, nil
	}
	if len(w.root)+len(p.path) > deepest {
		w.note(&w.scan.TooDeep, p.path)
		return nil, nil
	}
	for _, dir := range parent.saved {
		p.saved = append(p.saved, dir.child(name))
	}
	n, err := w.dir(p, name, stat)
	if err != nil || p.standing.ignored && len(n.kids) == 0 {
		return nil, err
	}
	return n, nil
}

func (w *walk) file(p place, name string, saved *node, stat *unix.Stat_t) (*node, error) {
	if saved == nil {
		if _, taken := w.admit(p, join(p.path, name), name, false); !taken {
			return nil, nil
		}
	}
	if limit := w.rules.MaxSize; limit > 0 && stat.Size > limit && (saved == nil || saved.Size <= limit) && !p.standing.inGit {
		w.note(&w.scan.Oversize, join(p.path, name))
		return nil, nil
	}
	mode, now := modeOf(stat), w.stamp(stat)
	if last := p.last.child(name); last != nil && now != (stamp{}) && last.stamp == now && last.Size == stat.Size && last.Mode == mode {
		return last, nil
	}
	n := &node{name: name, File: File{Mode: mode, Size: stat.Size}, stamp: now}
	var err error
	if n.Blob, err = copyBlob(io.Discard, filepath.Join(w.root, p.path, name), n.File); err != nil {
		return nil, err
	}
	return n, nil
}
