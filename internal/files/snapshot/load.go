package snapshot

import (
	"encoding/hex"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"strings"
)

type loadedTree struct {
	id   string
	tree Tree
}

// Load returns a snapshot. The ID "" is the empty tree.
func (s *Store) Load(id string) (Tree, error) {
	if tree, ok := s.recall(id); ok || id == "" {
		return tree, nil
	}
	if !IsID(id) {
		return Tree{}, fmt.Errorf("%q is not a snapshot", id)
	}
	if err := s.checkKept(id); err != nil {
		return Tree{}, err
	}
	tree, err := s.read(id, math.MaxInt64)
	if err == nil {
		s.remember(id, tree)
	}
	return tree, err
}

// read reads a tree whose list of files takes up to so many bytes.
func (s *Store) read(id string, room int64) (Tree, error) {
	listing := cappedBuffer{room: room}
	_, err := s.run(nil, &listing, "ls-tree", "-r", "-z", "-l", id)
	if listing.room < 0 {
		return Tree{}, errTooMany
	}
	if err != nil {
		return Tree{}, err
	}
	b, files := builder{}, map[string]*node{}
	var modes *File
	for entry := range strings.SplitSeq(listing.content.String(), "\x00") {
		path, file, ok := parseEntry(entry)
		switch {
		case entry == "":
		case !ok || len(path) > longestPath:
			return Tree{}, fmt.Errorf("snapshot %s in %s is damaged", id, s.dir)
		case path == modesName:
			modes = &file
		default:
			path = mapNames(path, func(name string) string { return strings.TrimPrefix(name, "%") })
			files[path] = &node{File: file}
			b.add(path, files[path])
		}
	}
	if modes != nil && modes.Size > listing.room {
		return Tree{}, errTooMany
	}
	if err := s.loadModes(modes, b, files); err != nil {
		return Tree{}, err
	}
	if err := checkPaths(b, files); err != nil {
		return Tree{}, fmt.Errorf("snapshot %s in %s is damaged: %w", id, s.dir, err)
	}
	return b.tree(), nil
}

// parseEntry reads "MODE blob OBJECT SIZE\tPATH".
func parseEntry(entry string) (path string, file File, ok bool) {
	head, path, _ := strings.Cut(entry, "\t")
	fields := strings.Fields(head)
	if len(fields) != 4 || len(fields[2]) != 2*len(file.Blob) {
		return "", file, false
	}
	file.Mode = map[string]fs.FileMode{"100644": 0o644, "100755": 0o755, "120000": linkMode}[fields[0]]
	_, err1 := hex.Decode(file.Blob[:], []byte(fields[2]))
	size, err2 := strconv.ParseInt(fields[3], 10, 64)
	file.Size = size
	return path, file, err1 == nil && err2 == nil
}

func (s *Store) loadModes(modes *File, b builder, files map[string]*node) error {
	if modes == nil {
		return nil
	}
	content, err := s.content(*modes, modes.Size)
	for entry := range strings.SplitSeq(strings.TrimSuffix(string(content), "\x00"), "\x00") {
		number, path, _ := strings.Cut(entry, " ")
		mode, _ := strconv.ParseUint(number, 8, 32)
		if n := files[path]; n != nil {
			n.Mode = fs.FileMode(mode)
		} else if path != "" && len(path) <= longestPath {
			b.dir(path).Mode = fs.FileMode(mode)
		}
	}
	return err
}

func (s *Store) recall(id string) (Tree, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.loaded, func(l loadedTree) bool { return l.id == id })
	if i < 0 {
		return Tree{}, false
	}
	found := s.loaded[i]
	s.loaded = append(slices.Delete(s.loaded, i, i+1), found)
	return found.tree, true
}

func (s *Store) remember(id string, tree Tree) {
	const most = 8
	s.mu.Lock()
	defer s.mu.Unlock()
	s.loaded = append(s.loaded, loadedTree{id, tree})
	s.loaded = slices.Delete(s.loaded, 0, max(0, len(s.loaded)-most-s.extra))
}

// Share makes room in memory for the trees of so many workspaces that use the store at once.
func (s *Store) Share(workspaces int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.extra = 4 * max(0, workspaces-1)
}

// adopt swaps a loaded tree for an equal one from a scan, which later scans share nodes with.
func (s *Store) adopt(id string, tree Tree) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range s.loaded {
		if s.loaded[i].id == id {
			s.loaded[i].tree = tree
		}
	}
}

// inMemory lists the snapshots that were last loaded or saved.
func (s *Store) inMemory() (ids []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.loaded {
		ids = append(ids, l.id)
	}
	return ids
}

// forget drops snapshots that have been pruned from memory.
func (s *Store) forget(freed map[string]bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.loaded = slices.DeleteFunc(s.loaded, func(l loadedTree) bool { return freed[Short(l.id)] })
}
