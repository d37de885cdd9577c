package disk

import (
	"errors"
	"os"
	"syscall"
	"testing"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestReplaceTakesALinksPlaceAndLeavesNoLitter(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("target", []byte("old"), 0o600), os.Symlink("target", "file"), Replace("file", []byte("new"), 0o640), os.MkdirAll("dir/x", 0o700))
	failed := Replace("dir", nil, 0o600)
	info, _ := os.Lstat("file")
	target, _ := os.ReadFile("target")
	if entries, _ := os.ReadDir("."); failed == nil || info.Mode() != 0o640 || info.Size() != 3 || string(target) != "old" || len(entries) != 3 {
		t.Errorf("got %v, %v, %q, %v", failed, info.Mode(), target, entries)
	}
}

func TestReadIsBoundedAndNeverBlocks(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("file", []byte("abc"), 0o600), os.Symlink("file", "link"), syscall.Mkfifo("pipe", 0o600))
	if data, err := Read("link", 3); err != nil || string(data) != "abc" {
		t.Errorf("got %q, %v", data, err)
	}
	if data, err := Read("file", 2); !errors.Is(err, ErrTooLarge) || string(data) != "ab" {
		t.Errorf("got %q, %v", data, err)
	}
	for _, path := range []string{"link", "pipe", ".", "absent"} {
		if data, err := ReadNoLink(path, 9); err == nil {
			t.Errorf("%s: got %q", path, data)
		}
	}
}

func TestLockLastsUntilClose(t *testing.T) {
	t.Chdir(t.TempDir())
	first, err := Lock("lock", 0)
	must(t, err)
	if _, err := Lock("lock", 0); !errors.Is(err, ErrLocked) {
		t.Errorf("got %v", err)
	}
	must(t, first.Close())
	second, err := Lock("lock", 0)
	must(t, err, second.Close())
}

func TestRemoveAllGetsThroughReadOnlyDirectories(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.MkdirAll("a/b/c", 0o700), os.Chmod("a/b", 0), os.Chmod("a", 0o500), RemoveAll("a"))
	if Exists("a") {
		t.Error("it is still there")
	}
}

func TestPaths(t *testing.T) {
	dir := RealPath(t.TempDir())
	t.Chdir(dir)
	must(t, os.Mkdir("real", 0o700), os.Symlink("real", "link"), os.Symlink("absent", "real/taken"))
	if got := RealPath(dir + "/link/not/yet"); got != dir+"/real/not/yet" {
		t.Errorf("got %s", got)
	}
	if got, err := MoveAside("link", "real/taken"); err != nil || got != "real/taken.2" {
		t.Errorf("got %s, %v", got, err)
	}
	for path, want := range map[string]bool{"/a": true, "/a/..b": true, "/ab": false, "/a/../b": false, "/": false} {
		if _, got := Inside("/a", path); got != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
}

func TestGitIsBelievedThoughThereIsRoomAgain(t *testing.T) {
	for said, want := range map[string]bool{
		"fatal: sha1 file 'objects/pack/tmp_pack_1' write error. Out of diskspace\nfast-import: dumping crash report to crash_1": true,
		"error: unable to create temporary file: No space left on device\nfatal: adding files failed":                            true,
		"fatal: unable to write loose object file: Disk quota exceeded":                                                          true,
		"fatal: pathspec 'x: No space left on device' did not match any files":                                                   false,
		"fatal: bad object HEAD": false,
	} {
		if got := NoRoom(Diagnose(t.TempDir(), DiagnoseGit(errors.New(said)))); got != want {
			t.Errorf("%q: no room is %v", said, got)
		}
	}
}
