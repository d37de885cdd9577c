package snapshot

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/furrow/furrow/internal/base/disk"
)

func furrowsOwn(dir, name string) bool { return dir == "" && name == ".furrow" }

// twoStores returns a pilot's store and a worker's, which both have the tree of an empty directory.
func twoStores(t *testing.T) (pilot, worker *Store, empty string) {
	pilot, worker = must(Open(t.TempDir(), hostile(t), "")), must(Open(t.TempDir(), hostile(t), ""))
	dir := t.TempDir()
	for _, s := range []*Store{pilot, worker} {
		empty = must(s.TreeOf(must(s.Save(must((&Scanner{Dir: dir}).Scan(Rules{})).Tree, dir, "", "test"))))
	}
	return pilot, worker, empty
}

func packOf(s *Store, from, to string) *bytes.Buffer {
	var pack bytes.Buffer
	must(0, s.PackTrees([]string{to}, []string{from}, &pack))
	return &pack
}

func TestWhatAWorkerMakesArrivesExactlyLessItsStrays(t *testing.T) {
	t.Parallel()
	pilot, worker, from := twoStores(t)
	r, dir := rand.New(rand.NewPCG(19, 0)), disk.RealPath(t.TempDir())
	t.Cleanup(func() { _ = disk.RemoveAll(dir) })
	fill(dir, "git~1")
	for round := range 8 {
		for range 15 {
			mutate(r, dir)
		}
		before, made := must(worker.Load(from)), must((&Scanner{Dir: dir}).Scan(Rules{Ignores: Ignores{}})).Tree
		must(worker.Save(made, dir, "", "test"))
		sent := made.Graft(before, must(worker.Strays(before, made))...)
		must(0, worker.Restore(dir, made, sent, nil))
		to := must(worker.TreeOf(must(worker.Save(sent, dir, "", "test"))))
		must(pilot.Accept(packOf(worker, from, to), from, to, furrowsOwn))
		out := filepath.Join(disk.RealPath(t.TempDir()), "out")
		t.Cleanup(func() { _ = disk.RemoveAll(out) })
		must(0, pilot.Export(to, out))
		if got, want := describe(out), describe(dir); !maps.Equal(got, want) {
			t.Fatalf("round %d:\n got %q\nwant %q", round, got, want)
		}
		from = to
	}
}

func TestAPackThatLeadsOutIsRefusedAndLeavesNothing(t *testing.T) {
	t.Parallel()
	pilot, worker, empty := twoStores(t)
	entry := func(mode, path, content string) string {
		return fmt.Sprintf("M %s inline %s\ndata %d\n%s\n", mode, path, len(content), content)
	}
	packs := pilot.packFiles()
	for i, c := range []struct{ files, why string }{
		{entry("100644", "%../x", "x"), "leads out"},
		{entry("100644", modesName, "20000000755 ../x\x00"), "leads out"},
		{entry("120000", "link", "/etc"), "leads out"},
		{entry("120000", "a/link", "../../x"), "leads out"},
		{entry("120000", "here", ".") + entry("120000", "link", "here/../x"), "leads out"},
		{entry("120000", "link", ".git/hooks"), "leads out"},
		{entry("100644", "sub/%.git/config", "x"), "leads out"},
		{entry("100644", "sub/.git/config", "x"), "leads out"},
		{entry("100644", ".furrow/ask", "x"), "not the generation's to write"},
		{entry("100644", "a", "x") + entry("100644", "%a", "y"), "twice"},
	} {
		id := must(worker.run(strings.NewReader(fmt.Sprintf("commit refs/heads/%d\nmark :1\ncommitter x <> 0 +0000\ndata 0\n%s\nget-mark :1\n", i, c.files)), nil, "fast-import", "--quiet"))
		to := must(worker.TreeOf(strings.TrimSpace(string(id))))
		if _, err := pilot.Accept(packOf(worker, empty, to), empty, to, furrowsOwn); err == nil || !strings.Contains(err.Error(), c.why) {
			t.Errorf("%q: %v", c.files, err)
		}
	}
	if _, err := pilot.Accept(strings.NewReader("PACK and no more"), empty, empty, furrowsOwn); err == nil {
		t.Error("a garbled pack is accepted")
	}
	if _, err := pilot.Accept(packOf(worker, empty, empty), empty, "--all", furrowsOwn); err == nil {
		t.Error("an option is taken for a tree")
	}
	if left := pilot.packFiles(); !slices.Equal(left, packs) {
		t.Errorf("the store had %q, and has %q", packs, left)
	}
}

func TestASetuidProgramStaysWhereItWasMade(t *testing.T) {
	t.Parallel()
	_, worker, empty := twoStores(t)
	dir := t.TempDir()
	fill(dir, "plain", "bin/tool")
	must(0, os.Chmod(filepath.Join(dir, "bin/tool"), 0o755|os.ModeSetuid))
	made := must((&Scanner{Dir: dir}).Scan(Rules{})).Tree
	if strays := must(worker.Strays(must(worker.Load(empty)), made)); !slices.Equal(strays, []string{"bin/tool"}) {
		t.Errorf("the strays are %q", strays)
	}
}
