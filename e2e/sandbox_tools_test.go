package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// withTool puts one of this machine's programs on a world's PATH, or skips the test.
func (w *world) withTool(name string) {
	w.t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		w.t.Skip(name + " is not installed")
	}
	w.must(os.MkdirAll(w.path("$ROOT/tools"), 0o755))
	w.must(os.Symlink(path, w.path("$ROOT/tools/"+name)))
	w.env = append(w.env, "PATH="+w.path("$ROOT/tools")+":"+basePath)
}

func TestSandboxAllowsAStashAndASandbox(t *testing.T) {
	asEachUser(t, func(w *world, ready func()) {
		w.write("tracked", "")
		w.repo()
		w.task(try+`touch new ignored.log
try stash 'git stash -u && test ! -e new -a -e ignored.log && git stash pop && test -e new'
try clean 'git clean -fd && test ! -e new'
try nest 'bwrap --unshare-user --unshare-pid --unshare-net --ro-bind / / --dev /dev --proc /proc true'`, "")
		w.write("$ROOT/home/.config/git/ignore", "*.log")
		ready()
		w.furrow(0, "loop", "--max-steps", "1")
		w.has(w.read("$OUT/tried.1"), "can stash", "can clean", "can nest")
	})
}

func TestSandboxAllowsRootsSSHSettings(t *testing.T) {
	asEachUser(t, func(w *world, ready func()) {
		w.withTool("ssh")
		w.task(`ssh -F ~/.ssh/config -G example >$OUT/settings 2>&1; true`, "")
		w.write("$ROOT/home/.ssh/config", "Include "+w.root+"/system/*.conf\n")
		ready()
		w.write("$ROOT/system/lent.conf", "ServerAliveInterval 61\n") // root's, if the test is
		w.furrow(0, "loop", "--max-steps", "1")
		w.has(w.read("$OUT/settings"), "serveraliveinterval 61")
	})
}

func TestCrowdedTaskStillHidesItsGenerations(t *testing.T) {
	t.Parallel()
	needsSandbox(t)
	w := newWorld(t)
	w.task(try+`touch made
try peek 'test -e ../generation_1/made -a $FURROW_GENERATION = 2'
try write 'touch ../new'`, "[generations]\nsteps_each = 1")
	w.write(".gitignore", "doc*\n")
	w.sh("seq -f doc%g 3100 | xargs touch")
	w.furrow(0, "run", "--max-steps", "2")
	w.verdicts("kept kept")
	w.has(w.read("$OUT/tried.2"), "cannot peek", "cannot write")
}

func TestStrictHasCachesOfItsOwn(t *testing.T) {
	t.Parallel()
	needsSandbox(t)
	w := newWorld(t)
	w.withTool("go")
	w.env = append(w.env, "GOPROXY=off", "GOSUMDB=off", "GOFLAGS=-mod=mod", "GOCACHE="+w.path("$ROOT/home/built"))
	// The person's cache has a module, and there is no network.
	cached := "$ROOT/home/go/pkg/mod/cache/download/example.com/m/@v/v1.0.0"
	w.write(cached+".info", `{"Version":"v1.0.0"}`)
	w.write(cached+".mod", "module example.com/m\n")
	w.write("$ROOT/m/go.mod", "module example.com/m\n")
	w.sh("cd ../m; git init -q; git add .; git commit -qm m; git archive --prefix example.com/m@v1.0.0/ -o " + w.path(cached) + ".zip HEAD")
	w.write("$ROOT/home/.cargo/config.toml", "# theirs\n")
	w.write("go.mod", "module task\nrequire example.com/m v1.0.0\n")
	w.task(try+`try go 'go mod download example.com/m 2>$OUT/err'
for name in GOCACHE PIP_CACHE_DIR npm_config_cache CARGO_HOME; do try $name "mkdir -p \$$name/new"; done
try settings 'grep theirs $CARGO_HOME/config.toml'
try home 'touch ~/go/pkg/mod/new || touch ~/.cargo/new'
echo $npm_config_cache >$OUT/npm`, "[sandbox]\nmode = 'strict'\nwritable = ['"+w.out+"', '~/.npm']")
	w.write("$ROOT/home/.npm/theirs", "")
	w.furrow(0, "loop", "--max-steps", "1")
	w.has(w.read("$OUT/tried.1")+w.read("$OUT/err"), "can go", "can GOCACHE", "can PIP_CACHE_DIR", "can npm_config_cache", "can CARGO_HOME", "can settings", "cannot home")
	if got := strings.TrimSpace(w.read("$OUT/npm")); got != filepath.Join(w.root, "home", ".npm") {
		t.Errorf("a cache that the person made writable was moved to %s", got)
	}
}

func TestDoctorNamesWhatTheSandboxCannotRun(t *testing.T) {
	t.Parallel()
	needsSandbox(t)
	w := newWorld(t)
	w.task("", "")
	w.write("$ROOT/snap/bin/node", "#!/bin/sh\n")
	w.env = append(w.env, "PATH="+basePath+":"+w.path("$ROOT/snap/bin"))
	w.has(w.furrow(0, "doctor"), "sudo and snaps cannot run in it (here: node)")
}
