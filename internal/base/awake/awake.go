// Package awake keeps the machine from going to sleep by itself while a run works.
package awake

import (
	"os"
	"sync"

	"github.com/furrow/furrow/internal/base/proc"
)

// inhibitors lists the ways to hold off sleep, best first; each holds for as long as the command
// that follows it runs. logind may refuse a sleep lock outside a desktop session, but grants an
// idle lock to anyone.
func inhibitors() [][]string {
	return [][]string{
		{"systemd-inhibit", "--what=idle:sleep", "--who=furrow", "--why=a run is at work"},
		{"systemd-inhibit", "--what=idle", "--who=furrow", "--why=a run is at work"},
		{"caffeinate", "-i"},
	}
}

// Hold keeps the machine awake until release is called or this process dies. It never waits, and
// does nothing on a machine that has no way to do so.
func Hold(env proc.Env) (release func()) {
	// The inhibitor runs cat on a pipe whose other end the kernel closes if furrow is killed.
	theirs, ours, err := os.Pipe()
	if err != nil {
		return func() {}
	}
	released := make(chan struct{})
	go func() {
		defer theirs.Close()
		for _, argv := range inhibitors() {
			if argv[0], err = env.LookPath(argv[0]); err != nil {
				continue
			}
			_, exit, err := proc.Detach(proc.Cmd{Argv: append(argv, "cat"), Dir: "/", Env: env, Stdin: theirs})
			if err != nil {
				continue
			}
			select {
			case <-exit:
			case <-released:
				return
			}
		}
	}()
	return sync.OnceFunc(func() {
		close(released)
		_ = ours.Close()
	})
}

// A Keeper holds the machine awake for as long as any of its holders wants that.
type Keeper struct {
	Env proc.Env

	mu      sync.Mutex
	holders map[int]bool
	release func()
}

// A Holder is one of those who share a Keeper.
type Holder struct {
	keeper *Keeper
	number int
}

// Holder returns the holder with this number.
func (k *Keeper) Holder(number int) Holder { return Holder{k, number} }

// Hold keeps the machine awake until Release.
func (h Holder) Hold() {
	k := h.keeper
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.release == nil {
		k.release, k.holders = Hold(k.Env), map[int]bool{}
	}
	k.holders[h.number] = true
}

// Release lets it sleep again, as far as this holder is concerned.
func (h Holder) Release() {
	k := h.keeper
	k.mu.Lock()
	defer k.mu.Unlock()
	if delete(k.holders, h.number); len(k.holders) == 0 && k.release != nil {
		k.release()
		k.release = nil
	}
}
