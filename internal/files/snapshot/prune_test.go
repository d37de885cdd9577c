package snapshot

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// takeOffBranch moves the branch back from its tip, id, which may get a ref of its own.
func takeOffBranch(store *Store, id string, ownRef bool) {
	parents := strings.Fields(string(must(store.run(nil, nil, "rev-parse", id+"^@"))))
	must(store.run(nil, nil, "update-ref", branch, fmt.Sprint(id, "^", len(parents))))
	if ownRef {
		must(store.run(nil, nil, "update-ref", "refs/workers/"+Short(id), id))
	}
}

// pruneUpTo is a Prune that is cut off after some writes, if it has that many.
func pruneUpTo(store *Store, want Wanted, writes int) {
	if writes > len(store.pruneWrites()) {
		must(store.Prune(want))
		return
	}
	plan := must(store.planPrune(want))
	for _, write := range store.pruneWrites()[:writes] {
		must(0, write(plan))
	}
}

// Each round saves more, and prunes at random. The first few stop after one write more each, as a kill would.
func TestPruningKeepsWhatIsWantedWhereverItIsCutOff(t *testing.T) {
	t.Parallel()
	r, dir, at := rand.New(rand.NewPCG(1, 2)), t.TempDir(), filepath.Join(t.TempDir(), "store")
	open := func() *Store { return must(Open(at, hostile(t), "")) }
	contents, gone, saves := map[string]string{}, map[string]string{}, 0
	for round := range 7 {
		store := open()
		for i := range 5 {
			saves++
			content, bases := fmt.Sprint("content ", saves), append(slices.Sorted(maps.Keys(contents)), "")
			must(0, os.WriteFile(filepath.Join(dir, "file"), []byte(content), 0o644))
			id := must(store.Save(must((&Scanner{Dir: dir}).Scan(Rules{})).Tree, dir, bases[r.IntN(len(bases))], "test"))
			if contents[id] = content; i == 4 { // only a ref of its own leads to it, or none
				takeOffBranch(store, id, round%2 == 0)
			}
		}
		want := Wanted{Also: func(string, time.Time) bool { return false }}
		for _, id := range slices.Sorted(maps.Keys(contents)) {
			if r.IntN(3) > 0 || contents[id] == fmt.Sprint("content ", saves) && round%2 == 1 {
				want.IDs = append(want.IDs, id)
			} else {
				gone[id] = contents[id]
				delete(contents, id)
			}
		}
		store = open()
		pruneUpTo(store, want, round+1)
		store.pack()
		must(store.run(nil, nil, "fsck", "--strict"))
		store = open()
		for id, content := range contents {
			if got := must(store.ReadFile(must(store.Load(id)), "file", 100)); string(got) != content {
				t.Fatalf("round %d: %s has %q, want %q", round, id, got, content)
			}
		}
	}
	store := open()
	objects := string(must(store.run(nil, nil, "cat-file", "--batch-all-objects", "--batch")))
	for id, content := range gone {
		if _, err := store.Load(id); !errors.Is(err, ErrFreed) || !errors.Is(store.Patch(id, store.tip, io.Discard), ErrFreed) || strings.Contains(objects, content+"\n") {
			t.Errorf("%s, with %q, is not freed: %v", id, content, err)
		}
	}
}

func TestPruningSparesWhatASaveIsAboutToUse(t *testing.T) {
	t.Parallel()
	dir, at := t.TempDir(), filepath.Join(t.TempDir(), "store")
	store := must(Open(at, hostile(t), ""))
	save := func(content string) string {
		must(0, os.WriteFile(filepath.Join(dir, "file"), []byte(content), 0o644))
		return must(store.Save(must((&Scanner{Dir: dir}).Scan(Rules{})).Tree, dir, "", "test"))
	}
	save("put")
	save("again")
	last := save("last")
	put := must(store.Put([]byte("put"), 0o644))
	if pruned := must(store.Prune(Wanted{IDs: []string{last}, Also: func(string, time.Time) bool { return false }})); pruned.Snapshots != 2 {
		t.Errorf("pruned %+v", pruned)
	}
	withPut := must(store.Save(Tree{}.Apply([]Change{{Path: "file", New: put}}), "", last, "test"))
	if store.Damaged([]string{withPut, save("again")}) {
		t.Error("the store is damaged")
	}
}
