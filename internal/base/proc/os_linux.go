package proc

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

var openImage = sync.OnceValues(func() (*os.File, error) { return os.Open("/proc/self/exe") })

// shimImage names this executable by an inherited descriptor, which stays good inside a sandbox
// and after an upgrade has replaced the file.
func shimImage() (string, *os.File, error) {
	image, err := openImage()
	return fmt.Sprintf("/proc/self/fd/%d", imageFD), image, err
}

// adoptOrphans makes the shim the parent of every orphan below it, so no tag is needed to find them.
func adoptOrphans(env Env) (Env, string) {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	_ = os.WriteFile("/proc/self/comm", []byte("furrow-shim"), 0)
	return env, ""
}

// childAttributes gives the command its own group, so that its "kill 0" misses the shim.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

func table() []process {
	entries, _ := os.ReadDir("/proc")
	var all []process
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, ok := lookUp(pid); ok {
				all = append(all, p)
			}
		}
	}
	return all
}

func lookUp(pid int) (process, bool) {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The fields of proc_pid_stat(5) that follow the name, which may itself hold spaces.
	const state, parent, threads, started = 0, 1, 17, 19
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= started || string(fields[state]) == "Z" && string(fields[threads]) == "1" {
		return process{}, false
	}
	p := process{pid: pid, suspended: string(fields[state]) == "T"}
	p.parent, _ = strconv.Atoi(string(fields[parent]))
	p.started, _ = strconv.ParseInt(string(fields[started]), 10, 64)
	return p, true
}

func environment(pid int) []byte {
	env, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return env
}

// Peer returns the pid at the other end of a unix socket.
func Peer(fd uintptr) (int, error) {
	cred, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, err
	}
	return int(cred.Pid), nil
}
