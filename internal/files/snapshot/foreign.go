package snapshot

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// This file deals with trees from another machine, which are only data: whatever they hold, restoring one
// writes nothing outside its directory, and leaves nothing there that leads out.

// The limits on such a tree.
const (
	mostListing = 256 << 20 // bytes of git's list of its files, which is about two million of them
	mostChanged = 4 << 30   // bytes in the files that differ
	longestPath = 8192      // twice what Linux takes, since a name may have a % in front
)

// Accept takes in a pack with the tree to, which is to replace the tree from, and returns its files. It keeps
// nothing of one that it refuses. reserved tells the names that are not the sender's to use.
func (s *Store) Accept(pack io.Reader, from, to string, reserved func(dir, name string) bool) (tree Tree, err error) {
	if !wholeID.MatchString(to) || !wholeID.MatchString(from) {
		return tree, errors.New("it names no tree")
	}
	before, err := s.Load(from)
	if err != nil {
		return tree, err
	}
	err = s.unpack(pack, func() (err error) {
		if tree, err = s.read(to, mostListing); err != nil {
			return err
		}
		if err := checkChanges(before, tree, reserved); err != nil {
			return err
		}
		strays, err := s.Strays(before, tree)
		if err != nil {
			return err
		} else if len(strays) > 0 {
			return fmt.Errorf("%.200q leads out of the generation", strays[0])
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.arrived = append(s.arrived[max(0, len(s.arrived)-2-s.extra):], to)
		return nil
	})
	if err == nil {
		s.remember(to, tree)
	}
	return tree, err
}

// checkChanges refuses what no scan could have made, and what is too large.
func checkChanges(before, after Tree, reserved func(dir, name string) bool) (err error) {
	var size int64
	twice := func(dir *node) bool { // "a" and "%a" are one name
		kids := dir.children()
		return len(slices.CompactFunc(slices.Clone(kids), func(a, b *node) bool { return a.name == b.name })) < len(kids)
	}
	if twice(after.root) {
		return errors.New("a name at the top is there twice")
	}
	compare("", before.root, after.root, func(path string, _, now *node) bool {
		if now == nil || err != nil {
			return false
		}
		dir := strings.TrimSuffix(strings.TrimSuffix(path, now.name), "/")
		kind := now.Mode &^ (fs.ModePerm | fs.ModeSticky | fs.ModeSetgid | fs.ModeSetuid)
		switch size += now.Size; {
		case reserved(dir, now.name):
			err = fmt.Errorf("%.200q is not the generation's to write", path)
		case kind != 0 && kind != fs.ModeDir && now.Mode != linkMode, !now.isDir() && len(now.kids) > 0, twice(now):
			err = fmt.Errorf("%.200q is not one file, link or directory", path)
		case size > mostChanged:
			err = fmt.Errorf("it changes more than %s", humanize.IBytes(mostChanged))
		}
		return true
	})
	return err
}

// Strays lists what has changed between two trees and must stay on the machine where it was made: a link that
// leads out, a program that would run with its owner's rights, and the .git of a nested repository, which can
// name other places and programs.
func (s *Store) Strays(before, after Tree) (strays []string, err error) {
	var links []string
	var files []File
	for _, c := range DiffAll(before, after) {
		names := strings.Split(c.Path, "/")
		switch git := slices.IndexFunc(names, isGitDir); {
		case c.New == nil:
		case git >= 0:
			strays = append(strays, strings.Join(names[:git+1], "/"))
		case c.New.Mode&(fs.ModeSetuid|fs.ModeSetgid) != 0:
			strays = append(strays, c.Path)
		case c.New.Mode == linkMode:
			links, files = append(links, c.Path), append(files, *c.New)
		}
	}
	err = s.eachContent(files, func(i int, content io.Reader) error {
		target, err := io.ReadAll(io.LimitReader(content, longestPath+1))
		if len(target) > longestPath || leadsOut(links[i], string(target)) {
			strays = append(strays, links[i])
		}
		return err
	})
	return slices.Compact(strays), err
}

func isGitDir(name string) bool { return strings.EqualFold(name, ".git") }

// leadsOut allows ".." only at a target's start, where it climbs real directories. After a name, which may be
// another link, there is no telling where it leads.
func leadsOut(path, target string) bool {
	depth, descended := strings.Count(path, "/"), false
	for name := range strings.SplitSeq(target, "/") {
		switch {
		case name == "..":
			if depth--; depth < 0 || descended {
				return true
			}
		case isGitDir(name):
			return true
		case name != "" && name != ".":
			descended = true
		}
	}
	return target == "" || target[0] == '/' || strings.Contains(target, "\x00")
}

// A cappedBuffer fails once it would hold more than its room.
type cappedBuffer struct {
	content bytes.Buffer
	room    int64
}

var errTooMany = errors.New("it has too many files")

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if b.room -= int64(len(p)); b.room < 0 {
		return 0, errTooMany
	}
	return b.content.Write(p)
}
