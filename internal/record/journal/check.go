package journal

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/furrow/furrow/internal/base/proc"
)

// bbolt follows a garbled link round and round until the process dies, and writes over a page that
// is wrongly listed as free. Its Tx.Check finds both, but can die in the same ways, in a goroutine
// that cannot be guarded. So that runs in a child process.
const (
	checkRole  = "__check-journal"
	checkBegun = "checking\n" // printed once the file is open: a crash from then on is the file's doing

	checkTime   = time.Minute
	checkStack  = 4 << 20
	checkMemory = 128 << 20 // beyond the file's own size

	exitSound     = 0
	exitUnchecked = 1
	exitGarbled   = 2 // which is also how Go's runtime exits on a fault or a stack overflow
)

func init() {
	if len(os.Args) == 3 && os.Args[1] == checkRole {
		syscall.Exit(checkAsChild(os.Args[2]))
	}
}

// checkPages makes sure that the pages form a tree, none of which is listed as free.
func (f *file) checkPages() error {
	info, err := os.Stat(f.path)
	if err != nil {
		return err
	}
	err = f.guard(func() error {
		return f.db.View(func(tx *bolt.Tx) error {
			if info.Size() < tx.Size() {
				return f.damaged("it has been cut short")
			}
			return nil
		})
	})
	if err != nil || foundSound(f.path, info) {
		return err
	}
	began := time.Now()
	// Damage leads to a salvage, so a child that fails for a reason of its own must not pass for it.
	switch said, exit, err := proc.RunRole(checkRole, f.path); {
	case err != nil:
		return fmt.Errorf("check the journal: %w", err)
	case said == checkBegun && exit == exitGarbled:
		return f.damaged("its pages are garbled or cut off")
	case said != checkBegun || exit != exitSound:
		return fmt.Errorf("the check of the journal %s did not finish (exit %d, %q); try again", f.path, exit, strings.TrimPrefix(said, checkBegun))
	}
	noteSound(f.path, info, began)
	return nil
}

func checkAsChild(path string) int {
	db, err := bolt.Open(path, 0o600, &bolt.Options{ReadOnly: true, Timeout: checkTime}) // the parent is a reader too
	var tx *bolt.Tx
	if err == nil {
		tx, err = db.Begin(false)
	}
	if err != nil {
		fmt.Print(err)
		return exitUnchecked
	}
	fmt.Print(checkBegun)
	debug.SetMaxStack(checkStack)
	limit, done := checkMemory+uint64(tx.Size()), make(chan error)
	go func() { done <- checkTx(tx) }()

	// Not every system enforces a resource limit on memory, so it is watched.
	used := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	for late := time.After(checkTime); ; {
		select {
		case err := <-done:
			if err != nil {
				return exitGarbled
			}
			return exitSound
		case <-late:
			fmt.Print("it took over ", checkTime)
			return exitUnchecked
		case <-time.After(10 * time.Millisecond):
			if metrics.Read(used); used[0].Value.Uint64() > limit {
				return exitGarbled
			}
		}
	}
}

// checkTx is Tx.Check, and two things that it leaves out.
func checkTx(tx *bolt.Tx) error {
	if err := <-tx.Check(); err != nil {
		return err
	}
	free := 0
	for id := 2; id < int(tx.Size())/tx.DB().Info().PageSize; id++ { // after the two meta pages
		if page, err := tx.Page(id); err != nil {
			return err
		} else if page.Type == "free" {
			free++
		}
	}
	if free != tx.DB().Stats().FreePageN {
		return errors.New("a page that is listed as free is no data page")
	}
	return tx.ForEach(func(_ []byte, bucket *bolt.Bucket) error {
		bucket.Cursor().Last() // Check skips a bucket that is small enough to lie inside its parent's page
		return nil
	})
}
