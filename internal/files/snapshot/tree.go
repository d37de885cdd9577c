// Package snapshot saves a directory's files exactly, in a private git store, and brings them back.
//
// The walk and the comparison are done here rather than by git's index, which would follow the
// step's own ignore rules and flags, convert line endings, forget permission bits and stop at
// nested repositories. git only stores the objects.
package snapshot

import (
	"hash/fnv"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// A File is what is saved of a file or a link. A link's content is its target.
type File struct {
	Mode fs.FileMode
	Size int64
	Blob [20]byte
}

// Same reports whether two files are the same, or both absent.
func Same(a, b *File) bool { return a == b || a != nil && b != nil && *a == *b }

// A node is a file or a directory. Nodes never change once made, so trees share whatever they
// have in common and a comparison skips it.
type node struct {
	name string
	File
	stamp stamp   // how it looked on disk, if it came from a scan
	kids  []*node // sorted by name
}

// A Tree is the state of a directory. The zero Tree is empty.
type Tree struct{ root *node }

const defaultDirMode = fs.ModeDir | 0o755

func (n *node) isDir() bool { return n != nil && n.Mode.IsDir() }

func (n *node) children() []*node {
	if n == nil {
		return nil
	}
	return n.kids
}

func (n *node) search(name string) (int, bool) {
	return slices.BinarySearchFunc(n.children(), name, func(kid *node, name string) int { return strings.Compare(kid.name, name) })
}

func (n *node) child(name string) *node {
	if i, ok := n.search(name); ok {
		return n.kids[i]
	}
	return nil
}

func (n *node) file() *File {
	if n == nil || n.isDir() {
		return nil
	}
	return &n.File
}

func join(dir, name string) string {
	if dir == "" {
		return name
	}
	return dir + "/" + name
}

// File returns the file or link at a path, or nil.
func (t Tree) File(path string) *File { return t.at(path).file() }

// HasDir reports whether there is a directory at a path, which is "." for the top.
func (t Tree) HasDir(path string) bool { return path == "." || t.at(path).isDir() }

func (t Tree) at(path string) *node {
	n := t.root
	for name := range strings.SplitSeq(path, "/") {
		n = n.child(name)
	}
	return n
}

// A Change is a file or link that differs between two trees. Old or New is nil if it is absent.
type Change struct {
	Path     string
	Old, New *File
}

// Diff lists the changes from a to b. Directories as such, and the .git of a nested repository,
// are saved and restored but are nobody's work, so they are not listed.
func Diff(a, b Tree) []Change { return diff(a, b, false) }

// DiffAll is Diff with the .git of nested repositories.
func DiffAll(a, b Tree) []Change { return diff(a, b, true) }

func diff(a, b Tree, all bool) (changes []Change) {
	compare("", a.root, b.root, func(path string, was, now *node) bool {
		if !all && (was != nil && was.name == ".git" || now != nil && now.name == ".git") {
			return false
		}
		if c := (Change{path, was.file(), now.file()}); c.Old != nil || c.New != nil {
			changes = append(changes, c)
		}
		return true
	})
	return changes
}

// compare visits, parents first, each path at which two directories may differ. It goes below a
// path only if visit returns true.
func compare(dir string, a, b *node, visit func(path string, was, now *node) bool) {
	for as, bs := a.children(), b.children(); len(as)+len(bs) > 0; {
		var was, now *node
		switch {
		case len(bs) == 0 || len(as) > 0 && as[0] != bs[0] && as[0].name < bs[0].name:
			was, as = as[0], as[1:]
		case len(as) == 0 || as[0] != bs[0] && bs[0].name < as[0].name:
			now, bs = bs[0], bs[1:]
		default:
			was, as, now, bs = as[0], as[1:], bs[0], bs[1:]
		}
		if was == now || was.file() != nil && now.file() != nil && was.File == now.File {
			continue
		}
		named := was
		if named == nil {
			named = now
		}
		if path := join(dir, named.name); visit(path, was, now) {
			compare(path, was, now, visit)
		}
	}
}

// Equal reports whether two trees are the same in every respect that is saved.
func Equal(a, b Tree) bool {
	equal := true
	compare("", a.root, b.root, func(_ string, was, now *node) bool {
		equal = equal && was.isDir() && now.isDir() && was.Mode == now.Mode
		return equal
	})
	return equal
}

// Apply returns the tree with each change's New in place.
func (t Tree) Apply(changes []Change) Tree {
	for _, c := range changes {
		switch {
		case c.New != nil:
			t.root = t.root.with(strings.Split(c.Path, "/"), &node{name: path.Base(c.Path), File: *c.New})
		case t.File(c.Path) != nil:
			t.root = t.root.with(strings.Split(c.Path, "/"), nil)
		}
	}
	return t
}

// Graft returns the tree with whatever another has at these paths, be that a directory or nothing.
func (t Tree) Graft(other Tree, paths ...string) Tree {
	for _, path := range paths {
		if n := other.at(path); n != t.at(path) {
			t.root = t.root.with(strings.Split(path, "/"), n)
		}
	}
	return t
}

// with returns a directory that has kid at a path below it, or nothing there for nil.
func (n *node) with(names []string, kid *node) *node {
	i, found := n.search(names[0])
	if len(names) > 1 {
		below := n.child(names[0])
		if !below.isDir() {
			below = &node{name: names[0], File: File{Mode: defaultDirMode}}
		}
		kid = below.with(names[1:], kid)
	}
	dir := &node{File: File{Mode: defaultDirMode}}
	if n != nil {
		dir = &node{name: n.name, File: n.File, kids: slices.Clone(n.kids)}
	}
	if found {
		dir.kids = slices.Delete(dir.kids, i, i+1)
	}
	if kid != nil {
		dir.kids = slices.Insert(dir.kids, i, kid)
	}
	return dir
}

// A builder makes a tree from paths in any order.
type builder map[string]*node

func (b builder) dir(path string) *node {
	if b[path] == nil {
		b[path] = &node{File: File{Mode: defaultDirMode}}
		if path != "" {
			b.add(path, b[path])
		}
	}
	return b[path]
}

func (b builder) add(path string, n *node) {
	slash := strings.LastIndexByte(path, '/')
	n.name = path[slash+1:]
	parent := b.dir(path[:max(slash, 0)])
	parent.kids = append(parent.kids, n)
}

func (b builder) tree() Tree {
	for _, dir := range b {
		slices.SortFunc(dir.kids, func(x, y *node) int { return strings.Compare(x.name, y.name) })
	}
	return Tree{b[""]}
}

// Outline returns a tree that has these paths and no content, for Rules.Saved.
func Outline(paths []string) Tree {
	b := builder{}
	for _, path := range paths {
		b.add(path, &node{})
	}
	return b.tree()
}

// Fingerprint carries a fingerprint of a tree across some changes. The same files always give the
// same number, by whatever way they were reached.
func Fingerprint(before uint64, changes []Change) uint64 {
	for _, c := range changes {
		for _, file := range []*File{c.Old, c.New} {
			if file != nil {
				h := fnv.New64a()
				_, _ = h.Write([]byte(c.Path + file.Mode.String()))
				_, _ = h.Write(file.Blob[:])
				before ^= h.Sum64()
			}
		}
	}
	return before
}

// Paths lists the paths of some changes.
func Paths(changes []Change) []string {
	paths := make([]string, len(changes))
	for i, c := range changes {
		paths[i] = c.Path
	}
	return paths
}
