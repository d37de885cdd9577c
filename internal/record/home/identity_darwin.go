package home

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// identity leaves the device out, since its number can change at a reboot.
func identity(dir string) string {
	var stat unix.Stat_t
	if unix.Stat(dir, &stat) != nil {
		return dir
	}
	return fmt.Sprintf("%d@%d.%09d", stat.Ino, stat.Btim.Sec, stat.Btim.Nsec)
}
