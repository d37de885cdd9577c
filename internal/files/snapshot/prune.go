package snapshot

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/crash"
	"github.com/furrow/furrow/internal/base/disk"
)

// Pruning changes no ID. A commit that stays while a parent goes is listed in git's shallow file, and one new
// commit, the anchor, becomes the branch's tip, with a parent for each line of snapshots that stays.
const (
	shallowName   = "shallow"
	pruningName   = "pruning" // there from the first write until the room is free
	anchorMessage = "what stays after pruning"
)

// A Wanted says which snapshots a Prune keeps.
type Wanted struct {
	// IDs stay, whatever chain they are on, and even with no ref. They may be short, or no snapshots at all.
	IDs []string
	// Also decides on each of the others, by its short ID and the time when it was made.
	Also func(id string, made time.Time) bool
	// InUse says that this Store serves a run, which may hold on to the trees that it has last loaded.
	InUse bool
}

// Pruned is what a Prune has done, or would do.
type Pruned struct {
	Snapshots int
	Bytes     int64
}

// A storedCommit is a snapshot, or an anchor.
type storedCommit struct {
	id      string
	parents []string
	made    time.Time
	anchor  bool
}

// A pruning is the plan of a Prune.
type pruning struct {
	stay, drop []string
	shallow    map[string]bool // those that stay, and lose a parent
	heads      []string        // those that stay, and that no other leads to
}

// Prune deletes the snapshots that are not wanted, and any ref that points at one. Killed at any point, it
// leaves a valid repository with all that was to stay, and the next call finishes its work.
func (s *Store) Prune(want Wanted) (Pruned, error) {
	s.saving.Lock()
	defer s.saving.Unlock()
	p, err := s.planPrune(want)
	if err != nil || len(p.drop) == 0 && !disk.Exists(filepath.Join(s.dir, pruningName)) {
		return Pruned{}, err
	}
	before := disk.Use(s.dir)
	for _, write := range s.pruneWrites() {
		if err := write(p); err != nil {
			s.clearLeftovers()
			return Pruned{}, disk.Diagnose(s.dir, err)
		}
		crash.Point()
	}
	return Pruned{len(p.drop), max(0, before-disk.Use(s.dir))}, os.Remove(filepath.Join(s.dir, pruningName))
}

// pruneWrites are in the order that keeps what stays reachable throughout, and deletes last.
func (s *Store) pruneWrites() []func(pruning) error {
	return []func(pruning) error{s.markFreed, s.anchor, s.dropRefs, s.cutParents, s.repack}
}

// WouldPrune is Prune with nothing changed. Its bytes are an estimate, since files are stored as differences.
func (s *Store) WouldPrune(want Wanted) (Pruned, error) {
	p, err := s.planPrune(want)
	if err != nil || len(p.drop) == 0 {
		return Pruned{}, err
	}
	var sizes [2]int64
	for i, ids := range [][]string{p.stay, slices.Concat(p.stay, p.drop)} {
		out, err := s.run(lines(ids), nil, "rev-list", "--objects", "--no-walk", "--disk-usage", "--stdin")
		if err != nil {
			return Pruned{}, err
		}
		sizes[i], _ = strconv.ParseInt(string(bytes.TrimSpace(out)), 10, 64)
	}
	return Pruned{len(p.drop), sizes[1] - sizes[0]}, nil
}

func lines(items []string) *strings.Reader {
	if len(items) == 0 {
		return strings.NewReader("")
	}
	return strings.NewReader(strings.Join(items, "\n") + "\n")
}

func (s *Store) planPrune(want Wanted) (pruning, error) {
	ids, freed, named := slices.Clone(want.IDs), s.freedIDs(), map[string]bool{}
	if want.InUse {
		ids = append(ids, s.inMemory()...)
	}
	for _, id := range ids {
		named[Short(id)] = true
	}
	// What an earlier Prune has let go may be half deleted.
	commits, err := s.listCommits(slices.DeleteFunc(ids, func(id string) bool { return len(id) != 40 || !IsID(id) || freed[Short(id)] }))
	if err != nil {
		return pruning{}, err
	}
	p := planOf(commits, func(c storedCommit) bool {
		id := Short(c.id)
		return named[id] || !freed[id] && want.Also(id, c.made)
	})
	shallow, err := os.ReadFile(filepath.Join(s.dir, shallowName))
	if errors.Is(err, os.ErrNotExist) {
		err = nil
	}
	for id := range strings.FieldsSeq(string(shallow)) {
		if _, stays := slices.BinarySearch(p.stay, id); stays {
			p.shallow[id] = true
		}
	}
	return p, err
}

// planOf sorts commits into those that stay and those that go. An anchor goes, but is not counted.
func planOf(commits []storedCommit, wanted func(storedCommit) bool) pruning {
	p, stays, reached := pruning{shallow: map[string]bool{}}, map[string]bool{}, map[string]bool{}
	for _, c := range commits {
		switch {
		case c.anchor:
		case wanted(c):
			p.stay, stays[c.id] = append(p.stay, c.id), true
		default:
			p.drop = append(p.drop, c.id)
		}
	}
	for _, c := range commits {
		if stays[c.id] && slices.ContainsFunc(c.parents, func(parent string) bool { return !stays[parent] }) {
			p.shallow[c.id] = true
		} else if stays[c.id] {
			for _, parent := range c.parents {
				reached[parent] = true
			}
		}
	}
	slices.Sort(p.stay)
	p.heads = slices.DeleteFunc(slices.Clone(p.stay), func(id string) bool { return reached[id] })
	return p
}

// listCommits lists what the refs, and some more commits that may not exist, lead to.
func (s *Store) listCommits(more []string) (commits []storedCommit, err error) {
	var out bytes.Buffer
	if _, err := s.run(lines(more), &out, "log", "--format=%H %ct %P%x00%s", "--all", "--ignore-missing", "--stdin"); err != nil {
		return nil, err
	}
	for line := range strings.Lines(out.String()) {
		head, subject, _ := strings.Cut(line, "\x00")
		fields := strings.Fields(head)
		if len(fields) < 2 {
			return nil, fmt.Errorf("snapshot store %s: git log printed %q", s.dir, line)
		}
		seconds, _ := strconv.ParseInt(fields[1], 10, 64)
		commits = append(commits, storedCommit{fields[0], fields[2:], time.Unix(seconds, 0), subject == anchorMessage+"\n"})
	}
	return commits, nil
}

func (s *Store) markFreed(p pruning) error {
	freed := s.freedIDs()
	for _, id := range p.drop {
		freed[Short(id)] = true
	}
	for _, id := range p.stay { // a Prune that was killed early may have been stricter
		delete(freed, Short(id))
	}
	if err := disk.Replace(filepath.Join(s.dir, pruningName), nil, 0o600); err != nil {
		return err
	}
	s.forget(freed)
	return s.writeIDs(freedName, freed)
}

// anchor also holds the content that Put or Accept has stored for a save that is yet to come.
func (s *Store) anchor(p pruning) error {
	var w bytes.Buffer
	fmt.Fprintf(&w, "reset %s\ncommit %[1]s\nmark :1\ncommitter furrow <> %d +0000\ndata %d\n%s\n", branch, time.Now().Unix(), len(anchorMessage), anchorMessage)
	for _, id := range p.heads {
		fmt.Fprintf(&w, "merge %s\n", id)
	}
	for _, blob := range s.put {
		fmt.Fprintf(&w, "M 100644 %x %[1]x\n", blob)
	}
	for _, tree := range s.arrived {
		fmt.Fprintf(&w, "M 040000 %s %[1]s\n", tree)
	}
	fmt.Fprint(&w, "\nget-mark :1\ndone\n")
	clear(s.stored)
	out, err := s.run(&w, nil, "fast-import", "--quiet", "--done", "--force")
	if err == nil {
		s.tip = string(bytes.TrimSpace(out))
	}
	return err
}

func (s *Store) dropRefs(p pruning) error {
	refs, err := s.run(nil, nil, "for-each-ref", "--format=%(objectname) %(refname)")
	var commands []string
	for line := range strings.Lines(string(refs)) {
		id, ref, _ := strings.Cut(strings.TrimSpace(line), " ")
		if _, stays := slices.BinarySearch(p.stay, id); !stays && ref != branch {
			commands = append(commands, "delete "+ref)
		}
	}
	if err == nil && len(commands) > 0 {
		_, err = s.run(lines(commands), nil, "update-ref", "--stdin")
	}
	return err
}

func (s *Store) cutParents(p pruning) error {
	if len(p.shallow) == 0 {
		return os.RemoveAll(filepath.Join(s.dir, shallowName))
	}
	return s.writeIDs(shallowName, p.shallow)
}

// repack writes what stays as one pack before it deletes the others.
func (s *Store) repack(pruning) error {
	if _, err := s.run(nil, nil, "repack", "-a", "-d", "-q"); err != nil {
		return err
	}
	crash.Point()
	s.packs = 1
	_, err := s.run(nil, nil, "prune")
	return err
}
