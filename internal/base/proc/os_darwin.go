package proc

import (
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

func shimImage() (string, *os.File, error) {
	path, err := os.Executable()
	return path, nil, err
}

// adoptOrphans stands in for the subreaper that macOS lacks: orphans go to launchd, and the shim
// finds them in the process table by a tag in their environment.
func adoptOrphans(env Env) (Env, string) {
	tag := "SHIM" + strconv.Itoa(os.Getpid())
	return env.With(tagName(tag), "1"), tag
}

// childAttributes gives the command its own group, so that its "kill 0" misses the shim.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func table() []process {
	rows, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var all []process
	for i := range rows {
		if p, ok := fromRow(&rows[i]); ok {
			all = append(all, p)
		}
	}
	return all
}

func lookUp(pid int) (process, bool) {
	row, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return process{}, false
	}
	return fromRow(row)
}

func fromRow(row *unix.KinfoProc) (process, bool) {
	const stopped, zombie = 4, 5 // SSTOP and SZOMB in sys/proc.h
	p := process{pid: int(row.Proc.P_pid), parent: int(row.Eproc.Ppid), started: row.Proc.P_starttime.Nano(), suspended: row.Proc.P_stat == stopped}
	return p, row.Proc.P_stat != zombie
}

func environment(pid int) []byte {
	argsAndEnv, _ := unix.SysctlRaw("kern.procargs2", pid)
	return argsAndEnv
}

// Peer returns the pid at the other end of a unix socket.
func Peer(fd uintptr) (int, error) {
	return unix.GetsockoptInt(int(fd), unix.SOL_LOCAL, unix.LOCAL_PEERPID)
}
