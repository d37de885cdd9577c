package snapshot

import (
	"path/filepath"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/pattern"
)

// Rules say which files a scan takes in.
type Rules struct {
	// Saved holds paths that are taken in whatever the ignore rules say.
	Saved []Tree
	// Ignores are the ignore rules. If nil, the .gitignore files on disk are read.
	Ignores Ignores
	// Trusted are the rules that the person wrote. Only these can hide a protected path. If nil,
	// they are the same as Ignores.
	Trusted Ignores

	// Excludes are git's ignore rules from outside the work tree, over which any .gitignore wins.
	Excludes pattern.List
	// Guides match files and directories that are taken in though they are ignored, unless their
	// parent is too.
	Guides pattern.List

	Protect, Track pattern.List
	// Skip names entries that are none of the scan's business. dir is "" at the top.
	Skip func(dir, name string) bool
	// MaxSize leaves out, and reports, a file that has grown past it. 0 is no limit.
	MaxSize int64
}

// Ignores holds the .gitignore of each directory that has one.
type Ignores map[string]pattern.List

const (
	ignoreFile    = ".gitignore"
	maxIgnoreFile = 1 << 20
)

// IsIgnoreFile reports whether a change is to ignore rules.
func IsIgnoreFile(c Change) bool { return filepath.Base(c.Path) == ignoreFile }

// IsCache names what tools make for themselves and can make again.
func IsCache(name string) bool {
	switch name {
	case "node_modules", "__pycache__", ".venv", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox",
		".gradle", ".next", ".turbo", ".parcel-cache", ".ipynb_checkpoints", ".DS_Store":
		return true
	}
	return false
}

// A layer is one .gitignore and those above it.
type layer struct {
	dir   string
	list  pattern.List
	above *layer
}

func (l *layer) push(dir string, list pattern.List) *layer {
	if len(list) == 0 {
		return l
	}
	return &layer{dir, list, l}
}

func (l *layer) ignores(path string, isDir bool) bool {
	for ; l != nil; l = l.above {
		if ignored, decided := l.list.Decide(strings.TrimPrefix(path[len(l.dir):], "/"), isDir); decided {
			return ignored
		}
	}
	return false
}

// A standing is how the rules see a path. Its children start from it.
type standing struct {
	layers, trustedLayers *layer

	ignored        bool
	trustedIgnored bool
	cache          bool
	tracked        bool
	inGit          bool // inside a nested repository's .git, which is taken whole
}

// enter adds a directory's own ignore rules.
func (r *Rules) enter(s standing, root, dir string) standing {
	if dir == "" {
		s.layers, s.trustedLayers = s.layers.push("", r.Excludes), s.trustedLayers.push("", r.Excludes)
	}
	list := r.Ignores[dir]
	if r.Ignores == nil && !s.ignored {
		content, _ := disk.ReadNoLink(filepath.Join(root, dir, ignoreFile), maxIgnoreFile)
		list = pattern.Parse(string(content))
	}
	s.layers = s.layers.push(dir, list)
	if r.Trusted != nil {
		list = r.Trusted[dir]
	}
	s.trustedLayers = s.trustedLayers.push(dir, list)
	return s
}

func (r *Rules) classify(parent standing, path, name string, isDir bool) standing {
	s := parent
	named, decided := r.Track.Decide(path, isDir)
	if decided {
		s.tracked = named
	}
	s.inGit = s.inGit || name == ".git" && !s.ignored
	s.cache = (s.cache || IsCache(name)) && !named && !s.inGit
	switch {
	case s.cache:
		s.ignored, s.trustedIgnored = true, true
	case s.tracked || s.inGit:
		s.ignored, s.trustedIgnored = false, false
	case name != ignoreFile: // the rules themselves are always saved
		s.ignored = s.ignored || s.layers.ignores(path, isDir)
		s.trustedIgnored = s.trustedIgnored || len(r.Protect) > 0 && s.trustedLayers.ignores(path, isDir)
	}
	if s.ignored && !s.cache && !parent.ignored && !decided {
		s.tracked, _ = r.Guides.Decide(path, isDir)
		s.ignored = !s.tracked
	}
	return s
}

// takes reports whether a path that is not saved yet is taken in or, for a directory, looked into.
func (r *Rules) takes(s standing, path string, isDir bool) bool {
	switch {
	case !s.ignored:
		return true
	case !isDir:
		return !s.trustedIgnored && r.Protect.Covers(path, false)
	}
	return r.Track.Reaches(path, !s.cache) || !s.trustedIgnored && (r.Protect.Covers(path, true) || r.Protect.Reaches(path, true))
}
