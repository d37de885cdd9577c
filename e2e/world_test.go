package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/record/view"
)

// patience bounds every wait. It is reached only when a test fails.
const patience = 90 * time.Second

// A world is one test's machine: a task, a home, a state directory, and $OUT, a directory outside
// the task where scripted agents leave word for the test.
type world struct {
	t                     testing.TB
	root, dir, out, state string
	env                   []string
	user                  *syscall.Credential // to run furrow as, if not the test's own
}

func newWorld(t testing.TB) *world {
	t.Helper()
	root, err := os.MkdirTemp("", "furrow-")
	if err != nil {
		t.Fatal(err)
	}
	root = disk.RealPath(root)
	t.Cleanup(func() { _ = disk.RemoveAll(root) })
	w := &world{t: t, root: root, dir: filepath.Join(root, "task"), out: filepath.Join(root, "out"), state: filepath.Join(root, "state")}
	for _, dir := range []string{w.dir, w.out, filepath.Join(root, "home")} {
		w.must(os.Mkdir(dir, 0o755))
	}
	w.env = append(gitIdentity(), "PATH="+basePath, "HOME="+filepath.Join(root, "home"), "FURROW_HOME="+w.state, "OUT="+w.out, "TZ=UTC", "LANG=C.UTF-8")
	return w
}

func gitIdentity() []string {
	return []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@localhost", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@localhost"}
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// path resolves a name against the task directory; $OUT and the like are expanded.
func (w *world) path(name string) string {
	if name = strings.NewReplacer("$OUT", w.out, "$ROOT", w.root).Replace(name); filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.dir, name)
}

// write makes a file, executable if it starts with #!.
func (w *world) write(name, content string) {
	w.t.Helper()
	mode := os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	w.must(os.MkdirAll(filepath.Dir(w.path(name)), 0o755))
	// A file that a forked child still has open for writing cannot be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	w.must(os.WriteFile(w.path(name), []byte(content), mode))
}

// read returns a file's content, or "" if there is no such file.
func (w *world) read(name string) string {
	data, _ := os.ReadFile(w.path(name))
	return string(data)
}

func (w *world) exists(name string) bool { return disk.Exists(w.path(name)) }

// task writes a goal, and settings whose harness is a shell script. The script finds its prompt in
// $OUT/prompt.STEP, and can call "hold NAME" to say $OUT/NAME and wait until the test calls release.
// settings continues the [harness] table.
func (w *world) task(script, settings string) {
	w.t.Helper()
	w.write("$ROOT/agent.sh", `cat >"$OUT/prompt.$FURROW_STEP"
hold() { : >"$OUT/$1"; until [ -e "$OUT/$1.go" ]; do sleep 0.02; done; }
`+script+"\n")
	w.write("GOAL.md", "Work on the test's goal.\n")
	w.write("furrow.toml", "[harness]\ncommand = 'sh \""+w.root+"/agent.sh\"'\n"+settings+"\n")
}

// held waits until the agent has called hold; release lets it go on.
func (w *world) held(name string) {
	w.t.Helper()
	w.eventually("the agent holds at "+name, func() bool { return w.exists("$OUT/" + name) })
}

func (w *world) release(name string) { w.write("$OUT/"+name+".go", "") }

func (w *world) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = w.dir, w.env, &syscall.SysProcAttr{Credential: w.user}
	if !disk.Exists(w.dir) {
		cmd.Dir = w.root
	}
	return cmd
}

// sh runs a shell script in the task directory, and returns its output, trimmed.
func (w *world) sh(script string) string {
	w.t.Helper()
	out, err := w.command("/bin/sh", "-ec", script).CombinedOutput()
	if err != nil {
		w.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// repo makes the task a repository, with everything in it committed on main.
func (w *world) repo() {
	w.sh("git init -q -b main && git add -A && git commit -q --allow-empty -m start")
}

// A process is a furrow that was started by the test.
type process struct {
	w              *world
	cmd            *exec.Cmd
	stdout, stderr lockedBuffer
	done           chan struct{}
}

type lockedBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}

// start starts furrow, and kills it when the test ends if it is still there.
func (w *world) start(args ...string) *process {
	w.t.Helper()
	p := &process{w: w, cmd: w.command(furrowBin, args...)}
	p.launch()
	return p
}

func (p *process) launch() {
	w, args := p.w, p.cmd.Args[1:]
	w.t.Helper()
	p.done = make(chan struct{})
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = &p.stdout, &p.stderr, time.Second
	w.must(p.cmd.Start())
	go func() {
		_ = p.cmd.Wait()
		close(p.done)
	}()
	w.t.Cleanup(func() {
		p.kill()
		if w.t.Failed() && (args[0] == "run" || args[0] == "loop") {
			w.t.Logf("furrow %s:\n%s", strings.Join(args, " "), p.output())
		}
	})
}

func (p *process) output() string { return p.stdout.String() + p.stderr.String() }

func (p *process) signal(sig os.Signal) {
	if err := p.cmd.Process.Signal(sig); err != nil && !errors.Is(err, os.ErrProcessDone) {
		p.w.t.Error(err)
	}
}

// kill is kill -9.
func (p *process) kill() {
	p.signal(os.Kill)
	<-p.done
}

// wait returns the exit code. A long run on a slow disk gets more time as long as it has more to say.
func (p *process) wait() int {
	p.w.t.Helper()
	for range 4 {
		said := len(p.output())
		select {
		case <-p.done:
			return p.cmd.ProcessState.ExitCode()
		case <-time.After(patience):
		}
		if len(p.output()) == said {
			break
		}
	}
	p.w.t.Fatalf("%v did not end:\n%s", p.cmd.Args, p.output())
	return -1
}

// exits waits for an exit code, and returns the output.
func (p *process) exits(want int) string {
	p.w.t.Helper()
	if got := p.wait(); got != want {
		p.w.t.Fatalf("%v exited %d, want %d:\n%s", p.cmd.Args[1:], got, want, p.output())
	}
	return p.output()
}

// furrow runs a command to its end, checks its exit code, and returns its output.
func (w *world) furrow(exit int, args ...string) string {
	w.t.Helper()
	return w.start(args...).exits(exit)
}

// status is empty until the task is known.
func (w *world) status() (status view.Status) {
	w.t.Helper()
	if p := w.start("status", "--json"); p.wait() == 0 {
		w.must(json.Unmarshal([]byte(p.stdout.String()), &status))
	}
	return status
}

// reaches waits for a state, and returns the status that showed it.
func (w *world) reaches(phase state.Phase) (status view.Status) {
	w.t.Helper()
	w.eventually("the state is "+string(phase), func() bool {
		status = w.status()
		return status.State == phase
	})
	return status
}

func (w *world) launches() (launches []view.Launch) {
	w.t.Helper()
	for line := range strings.Lines(w.furrow(0, "log", "--json")) {
		var launch view.Launch
		w.must(json.Unmarshal([]byte(line), &launch))
		launches = append(launches, launch)
	}
	return launches
}

// verdicts checks each launch's verdict or, for one that was no step, its outcome.
func (w *world) verdicts(want string) {
	w.t.Helper()
	if got := story(w.launches()); got != want {
		w.t.Fatalf("the launches were %q, want %q", got, want)
	}
}

func story(launches []view.Launch) string {
	var words []string
	for _, launch := range launches {
		switch {
		case launch.Review:
			words = append(words, "review")
		case launch.Judge:
			words = append(words, "judge")
		case launch.Verdict != "":
			words = append(words, string(launch.Verdict))
		default:
			words = append(words, string(launch.Outcome))
		}
	}
	return strings.Join(words, " ")
}

// eventually waits for something that another process brings about.
func (w *world) eventually(what string, happened func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(15 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("it never came about that %s", what)
		}
	}
}

// inTime tells a story whose agent must get somewhere before a limit in real time. The story reports
// whether it did. If not, the machine was too busy for it to prove anything, and it gets twice as long.
func inTime(t testing.TB, limit time.Duration, story func(limit time.Duration) (gotThere bool)) {
	t.Helper()
	for ; !story(limit); limit *= 2 {
		if limit > patience/3 {
			t.Fatalf("the agent did not get there even in %s", limit)
		}
	}
}

// has checks that text holds each of the parts.
func (w *world) has(text string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.t.Fatalf("want %q in:\n%s", part, text)
		}
	}
}

// lacks checks that text holds none of the parts.
func (w *world) lacks(text string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			w.t.Fatalf("did not want %q in:\n%s", part, text)
		}
	}
}

var sandboxWorks = sync.OnceValue(func() bool {
	return exec.Command("bwrap", "--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "true").Run() == nil
})

// needsSandbox skips a test where bubblewrap cannot run, except in CI, which installs it.
func needsSandbox(t testing.TB) {
	t.Helper()
	if !sandboxWorks() && os.Getenv("CI") != "" {
		t.Fatal("bubblewrap does not work here")
	}
	if !sandboxWorks() {
		t.Skip("bubblewrap does not work here")
	}
}

// onSmallDisk moves the task, which must be empty, and the state to a file system of their own, on which
// ../filler can take the room. It reports whether the test may mount one.
func (w *world) onSmallDisk(size string) bool {
	small := w.path("$ROOT/small")
	w.must(os.Mkdir(small, 0o755))
	if w.command("/bin/sh", "-c", `mount -t tmpfs -o size="$1",mode=755 tmpfs "$0"`, small, size).Run() != nil {
		return false
	}
	unmount := w.command("/bin/sh", "-c", `cd /; umount -l "$0"`, small)
	w.t.Cleanup(func() { w.must(unmount.Run()) })
	w.dir, w.state = small+"/task", small+"/state"
	w.env = append(w.env, "FURROW_HOME="+w.state)
	w.must(os.Mkdir(w.dir, 0o755))
	return true
}
