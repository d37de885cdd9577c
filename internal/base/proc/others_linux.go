package proc

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// OpenForWriting lists the files below dir, relative to it, that some process has open for writing.
// It reads every descriptor on the machine; MayBeOpen is the cheap way to find that there is no need.
func OpenForWriting(dir string) (paths []string) {
	links, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	for _, link := range links {
		target, _ := os.Readlink(link)
		path, inside := strings.CutPrefix(target, dir+"/")
		if !inside {
			continue
		}
		// The link's own permissions tell how the file was opened.
		if info, err := os.Lstat(link); err == nil && info.Mode()&0o200 != 0 {
			paths = append(paths, path)
		}
	}
	return paths
}

// MayBeOpen returns false if it is sure that no process has a regular file open for writing. The
// kernel grants a read lease only then.
func MayBeOpen(path string) bool {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	_, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK) // a forked child may share the descriptor
	return err != nil
}

// CommandsIn lists the command lines of the processes whose directory is dir or lies below it.
func CommandsIn(dir string) (commands [][]string) {
	for _, p := range table() {
		entry := "/proc/" + strconv.Itoa(p.pid)
		if cwd, _ := os.Readlink(entry + "/cwd"); strings.HasPrefix(cwd+"/", dir+"/") {
			line, _ := os.ReadFile(entry + "/cmdline")
			commands = append(commands, strings.Split(string(line), "\x00"))
		}
	}
	return commands
}
