package snapshot

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// twoStates saves a directory with each file holding "old", and then scans it with each holding "new".
func twoStates(t *testing.T, names ...string) (store *Store, dir string, old, now Tree) {
	store, dir = must(Open(t.TempDir(), hostile(t), "")), t.TempDir()
	save := func(content string) Tree {
		for _, name := range names {
			must(0, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
		}
		tree := must((&Scanner{Dir: dir}).Scan(Rules{})).Tree
		must(store.Save(tree, dir, "", content))
		return tree
	}
	old = save("old")
	return store, dir, old, save("new")
}

func TestRestoreLeavesAFileThatHasChangedAndDoesTheRest(t *testing.T) {
	store, dir, old, now := twoStates(t, "a", "busy", "c")
	must(0, os.WriteFile(filepath.Join(dir, "busy"), []byte("newer"), 0o644))
	var stuck Stuck
	if err := store.Restore(dir, now, old, nil); !errors.As(err, &stuck) || len(stuck) != 1 || stuck[0].Path != "busy" {
		t.Fatalf("got %v", err)
	}
	for name, want := range map[string]string{"a": "old", "busy": "newer", "c": "old"} {
		if got := string(must(os.ReadFile(filepath.Join(dir, name)))); got != want {
			t.Errorf("%s holds %q", name, got)
		}
	}
	if entries := must(os.ReadDir(dir)); len(entries) != 3 {
		t.Errorf("it left %v", entries)
	}
}

func TestRestoredPythonNeverMatchesItsBytecode(t *testing.T) {
	store, dir, want, have := twoStates(t, "a.py", "a.c")
	modified := func(name string) time.Time { return must(os.Stat(filepath.Join(dir, name))).ModTime() }
	for range 3 {
		before := modified("a.py")
		must(0, store.Restore(dir, have, want, nil))
		if after := modified("a.py"); after.Sub(before) < time.Second {
			t.Errorf("a.py went from %v to %v", before, after)
		}
		if modified("a.c").After(time.Now()) {
			t.Error("make would find a.c in the future")
		}
		have, want = want, have
	}
}

func TestMergeNeedsNothingOfTheProcessThatSaved(t *testing.T) {
	store, dir, old, now := twoStates(t, "a")
	onto := must(store.Save(old, dir, "", "old"))
	later := must(Open(store.dir, hostile(t), ""))
	id, _, err := later.Merge(onto, Diff(old, now), "merged")
	if err != nil || !Equal(must(later.Load(id)), now) {
		t.Errorf("got %q, %v", id, err)
	}
}
