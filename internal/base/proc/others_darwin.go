package proc

import (
	"context"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// OpenForWriting lists the files below dir, relative to it, that a process of this one's group has
// open for writing: furrow itself, and a tee beside it.
func OpenForWriting(dir string) (paths []string) {
	lsof := Cmd{Argv: []string{"/usr/sbin/lsof", "-w", "-Fan", "-g", strconv.Itoa(syscall.Getpgrp())}, Env: os.Environ()}
	out, _ := Runner(Direct).Output(context.Background(), lsof)
	writing := false
	for line := range strings.SplitSeq(string(out), "\n") {
		if strings.HasPrefix(line, "a") {
			writing = line == "aw" || line == "au"
		} else if path, inside := strings.CutPrefix(line, "n"+dir+"/"); inside && writing {
			paths = append(paths, path)
		}
	}
	return paths
}

// MayBeOpen goes by a file's name and by this process's output, since macOS has no cheap way to tell.
func MayBeOpen(path string) bool {
	info, _ := os.Lstat(path)
	out, _ := os.Stdout.Stat()
	errs, _ := os.Stderr.Stat()
	return os.SameFile(info, out) || os.SameFile(info, errs) || strings.HasSuffix(path, ".log") || strings.HasSuffix(path, ".out")
}

// CommandsIn finds nothing on macOS.
func CommandsIn(string) [][]string { return nil }
