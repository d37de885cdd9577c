package gitrepo

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/record/event"
)

func TestTheLocksOfAKilledGitAreCleared(t *testing.T) {
	root := t.TempDir()
	r := &Repo{Root: root, GitDir: filepath.Join(root, ".git"), CommonDir: filepath.Join(root, ".git")}
	for _, name := range []string{"index", "HEAD", "packed-refs", "refs/heads/furrow/work", "reftable/tables.list"} {
		lock := filepath.Join(r.GitDir, name+".lock")
		_ = os.MkdirAll(filepath.Dir(lock), 0o755)
		_ = os.WriteFile(lock, nil, 0o644)
		if err := os.Chtimes(lock, time.Time{}, time.Now().Add(-time.Minute)); err != nil {
			t.Fatal(err)
		}
		if err := r.clearLocks(&event.Git{Branch: "refs/heads/furrow/work"}); err != nil || disk.Exists(lock) {
			t.Errorf("the lock on %s is still there: %v", name, err)
		}
	}
}
