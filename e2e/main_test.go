// Package e2e tests furrow as people use it: the real binary, real git and real processes, with
// shell scripts for agents. Stories that need no timing are in testdata/scripts.
package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

var (
	// furrowBin is the binary under test.
	furrowBin string
	// basePath has furrow and the system's tools, and no harness.
	basePath string
)

func TestMain(m *testing.M) { os.Exit(buildAndRun(m)) }

func buildAndRun(m *testing.M) int {
	dir, err := os.MkdirTemp("", "furrow-bin-")
	if err == nil {
		defer os.RemoveAll(dir)
		err = build(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return m.Run()
}

// tools are all that a test's PATH offers, so that no harness on this machine can be found.
var tools = []string{
	"awk", "basename", "bash", "bwrap", "cat", "chmod", "cmp", "cp", "cut", "date", "dd", "diff", "dirname", "env", "find", "git", "grep",
	"head", "id", "kill", "ln", "ls", "mkdir", "mkfifo", "mktemp", "mount", "mv", "od", "paste", "printf", "readlink", "rm", "rmdir", "sed",
	"seq", "setsid", "sh", "sleep", "sort", "stat", "stty", "tail", "tee", "test", "touch", "tr", "true", "false", "umount", "uname", "wc", "xargs",
}

func build(dir string) error {
	furrowBin, basePath = filepath.Join(dir, "furrow"), dir
	if err := compile(furrowBin, "CGO_ENABLED=0"); err != nil {
		return err
	}
	for _, tool := range tools {
		if path, err := exec.LookPath(tool); err == nil {
			if err := os.Symlink(path, filepath.Join(dir, tool)); err != nil {
				return err
			}
		}
	}
	return os.Chmod(dir, 0o755) // some tests run as another user
}

func compile(binary, cgo string, flags ...string) error {
	args := slices.Concat([]string{"build", "-o", binary}, flags, []string{"../cmd/furrow"})
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), cgo)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build furrow: %w\n%s", err, out)
	}
	return nil
}
