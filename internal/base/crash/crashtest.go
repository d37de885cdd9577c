//go:build crashtest

package crash

import (
	"os"
	"strconv"
	"sync/atomic"
	"syscall"
)

var passed atomic.Int64

// Point kills the process at the moment numbered by FURROW_CRASH_AT.
func Point() {
	if strconv.FormatInt(passed.Add(1), 10) == os.Getenv("FURROW_CRASH_AT") {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
}
