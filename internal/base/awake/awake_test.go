package awake

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/base/proc"
)

// The stand-in refuses a sleep lock, as logind may, and keeps a pipe open while it holds the other.
const inhibitor = `#!/bin/sh
[ "$1" = --what=idle ] || exit 1
exec 3>"$HELD"
echo "$1" >&3
shift 3
exec "$@"
`

func TestMain(m *testing.M) {
	if os.Getenv("HELD") != "" {
		Hold(os.Environ())
		time.Sleep(time.Minute)
		return
	}
	m.Run()
}

func TestHoldEnds(t *testing.T) {
	for name, hold := range map[string]func(proc.Env) (end func()){
		"on release": Hold,
		"when the holder is killed": func(env proc.Env) func() {
			self, _ := os.Executable()
			holder := exec.Command(self)
			holder.Env = env
			if err := holder.Start(); err != nil {
				t.Fatal(err)
			}
			return func() { _ = holder.Process.Kill(); _ = holder.Wait() }
		},
	} {
		dir := t.TempDir()
		held := filepath.Join(dir, "held")
		cat, _ := exec.LookPath("cat")
		_ = os.Symlink(cat, filepath.Join(dir, "cat"))
		_ = os.WriteFile(filepath.Join(dir, "systemd-inhibit"), []byte(inhibitor), 0o700)
		_ = syscall.Mkfifo(held, 0o600)

		end := hold(proc.Env{"PATH=" + dir, "HELD=" + held})
		pipe, err := os.Open(held)
		if err != nil {
			t.Fatal(err)
		}
		if line, _ := bufio.NewReader(pipe).ReadString('\n'); strings.TrimSpace(line) != "--what=idle" {
			t.Errorf("%s: it holds %q", name, line)
		}
		end()
		_ = pipe.SetReadDeadline(time.Now().Add(20 * time.Second))
		if _, err := io.ReadAll(pipe); err != nil {
			t.Errorf("%s: the inhibitor is still there: %v", name, err)
		}
		pipe.Close()
	}
}
