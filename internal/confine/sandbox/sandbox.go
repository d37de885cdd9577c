// Package sandbox confines commands with bubblewrap. It limits what they can see and write in the
// file system, and which processes they can see; it leaves the network alone.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
)

// A Sandbox is a bubblewrap that is known to work here.
type Sandbox struct{ bwrap string }

// Find tries bubblewrap out. The error says why it cannot be used, and what would cure that.
func Find(ctx context.Context, env proc.Env) (*Sandbox, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("the sandbox needs bubblewrap, which exists only on Linux")
	}
	bwrap, err := env.LookPath("bwrap")
	if err != nil {
		return nil, errors.New("bubblewrap is not installed (on Debian and Ubuntu: sudo apt install bubblewrap)")
	}
	s := &Sandbox{bwrap}
	probe := proc.Cmd{Argv: proc.Shell(":"), Env: env, Wrap: s.Wrap(Plan{}, "/"), Timeout: 20 * time.Second}
	if _, err := proc.Runner(proc.Run).Output(ctx, probe); err != nil {
		return nil, fmt.Errorf("bubblewrap cannot run here (%s); %s", text.Line(err.Error(), 200), cure(bwrap))
	}
	return s, nil
}

func cure(bwrap string) string {
	if setting, _ := os.ReadFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns"); strings.TrimSpace(string(setting)) == "1" {
		return "AppArmor forbids it user namespaces, as on Ubuntu 24.04. To allow them for bubblewrap alone: " +
			"echo 'abi <abi/4.0>, profile bwrap " + disk.RealPath(bwrap) + " flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/bwrap && sudo systemctl reload apparmor"
	}
	return "it needs user namespaces, which containers and hardened kernels often forbid"
}

// Access is what a command may do with a path and everything below it.
type Access int

// From the most to the least.
const (
	Writable Access = iota
	ReadOnly
	Hidden
)

// A Plan says what a command may touch. The deepest rule for a path holds and, between rules for
// the same path, the last.
type Plan struct {
	Strict bool // whatever no rule names is read-only
	rules  []rule
}

type rule struct {
	path   string
	access Access
	link   string // for a link that has to be made again inside a hidden directory
	from   string // for a path that another stands in for
}

// Show has a command see some stand-ins, read-only, unless their place is hidden.
func (p *Plan) Show(standIns []StandIn) {
	for _, s := range standIns {
		hides := func(r rule) bool { _, inside := disk.Inside(r.path, s.Path); return inside && r.access == Hidden }
		if !slices.ContainsFunc(p.rules, hides) {
			p.rules = append(p.rules, rule{path: s.Path, access: ReadOnly, from: s.Copy})
		}
	}
}

// Set adds a rule for each path that exists. A link stands for what it leads to.
func (p *Plan) Set(access Access, paths ...string) {
	for _, path := range paths {
		if resolved, err := filepath.EvalSymlinks(path); err == nil && path != "" {
			p.rules = append(p.rules, rule{path: resolved, access: access})
		}
	}
}

// Swap has a command see and write another directory in the place of one.
func (p *Plan) Swap(path, other string) {
	p.rules = append(p.rules, rule{path: path, access: Writable, from: other})
}

// Conceal makes a directory read-only, and leaves out the entries that match, names and all. That takes a
// mount for each other entry; in a crowded directory the matches are therefore only shown empty.
func (p *Plan) Conceal(dir string, conceal func(name string) bool) { p.conceal(dir, conceal, 200) }

// ConcealGrowing is Conceal for a directory that gains matches while the command runs. Only a mount for each
// other entry hides those, so it goes further before it gives that up; bubblewrap fails at 3,000.
func (p *Plan) ConcealGrowing(dir string, conceal func(name string) bool) {
	p.conceal(dir, conceal, 1000)
}

func (p *Plan) conceal(dir string, conceal func(name string) bool, crowded int) {
	entries, _ := os.ReadDir(dir)
	matches := slices.DeleteFunc(slices.Clone(entries), func(e os.DirEntry) bool { return !conceal(e.Name()) })
	if len(entries)-len(matches) > max(crowded, len(matches)) {
		p.Set(ReadOnly, dir)
		for _, entry := range matches {
			p.Set(Hidden, filepath.Join(dir, entry.Name()))
		}
		return
	}
	p.Set(Hidden, dir)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); !conceal(entry.Name()) {
			target, _ := os.Readlink(path)
			p.rules = append(p.rules, rule{path: path, access: ReadOnly, link: target})
		}
	}
}

// Wrap returns the command line that, put before a command, runs it in dir under the plan. A nil
// Sandbox confines nothing.
func (s *Sandbox) Wrap(p Plan, dir string) []string {
	if s == nil {
		return nil
	}
	rules := p.ordered()
	// Its own process table matters: /proc/PID/root of any process outside would lead round every
	// mount. The shim is that table's first process, so nothing in it outlives the shim.
	args := []string{s.bwrap, "--unshare-pid", "--as-pid-1"}
	if p.Strict {
		args = append(args, "--ro-bind", "/", "/", "--dev-bind", "/dev", "/dev")
	} else {
		args = append(args, "--dev-bind", "/", "/")
	}
	args = append(args, pins(rules, p.Strict)...)
	if os.Geteuid() == 0 {
		// For root, bubblewrap covers parts of /proc, and Linux lets a sandbox inside mount its own only
		// if a whole one exists. This one is buried at once, out of all reach.
		args = append(args, "--tmpfs", "/proc", "--bind", "/proc", "/proc/whole")
	}
	args = append(args, "--proc", "/proc")
	var seal []string
	for _, r := range rules {
		switch info, err := os.Stat(r.path); {
		case r.link != "":
			args = append(args, "--symlink", r.link, r.path)
		case err != nil:
		case r.access == Writable:
			args = append(args, "--bind", cmp.Or(r.from, r.path), r.path)
		case r.access == ReadOnly:
			args = append(args, "--ro-bind", cmp.Or(r.from, r.path), r.path)
		case info.IsDir():
			args, seal = append(args, "--tmpfs", r.path), append(seal, "--remount-ro", r.path)
		default:
			args = append(args, "--ro-bind", os.DevNull, r.path)
		}
	}
	return slices.Concat(args, seal, capabilities(), []string{"--chdir", dir, "--"})
}

// Identity changes when a file or directory that the plan names is replaced by another. A sandbox that is
// up does not follow that, and must be started again.
func (p Plan) Identity() string {
	var inodes []uint64
	for _, r := range p.rules {
		if info, err := os.Lstat(r.path); err == nil {
			inodes = append(inodes, info.Sys().(*syscall.Stat_t).Ino)
		}
	}
	return fmt.Sprint(inodes)
}

// ordered puts parents first, with one rule for each path.
func (p Plan) ordered() []rule {
	rules := slices.Clone(p.rules)
	slices.Reverse(rules)
	slices.SortStableFunc(rules, func(a, b rule) int { return cmp.Compare(a.path, b.path) })
	return slices.CompactFunc(rules, func(a, b rule) bool { return a.path == b.path })
}

// pins keeps a command from renaming a directory above a guarded path, which would leave the path
// unguarded at the next launch. Linux will not rename a mount point, even a buried one; so each
// such directory gets a mount, deepest first, and the real top directory is laid over them all.
// What is left in sight is one file system, in which other renames and links work as before.
func pins(rules []rule, strict bool) (args []string) {
	var dirs []string
	for _, r := range rules {
		for dir := filepath.Dir(r.path); r.access != Writable && r.from == "" && dir != "/"; dir = filepath.Dir(dir) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	for _, dir := range slices.Backward(slices.Compact(dirs)) {
		switch {
		case filepath.Dir(dir) != "/":
			args = append(args, "--tmpfs", dir)
		case strict && dir != "/dev":
			args = append(args, "--ro-bind", dir, dir)
		default:
			args = append(args, "--dev-bind", dir, dir)
		}
	}
	return args
}

// capabilities leaves root what installing packages and starting a sandbox of its own (SETFCAP) take, and
// nothing that could undo a mount.
func capabilities() []string {
	if os.Geteuid() != 0 {
		return nil
	}
	args := []string{"--cap-drop", "ALL"}
	for _, name := range []string{"CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID", "SETFCAP", "NET_BIND_SERVICE"} {
		args = append(args, "--cap-add", "CAP_"+name)
	}
	return args
}
