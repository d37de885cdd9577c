package e2e

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"

	"github.com/furrow/furrow/internal/record/state"
)

// A console is furrow in the foreground of a real terminal, 80 columns by 24.
type console struct {
	*world
	keys, line *os.File // the person's side, and furrow's
	shell      *exec.Cmd
	modes      term.State   // before furrow started
	screen     *vt.Emulator // what the person sees
	raw        string
}

// console runs furrow under a shell that outlives it and, like dash, never mends the terminal.
func (w *world) console(env []string, args ...string) *console {
	w.t.Helper()
	keys, line, err := pty.Open()
	w.must(err)
	const script = `sh -c 'echo "pid $$."; exec "$@"' sh "$@"; echo "exit $?."; exec sleep 100`
	c := &console{world: w, keys: keys, line: line, shell: w.command("/bin/sh", append([]string{"-c", script, "sh", furrowBin}, args...)...)}
	_ = pty.Setsize(line, &pty.Winsize{Rows: 24, Cols: 80})
	c.screen, c.modes = vt.NewEmulator(80, 24), c.currentModes()
	c.shell.Env = slices.Concat(w.env, []string{"TERM=xterm-256color"}, env)
	c.shell.Stdin, c.shell.Stdout, c.shell.Stderr = line, line, line
	c.shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	w.must(c.shell.Start())
	w.t.Cleanup(func() {
		_ = syscall.Kill(-c.shell.Process.Pid, syscall.SIGKILL)
		_ = c.shell.Wait()
		_, _ = keys.Close(), line.Close()
	})
	return c
}

func (c *console) currentModes() term.State {
	modes, err := term.GetState(c.line.Fd())
	c.must(err)
	return *modes
}

// see reads on until the words are on the screen.
func (c *console) see(words string) {
	c.t.Helper()
	stuck := time.AfterFunc(patience, func() { _, _ = c.line.WriteString("\x00") })
	defer stuck.Stop()
	for buffer := make([]byte, 4096); !strings.Contains(c.screen.String(), words); {
		n, err := c.keys.Read(buffer)
		if c.raw += string(buffer[:n]); err != nil || strings.Contains(c.raw, "\x00") {
			c.t.Fatalf("never saw %q in:\n%s", words, c.screen.String())
		}
		_, _ = c.screen.Write(buffer[:n])
	}
}

func (c *console) press(keys string) { _, _ = c.keys.WriteString(keys) }

func (c *console) signal(signal syscall.Signal) {
	pid, _ := strconv.Atoi(regexp.MustCompile(`pid (\d+)\.`).FindStringSubmatch(c.raw)[1])
	c.must(syscall.Kill(pid, signal))
}

// wantSane checks that the terminal is as furrow found it.
func (c *console) wantSane() {
	c.t.Helper()
	c.eventually("the terminal has its modes back", func() bool { return c.currentModes() == c.modes })
	lasting := regexp.MustCompile(`\x1b\[(\?(1049|2004|100\d)h|>\d*(;\d+)?[um])`) // screens, pasting, the mouse, keyboard protocols
	if found := lasting.FindString(c.raw); found != "" || strings.LastIndex(c.raw, ansi.HideCursor) > strings.LastIndex(c.raw, ansi.ShowCursor) {
		c.t.Errorf("the cursor is hidden, or a mode was set: %q", found)
	}
}

func TestTerminalTakesAnswersAndApprovals(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`echo $FURROW_STEP > essay.md
case $FURROW_STEP in
1) printf 'thinking \033]0;owned\007\033[?1049h hard\n'; hold go; echo '{"question": "Which plough?", "options": ["ard", "mouldboard"]}' > .furrow/ask;;
2) echo '{"run": ["touch", "'$OUT'/approved"], "why": "to publish"}' > .furrow/ask;;
esac`, "")
	c := w.console(nil, "loop", "--max-steps", "3")
	c.see("| thinking hard")
	w.release("go")
	c.see("Type a number")
	c.press("2\r")
	c.see("approve, or deny")
	c.press("y\r")
	c.see("Nothing was sent")
	if w.exists("$OUT/approved") {
		t.Fatal("a single key approved the command")
	}
	c.press("approve\r")
	c.see("exit 0.")
	w.has(c.screen.String(), "step 3 kept", "Run ended (budget)")
	w.lacks(c.screen.String(), "Ctrl-C", "───") // the panel has gone
	w.has(w.read("$OUT/prompt.2"), "mouldboard")
	w.has(w.sh("ls $OUT"), "approved")
	if strings.Contains(c.raw, "\x1b]0;") || !strings.Contains(c.raw, "\x1b[32m") {
		t.Errorf("the agent's escape code got through, or there is no colour: %q", c.raw)
	}
	c.wantSane()
}

func TestTerminalIsSaneAfterAnyExit(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*console){
		"Ctrl-C twice": func(c *console) {
			c.press("q\x1a\x03") // neither q nor Ctrl-Z does anything to a run
			c.see("stopping once the step is over")
			c.press("\x03")
		},
		"TERM": func(c *console) { c.signal(syscall.SIGTERM) },
		"KILL": func(c *console) { c.signal(syscall.SIGKILL) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.task("echo at work; hold never", "")
			c := w.console([]string{"NO_COLOR=1"}, "loop")
			c.see("| at work")
			if c.currentModes() == c.modes {
				t.Fatal("the view never took the terminal")
			}
			end(c)
			c.see("exit ")
			c.wantSane()
			if colour := regexp.MustCompile(`\x1b\[[\d;]*[1-9][\d;]*m`).FindString(c.raw); colour != "" {
				t.Errorf("%q in spite of NO_COLOR", colour)
			}
		})
	}
}

func TestTerminalWatcherLeavesTheRunAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task("echo at work; hold go; echo 1 > essay.md", "")
	run := w.start("loop", "--max-steps", "1")
	w.held("go")
	for _, key := range []string{"q", "\x03"} {
		c := w.console(nil, "log", "-f")
		c.see("q leaves")
		c.press(key)
		c.see("exit 0.")
		c.wantSane()
	}
	c := w.console(nil, "log", "-f")
	c.see("q leaves")
	w.release("go")
	c.see("step 1 kept")
	c.see("exit 0.")
	run.exits(0)
}

func TestTerminalThatIsLostDoesNotStopTheRun(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*console){
		"closed": func(c *console) { _ = c.keys.Close() },
		"paused": func(c *console) { c.press("\x13") }, // Ctrl-S
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.task("echo at work; hold go; echo $FURROW_STEP > essay.md", "")
			c := w.console(nil, "loop", "--max-steps", "3")
			c.see("| at work")
			lose(c)
			w.release("go")
			w.reaches(state.Ended)
			w.verdicts("kept kept kept")
		})
	}
}
