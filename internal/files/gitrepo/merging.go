package gitrepo

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
)

// A merge that stops at a conflict moves no branch. But it writes ORIG_HEAD, as a cherry-pick or a revert
// writes a ref of its own, and the agent's git is set to log those too.

// ErrMerging means that the person has a merge, cherry-pick or revert under way.
var ErrMerging = fmt.Errorf("%w: finish or abort your merge, cherry-pick or revert (git status says how)", ErrInUse)

// PersonIsMerging reports whether they have. It runs no command.
func (r *Repo) PersonIsMerging() bool {
	return disk.Exists(filepath.Join(r.GitDir, "MERGE_HEAD")) && r.personWrote("ORIG_HEAD") || r.personWrote("CHERRY_PICK_HEAD") || r.personWrote("REVERT_HEAD")
}

func (r *Repo) personWrote(ref string) bool {
	if !disk.Exists(filepath.Join(r.GitDir, ref)) {
		return false
	}
	log, _ := disk.ReadNoLink(filepath.Join(r.GitDir, "logs", ref), 64<<20)
	log = bytes.TrimSpace(log)
	return !bytes.Contains(log[bytes.LastIndexByte(log, '\n')+1:], []byte(" "+agentName+" <"))
}

// ForgetOrigHead removes ORIG_HEAD if it only repeats the commit that HEAD is at. git would not write it
// again, so the next merge would leave no trace of whose it is.
func (r *Repo) ForgetOrigHead(head string) {
	content, err := disk.ReadNoLink(filepath.Join(r.GitDir, "ORIG_HEAD"), 256)
	if err == nil && strings.TrimSpace(string(content)) == head && !disk.Exists(filepath.Join(r.GitDir, "MERGE_HEAD")) {
		_ = os.Remove(filepath.Join(r.GitDir, "ORIG_HEAD"))
	}
}

// onlyMerges reports whether every move of a ref since it was at a commit is a merge of the person's that
// git made by itself. Such a one takes in nothing from the work tree.
func onlyMerges(entries []entry, since string) bool {
	for i, e := range entries {
		if e.to == since {
			return i > 0
		}
		if e.agents || !strings.HasPrefix(e.message, "merge ") && !strings.HasPrefix(e.message, "pull") {
			break
		}
	}
	return false
}
