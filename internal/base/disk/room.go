package disk

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"sync"
	"syscall"
)

// Shortfall returns how many bytes the file system that holds path lacks for a step to start on it:
// 256 MiB, or a twentieth of its size if that is less.
func Shortfall(path string) int64 {
	var fs syscall.Statfs_t
	if syscall.Statfs(path, &fs) != nil {
		return 0
	}
	free, size := fs.Bavail*uint64(fs.Bsize), fs.Blocks*uint64(fs.Bsize)
	wanted := min(256<<20, size/20)
	return int64(wanted - min(free, wanted))
}

// Low reports whether the file system that holds path is short of bytes, or out of inodes.
func Low(path string) bool {
	var fs syscall.Statfs_t
	return Shortfall(path) > 0 || syscall.Statfs(path, &fs) == nil && fs.Blocks > 0 && fs.Files > 0 && fs.Ffree < 64
}

// NoRoom reports whether an error is that of a full disk or a used-up quota.
func NoRoom(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// Diagnose is for the failure of another program that was writing in dir, which comes only as words.
// It tries a write there, and if that finds no room, returns an error for which NoRoom holds. Call it
// before removing what the program has half written.
func Diagnose(dir string, failure error) error {
	if NoRoom(failure) {
		return failure
	}
	probe, err := os.CreateTemp(dir, "furrow-probe-")
	if err == nil {
		_, err = probe.Write(make([]byte, 256<<10))
		err = errors.Join(err, probe.Close(), os.Remove(probe.Name()))
	}
	if NoRoom(err) {
		return fmt.Errorf("%w (%w)", failure, syscall.ENOSPC)
	}
	return failure
}

var gitFoundNoRoom = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(fatal|error): .*(: No space left on device|: Dis[kc] quota exceeded|\. Out of diskspace)$`)
})

// DiagnoseGit believes a git, run with LC_ALL=C, that says it found no room. A probe alone would miss a
// disk that has room again by then.
func DiagnoseGit(failure error) error {
	if failure != nil && gitFoundNoRoom().MatchString(failure.Error()) {
		return fmt.Errorf("%w (%w)", failure, syscall.ENOSPC)
	}
	return failure
}

// ErrFull is the error for work that is not even begun, or not trusted, since the disk is almost full.
var ErrFull = errors.New("the disk is full: make room, and start furrow again")

// DiagnoseWrite is Diagnose for a program that was to write so many bytes, and may have freed some as it failed.
func DiagnoseWrite(dir string, size int64, failure error) error {
	var fs syscall.Statfs_t
	if syscall.Statfs(dir, &fs) == nil && fs.Blocks > 0 && fs.Bavail*uint64(fs.Bsize) < uint64(size) {
		return fmt.Errorf("%w (%w)", failure, syscall.ENOSPC)
	}
	return Diagnose(dir, failure)
}
