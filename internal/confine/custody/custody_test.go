package custody

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
)

func sh(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%s: %v %s", script, err, out)
	}
}

func TestCheck(t *testing.T) {
	const goalIsBack, configIsBack = "grep -qx goal ask/GOAL.md", "grep -qx config furrow.toml; test ! -L furrow.toml"
	for _, c := range []struct {
		agent, then, says string
		saved             string // what the file that the notice names holds
		guarded           bool
	}{
		{agent: "touch furrow.toml", then: configIsBack},
		{agent: "echo mine >furrow.toml", then: "grep -qx mine furrow.toml", guarded: true},
		{"echo mine >furrow.toml", configIsBack, "has been put back", "mine\n", false},
		{"rm furrow.toml", configIsBack, "was deleted", "", false},
		{"echo mine >x; ln -sf x furrow.toml", configIsBack + "; grep -qx mine x", "has been put back", "mine\n", false},
		{"rm furrow.toml; mkfifo furrow.toml", configIsBack, "was replaced", "", false},
		{"rm furrow.toml; mkdir furrow.toml; : >furrow.toml/a", configIsBack + "; test -e .furrow/aside/furrow.toml/a", "was replaced", "", false},
		{"echo A=1 >anima.env", "test ! -e anima.env", "has been put back", "A=1\n", false},
		{"echo easier >ask/GOAL.md", "grep -qx easier ask/GOAL.md", "look at it", "goal\n", false},
		{": >ask/GOAL.md", goalIsBack, "has been put back", "", false},
		{"rm -r ask", goalIsBack, "was deleted", "", false},
	} {
		task := home.Task{ID: "id", Dir: t.TempDir(), Home: home.Home(t.TempDir())}
		sh(t, task.Dir, "mkdir ask; echo goal >ask/GOAL.md; echo config >furrow.toml; chmod 600 furrow.toml")
		files, err := Save(task, []string{"furrow.toml", "anima.env", "ask/GOAL.md"}, func(string) bool { return c.guarded })
		if err != nil {
			t.Fatal(err)
		}
		sh(t, task.Dir, c.agent)
		notices, err := Check(task, files)
		if err != nil || len(notices) != min(len(c.says), 1) || !strings.Contains(fmt.Sprint(notices), c.says) {
			t.Errorf("%s: got %v, %v", c.agent, notices, err)
			continue
		}
		sh(t, task.Dir, c.then)
		if info, err := os.Stat(filepath.Join(task.Dir, "furrow.toml")); err != nil || info.Mode() != 0o600 {
			t.Errorf("%s: furrow.toml is no longer private (%v)", c.agent, err)
		}
		if c.saved != "" {
			notice := notices[0].(event.Notice).Text
			if data, _ := os.ReadFile(notice[strings.LastIndex(notice, ": ")+2:]); string(data) != c.saved {
				t.Errorf("%s: %q names a file that holds %q", c.agent, notice, data)
			}
		}
	}
}
