package generations

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/history"
	"github.com/furrow/furrow/internal/record/state"
)

// MessageOf returns the commit message of a step. The first release recorded none.
func MessageOf(j event.Decided, summary string) string {
	return CommitMessage(j.Step, cmp.Or(j.Message, Describe(summary)), j.Paths, j.Score)
}

// A History is the way from a starting state to a result.
type History struct {
	Result string // the snapshot that it ends in

	whole  bool   // the snapshots are of the whole repository, not just the task directory
	start  string // a snapshot
	commit string // that it stood on; "" if not known
	stages []stage
	after  []stage // furrow's own changes since the last of those, such as a tick
	lost   bool    // its snapshots went with a damaged store
}

// EndingIn returns the history with one more stage.
func (h History) EndingIn(snapshot, message string) History {
	h.stages, h.after, h.Result = slices.Concat(h.stages, h.after, []stage{{snapshot, message}}), nil, snapshot
	return h
}

// Pruned counts the stages whose snapshots have been freed.
func (h History) Pruned(store *snapshot.Store) (n int) {
	freed := store.Freed()
	for _, stage := range h.stages {
		if freed(stage.snapshot) {
			n++
		}
	}
	return n
}

// joinPruned makes one stage of each stretch that has been freed and the stage after it. That one names no
// step in a trailer, since it is more than that step's work.
func joinPruned(stages []stage, freed func(id string) bool) (joined []stage) {
	const mostListed = 50
	var subjects []string
	for _, s := range stages {
		if subjects = append(subjects, subjectOf(s.message)); freed(s.snapshot) {
			continue
		}
		if later := subjects[1:]; len(later) > 0 {
			list := "- " + strings.Join(later[:min(len(later), mostListed)], "\n- ")
			if len(later) > mostListed {
				list += fmt.Sprintf("\n- and %d more", len(later)-mostListed)
			}
			s.message = Paragraphs(subjects[0], list) + "\n"
		}
		joined, subjects = append(joined, s), nil
	}
	return joined
}

// A stage is a snapshot on the way, and what to say of it.
type stage struct{ snapshot, message string }

// HistoryOf traces the kept steps of a generation up to a step, and before them those of the
// generations that it started from.
func HistoryOf(s state.State, events []event.Event, g state.Generation, through int) History {
	h := History{whole: g.Prefix != "", start: g.Start, commit: g.Commit}
	if from, ok := s.Generation(g.From); ok {
		h = HistoryOf(s, events, from, g.FromStep)
	} else if g.Found && g.First.Snapshot != "" {
		h = h.EndingIn(g.First.Snapshot, "Add the work from before the task was copied\n")
	}
	for _, e := range events {
		switch b := e.Body.(type) {
		case event.Measured:
			if b.Generation == g.Number && g.InPlace() && h.commit == "" && b.Good.Git != nil {
				h.commit = b.Good.Git.Commit
			}
		case event.SnapshotsReset:
			_, existed := b.Saved[g.Number]
			h.lost = h.lost || existed
		}
	}
	var launches history.Follower
	for _, e := range events {
		launch, _ := launches.Add(e)
		if j := launch.Decided; j != nil && j.Generation == g.Number && j.Verdict == event.Kept {
			if j.Step > through {
				break
			}
			h = h.EndingIn(j.Good.Snapshot, MessageOf(*j, launch.Ended.Summary))
		}
		if revised, ok := e.Body.(event.Revised); ok && e.Generation == g.Number {
			h.after = append(h.after, stage{revised.Good.Snapshot, revised.Message})
		}
	}
	return h
}

// Deliver makes a branch in the repository that holds the task directory, with a commit for each
// stage. It touches neither the work tree, the index nor any other branch. It lists the submodules and
// other nested repositories whose changes the branch cannot hold.
func Deliver(store *snapshot.Store, taskDir string, env proc.Env, h History, branch string) (nested []string, err error) {
	repo, err := gitrepo.Find(taskDir, env)
	if err != nil || repo == nil {
		return nil, fault.Setup(cmp.Or(err, noRepository(taskDir)))
	}
	if taken, _ := repo.Resolve("refs/heads/" + branch); taken != "" {
		return nil, fault.Setupf("the branch %s exists already: choose another name", branch)
	}
	_, tip, nested, err := commitHistory(store, repo, taskDir, h)
	if err != nil {
		return nil, err
	}
	return nested, fault.Setup(repo.CreateBranch(branch, tip))
}

func noRepository(taskDir string) error {
	return fmt.Errorf("%s is not in a git repository, so there is nowhere to make a branch. If the task came from a folder of one, "+
		"move it in place of that folder in a clone, and try again there; or take the files with furrow restore best --to DIR", taskDir)
}

// commitHistory makes the commits of Deliver, which lead from base to tip.
func commitHistory(store *snapshot.Store, repo *gitrepo.Repo, taskDir string, h History) (base, tip string, nested []string, err error) {
	if h.lost {
		return "", "", nil, fault.Setupf("the snapshots of its steps were lost with a damaged store: take the files with furrow restore --to DIR, or the commits from the branch in its workspace")
	}
	freed := store.Freed()
	if freed(h.Result) {
		return "", "", nil, fault.Setup(snapshot.ErrFreed)
	}
	h.stages = joinPruned(h.stages, freed)
	prefix, _ := disk.Inside(repo.Root, taskDir)
	if h.whole {
		prefix = "."
	}
	if base, _ = repo.Resolve(h.commit); base == "" {
		if base, err = repo.Resolve("HEAD"); err != nil {
			return "", "", nil, err
		}
	}
	scratch, err := os.MkdirTemp("", "furrow-")
	if err != nil {
		return "", "", nil, err
	}
	defer func() { _ = disk.RemoveAll(scratch) }()
	if err := repo.CopyIgnoresAbove(prefix, scratch); err != nil {
		return "", "", nil, err
	}
	tip, err1 := replay(store, repo, h, scratch, prefix, base)
	start, err2 := store.Load(h.start)
	result, err3 := store.Load(h.Result)
	if err := cmp.Or(err1, err2, err3); err != nil {
		return "", "", nil, err
	}
	return base, tip, nestedIn(filepath.Join(scratch, prefix), snapshot.Diff(start, result)), nil
}

// replay takes a scratch work tree through the stages, and commits each.
func replay(store *snapshot.Store, repo *gitrepo.Repo, h History, scratch, prefix, commit string) (string, error) {
	dir := filepath.Join(scratch, prefix)
	have, err := store.Load(h.start)
	if err := errors.Join(err, store.Export(h.start, dir)); err != nil {
		return "", err
	}
	for _, stage := range h.stages {
		want, err := store.Load(stage.snapshot)
		if err != nil {
			return "", err
		}
		if err := store.Restore(dir, have, want, nil); err != nil {
			return "", err
		}
		changes := slices.Clone(snapshot.Diff(have, want))
		for i := range changes {
			changes[i].Path = filepath.Join(prefix, changes[i].Path)
		}
		if commit, err = repo.CommitFrom(scratch, commit, patchOf(changes, stage.message)); err != nil {
			return "", err
		}
		have = want
	}
	return commit, nil
}
