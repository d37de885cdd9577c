package proc

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// TestMain has the test binary play the parts that a shell script cannot, or not everywhere.
func TestMain(m *testing.M) {
	switch part := os.Args[len(os.Args)-1]; part {
	case "setsid": // leaves the session, keeps stdout, and forgets its environment
		_, _ = syscall.Setsid()
		_ = syscall.Exec("/bin/sh", Shell("echo $$; : >escaped; exec sleep 600"), []string{"PATH=" + os.Getenv("PATH")})
	case "furrow":
		_, _ = Run(context.Background(), Cmd{Argv: Shell("sleep 600 & echo $!; wait"), Env: os.Environ(), Stdout: os.Stdout})
	default:
		os.Exit(m.Run())
	}
}

func script(t *testing.T, line string) Cmd {
	self, _ := os.Executable()
	c := Cmd{Argv: Shell(line), Dir: t.TempDir(), Env: Env{"PATH=" + os.Getenv("PATH"), "SELF=" + self}, Tag: rand.Text()}
	t.Cleanup(func() { Sweep(c.Tag) })
	return c
}

// begin runs a command that prints a pid first.
func begin(ctx context.Context, t *testing.T, c Cmd) (printed process, wait func() (Result, string)) {
	t.Helper()
	reader, writer := io.Pipe()
	c.Stdout = writer
	result, rest := make(chan Result, 1), make(chan []byte, 1)
	go func() {
		r, err := Run(ctx, c)
		_ = writer.CloseWithError(err)
		result <- r
	}()
	lines := bufio.NewReader(reader)
	printed = readPID(t, lines)
	go func() {
		data, _ := io.ReadAll(lines)
		rest <- data
	}()
	return printed, func() (Result, string) { return <-result, string(<-rest) }
}

func readPID(t *testing.T, from io.Reader) (p process) {
	t.Helper()
	if _, err := fmt.Fscanln(from, &p.pid); err != nil {
		t.Fatal(err)
	}
	if live, ok := lookUp(p.pid); ok {
		return live
	}
	return p
}

func (p process) alive() bool {
	now, ok := lookUp(p.pid)
	return ok && now.started == p.started
}

func TestExitStatus(t *testing.T) {
	t.Parallel()
	c := script(t, "")
	if err := os.WriteFile(filepath.Join(c.Dir, "plain"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, want := range []struct {
		argv []string
		exit int
	}{
		{[]string{"true"}, 0}, {Shell("exit 3"), 3}, {Shell("kill -9 $$"), 137}, {Shell("kill 0"), 143},
		{[]string{"no-such-program"}, 127}, {[]string{"./absent"}, 127}, {Shell("./absent"), 127}, {[]string{"./plain"}, 126}, {Shell("./plain"), 126},
	} {
		c.Argv = want.argv
		if got, err := Run(t.Context(), c); err != nil || got != (Result{Exit: want.exit}) {
			t.Errorf("%q: got %+v, %v", want.argv, got, err)
		}
	}
}

func TestRunnersPassInputAndOutput(t *testing.T) {
	t.Parallel()
	for _, run := range []Runner{Run, Direct} {
		c := script(t, `cat; echo "$HOME."; echo why >&2; exit 2`)
		c.Stdin = strings.NewReader("in ")
		out, err := run.Output(t.Context(), c)
		if failure := new(Failure); string(out) != "in .\n" || !errors.As(err, &failure) || failure.Exit != 2 || err.Error() != "why" {
			t.Errorf("got %q, %v", out, err)
		}
		c.Dir += "/gone"
		if _, err := run(t.Context(), c); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), c.Dir) {
			t.Errorf("in a missing directory: got %v", err)
		}
	}
}

func TestEscapedGrandchildNeitherBlocksNorSurvives(t *testing.T) {
	t.Parallel()
	escaped, wait := begin(t.Context(), t, script(t, `("$SELF" setsid &); until [ -e escaped ]; do sleep 0.01; done`))
	if result, _ := wait(); !result.OK() || escaped.alive() {
		t.Errorf("got %+v; it lives: %v", result, escaped.alive())
	}
}

func TestCancelAsksPolitelyAndThenKills(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]int{
		`trap 'echo bye; exit 7' INT; echo $$; while :; do sleep 0.05; done`: 7,
		`trap '' INT TERM; sleep 600 & echo $!; wait`:                        137,
	} {
		ctx, cancel := context.WithCancel(t.Context())
		c := script(t, line)
		c.Polite = syscall.SIGINT
		child, wait := begin(ctx, t, c)
		asked := time.Now()
		cancel()
		result, said := wait()
		if result != (Result{Exit: want, Ending: Cancelled}) || child.alive() || want == 7 && said != "bye\n" || want == 137 && time.Since(asked) < grace {
			t.Errorf("%s: got %+v and %q after %v", line, result, said, time.Since(asked))
		}
	}
}

func TestTimeOuts(t *testing.T) {
	t.Parallel()
	end := func(line string, idle, timeout time.Duration) Ending {
		c := script(t, line)
		c.IdleTimeout, c.Timeout = idle, timeout
		got, err := Run(t.Context(), c)
		if err != nil || got.OK() {
			t.Fatalf("%s: got %+v, %v", line, got, err)
		}
		return got.Ending
	}
	if got := end("sleep 600", 50*time.Millisecond, time.Minute); got != Stalled {
		t.Errorf("a silent command ended as %v", got)
	}
	// A busy machine can silence any command for a while, so one that stalls gets twice as long.
	for idle := 500 * time.Millisecond; end("while :; do echo . >&2; sleep 0.02; done", idle, 2*idle) != TimedOut; idle *= 2 {
		if idle > 10*time.Second {
			t.Fatal("output does not keep a command from stalling")
		}
	}
}

func TestKilledShimIsLostAndSweptUpAfter(t *testing.T) {
	t.Parallel()
	orphan, wait := begin(t.Context(), t, script(t, "sleep 600 & echo $!; wait"))
	shell, _ := lookUp(orphan.parent)
	shim, _ := lookUp(shell.parent)
	if shim.parent != os.Getpid() {
		t.Fatalf("%+v is not the shim", shim)
	}
	signalAll([]process{shim}, syscall.SIGKILL)
	if result, _ := wait(); result.Ending != Lost || orphan.alive() {
		t.Errorf("got %+v; it lives: %v", result, orphan.alive())
	}
}

func TestNothingOutlivesAKilledFurrow(t *testing.T) {
	t.Parallel()
	furrow := exec.Command(script(t, "").Env.Get("SELF"), "furrow")
	stdout, _ := furrow.StdoutPipe()
	if err := furrow.Start(); err != nil {
		t.Fatal(err)
	}
	grandchild := readPID(t, stdout)
	_ = furrow.Process.Kill()
	_, _ = io.Copy(io.Discard, stdout) // until the shim, its last holder, is gone
	if _ = furrow.Wait(); grandchild.alive() {
		t.Error("the grandchild lives")
	}
}

func TestSweepEndsOnlyWhatHasTheTag(t *testing.T) {
	t.Parallel()
	ours, other := script(t, ""), script(t, "")
	other.Tag = ours.Tag + "2"
	defer Sweep(other.Tag)
	start := func(c Cmd) (process, <-chan int) {
		reader, writer, _ := os.Pipe()
		defer reader.Close()
		defer writer.Close()
		c.Argv, c.Stdout = Shell("sleep 600 & echo $$; wait"), writer
		_, exit, err := Detach(c)
		if err != nil {
			t.Fatal(err)
		}
		return readPID(t, reader), exit
	}
	_, exit := start(ours)
	bystander, _ := start(other)
	Sweep("")
	Sweep(ours.Tag)
	if <-exit; !bystander.alive() || len(descendants(-1, ours.Tag)) > 0 {
		t.Errorf("the bystander lives: %v; left: %v", bystander.alive(), descendants(-1, ours.Tag))
	}
}

func TestWithinSeesThroughAClearedEnvironment(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	c := script(t, `("$SELF" setsid &); sleep 600`)
	escaped, wait := begin(ctx, t, c)
	defer wait()
	defer cancel()
	if !Within(escaped.pid, c.Tag) || Within(escaped.pid, "other") || Within(escaped.pid, "") || Within(os.Getpid(), c.Tag) {
		t.Error("want the escaped process, and it alone, within its tag")
	}
}

func TestEnv(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	_ = os.WriteFile("tool", nil, 0o700)
	_ = os.WriteFile("data", nil, 0o600)
	env := append(make(Env, 0, 9), "A=1", "AB=x", "A=2=3", "PATH=.:")
	with := env.With("PATH", ".:"+dir)
	if env.Get("A") != "2=3" || env.Get("PATH") != ".:" || len(with) != 4 {
		t.Errorf("got %q and %q", env, with)
	}
	_, relative := env.LookPath("tool")
	_, plain := with.LookPath("data")
	if path, _ := with.LookPath("tool"); path != dir+"/tool" || !errors.Is(relative, fs.ErrNotExist) || plain == nil {
		t.Errorf("got %s, %v, %v", path, relative, plain)
	}
}
