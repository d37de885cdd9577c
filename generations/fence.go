package generations

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/record/state"
)

// A Fence keeps the commands of a worktree off the repository that it shares with the person.
//
// git cannot commit without writing beside the person's branches, nor tidy up without their
// packed-refs.lock. So each command sees a throwaway copy of the refs, settings and hooks in place of the
// real ones. Only the objects, and the worktree's own HEAD and index, are real; furrow moves the branch.
type Fence struct {
	Common string   // the shared git directory
	Fixed  []string // what ties the worktree to it, and would have furrow's git read other settings
	Secret []string // the checkout's paths that the agent may not see, should it remove the links to them

	gitDir string
}

func (s *Site) layWorktree(lane state.Lane) Layout {
	l, w, box := s.layCheckout(lane), s.Worktree, s.Config.Sandbox
	l.ImportDirs = s.importDirs(w.Checkout)
	l.Around = slices.Concat(l.Around, s.repo.Trees(), []string{w.Checkout, filepath.Dir(filepath.Dir(w.Root))})
	l.Fence = &Fence{Common: l.commonDir, gitDir: l.GitDir, Fixed: []string{filepath.Join(l.Root, ".git")}}
	for _, name := range []string{"commondir", "gitdir", "config.worktree"} {
		l.Fence.Fixed = append(l.Fence.Fixed, filepath.Join(l.GitDir, name))
	}
	for _, name := range slices.Concat(box.Hide, box.ChecksOnly, []string{box.EnvFile}) {
		if name != "" {
			l.Fence.Secret = append(l.Fence.Secret, configs.Resolve(w.Origin(), name))
		}
	}
	return l
}

// copied are the entries of the git directory that a command gets its own of. The refs come before
// packed-refs, to which the person's git may be moving them.
var copied = []string{"HEAD", "config", "refs", "packed-refs", "reftable", "shallow", "info", "hooks"}

// StandIn fills an empty directory that is to be seen in place of Common. It lists the real paths that are to
// show through.
func (f *Fence) StandIn(dir string) (writable, readOnly []string, err error) {
	for _, name := range copied {
		err = errors.Join(err, disk.Copy(disk.RealPath(filepath.Join(f.Common, name)), filepath.Join(dir, name)))
	}
	err = errors.Join(err, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err == nil && (strings.HasSuffix(path, ".lock") || path == filepath.Join(dir, "refs", "stash")) { // the person's
			err = os.RemoveAll(path)
		}
		return err
	}))
	// Going by these refs, git would prune what the person has committed since.
	config, _ := os.ReadFile(filepath.Join(dir, "config"))
	config = append(config, "\n[extensions]\n\tpreciousObjects = true\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n"...)
	err = errors.Join(err, disk.RemoveAll(filepath.Join(dir, "config")), os.WriteFile(filepath.Join(dir, "config"), config, 0o644))

	in := func(name string) string { return filepath.Join(f.Common, name) }
	writable, readOnly = []string{in("objects"), in("lfs"), f.gitDir}, []string{in("objects/pack"), in("objects/info")}
	entries, _ := os.ReadDir(f.Common)
	for _, entry := range entries {
		if name := entry.Name(); entry.IsDir() && name != "logs" && !slices.Contains(copied, name) && !slices.Contains(writable, in(name)) {
			readOnly = append(readOnly, in(name))
		}
	}
	return writable, readOnly, err
}
