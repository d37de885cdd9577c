package generations

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/pattern"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
)

// rules say which files a capture takes in, and what furrow expects to find.
type rules struct {
	snapshot.Rules
	// expected is set for a capture that a restore is to follow. What differs from it, furrow has not seen made.
	expected *snapshot.Tree
	// afterChecks is set if what differs was written while checks ran, perhaps by them.
	afterChecks bool
}

// guides are the instructions and plans that people keep out of git, and that an agent needs all the same.
var guides = pattern.New(
	"AGENTS.md", "AGENTS.*.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", "PLAN.md", "plan.md", "*[-_]PLAN.md", "*[-_]plan.md",
	"TODO.md", "todo.md", "prd.json", ".plan/", ".plans/", "/plans/", "/docs/plans/",
)

// document matches what could be the path of a text document. Settings, which may be secret, are not among those.
var document = regexp.MustCompile(`[\pL\pN_./-]+\.(?:md|markdown|txt|org|rst)\b`)

// namedInGoal lists the documents in the workspace that the goal refers to.
func (w *Workspace) namedInGoal() (paths []string) {
	for _, name := range document.FindAllString(w.site.GoalText, 200) {
		if info, err := os.Lstat(filepath.Join(w.Dir, name)); err == nil && info.Mode().IsRegular() && filepath.IsLocal(name) {
			paths = append(paths, filepath.Join(w.Prefix, name))
		}
	}
	return paths
}

// readExcludes reads the ignore rules from outside the work tree. That is done once, as furrow starts,
// since the agent could add to them to hide its files. They do not hold for a directory of which the
// repository tracks nothing, which is no part of it.
func (s *Site) readExcludes(tracked bool) (err error) {
	if s.excludes = nil; tracked && !s.Config.TracksAll() {
		s.excludes, err = s.repo.Excludes()
	}
	return err
}

// excludesFor returns those rules as seen from a workspace's root. A copy's stands for the task directory.
func (s *Site) excludesFor(root string) pattern.List {
	if s.repo == nil || root == s.repo.Root {
		return s.excludes
	}
	down, _ := disk.Inside(s.repo.Root, s.Task.Dir)
	return s.excludes.Within(down)
}

func (w *Workspace) excludesDigest() string {
	if len(w.excludes) == 0 {
		return ""
	}
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, w.excludes)))
}

// saves reports whether a path is one that a scan could take in.
func (w *Workspace) saves(path string) bool {
	for tracked := w.track.Covers(path, false); path != "."; path = filepath.Dir(path) {
		if w.skips(parentOf(path), filepath.Base(path)) || !tracked && snapshot.IsCache(filepath.Base(path)) {
			return false
		}
	}
	return true
}

func (w *Workspace) skips(dir, name string) bool {
	return w.skip.skips(dir, name) || w.copying && dir == "" && IsSibling(name)
}

func (w *Workspace) baseRules() rules {
	r := rules{Rules: snapshot.Rules{Protect: w.protect, Track: w.track, Skip: w.skips, Excludes: w.excludes, Guides: guides}}
	if w.site.Config.TracksAll() {
		r.Ignores = snapshot.Ignores{}
	}
	return r
}

// diskRules follow the .gitignore files on disk, but still take in whatever good has saved.
func (w *Workspace) diskRules(good event.Good) (rules, error) {
	r := w.baseRules()
	saved, err := w.site.Store.Load(good.Snapshot)
	r.Saved = []snapshot.Tree{saved}
	if err != nil || good.Trusted == "" || len(w.protect) == 0 || r.Ignores != nil {
		return r, err
	}
	trusted, err := w.site.Store.Load(good.Trusted)
	if err == nil {
		r.Trusted, err = w.site.Store.Ignores(trusted)
	}
	return r, err
}

// personsRules also take in what git tracks, and the documents that the goal names, in spite of the ignore rules.
func (w *Workspace) personsRules(good event.Good) (rules, error) {
	r, err := w.diskRules(good)
	r.Saved = append(r.Saved, snapshot.Outline(w.namedInGoal()))
	if err != nil || !w.HasRepo() {
		return r, err
	}
	tracked, err := w.Repo.Tracked(w.Root)
	r.Saved = append(r.Saved, snapshot.Outline(tracked))
	return r, err
}

// stepRules follow the last good state's .gitignore files, whatever has been done to them since.
func (w *Workspace) stepRules(good event.Good) (rules, error) {
	r, err := w.diskRules(good)
	if err == nil && r.Ignores == nil {
		r.Ignores, err = w.site.Store.Ignores(r.Saved[0])
	}
	return r, err
}

// laterRules are for a look at the same files once checks have run on them.
func (work Work) laterRules() rules {
	r := work.rules
	r.Saved, r.MaxSize = append(slices.Clone(r.Saved), work.scan.Tree), work.sizeLimit
	r.expected, r.afterChecks = &work.scan.Tree, true
	return r
}
