package home

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// identity leaves the device out, since its number can change at a reboot. Without a birth time an
// inode number says too little, so the path stands in and the marker has to follow a move.
func identity(dir string) string {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, dir, 0, unix.STATX_INO|unix.STATX_BTIME, &stat) != nil || stat.Mask&unix.STATX_BTIME == 0 || stat.Btime.Sec == 0 {
		return dir
	}
	return fmt.Sprintf("%d@%d.%09d", stat.Ino, stat.Btime.Sec, stat.Btime.Nsec)
}
