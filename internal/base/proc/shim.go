package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"
)

const (
	shimRole = "__shim"
	// The descriptors that the shim inherits.
	lifelineFD, imageFD = 3, 4
	// grace is how long a process has between the polite signal and KILL.
	grace = 2 * time.Second
)

// The shim takes over in init, so it works in any program that imports this package (tests and
// users of the Go API too), and starts before most libraries have initialised.
func init() {
	if len(os.Args) > 3 && os.Args[1] == shimRole {
		polite, _ := strconv.Atoi(os.Args[2])
		code := shim(syscall.Signal(polite), os.Args[3:])
		_, _ = syscall.Write(lifelineFD, []byte{0})
		syscall.Exit(code)
	}
}

func shim(polite syscall.Signal, argv []string) int {
	syscall.CloseOnExec(lifelineFD)
	syscall.CloseOnExec(imageFD)
	env, tag := adoptOrphans(os.Environ())
	asked := make(chan os.Signal, 1)
	signal.Notify(asked, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)

	child, err := spawn(argv, env)
	if err != nil {
		fmt.Fprintf(os.Stderr, "furrow: cannot run %s: %v\n", argv[0], err)
		if errors.Is(err, fs.ErrNotExist) {
			return 127
		}
		return 126
	}
	go func() {
		_, _ = os.NewFile(lifelineFD, "lifeline").Read(make([]byte, 1))
		asked <- syscall.SIGHUP
	}()
	exited, childless := reap(child)
	family := func() []process { return descendants(os.Getpid(), tag) }

	code, deadline := -1, time.Time{}
	select {
	case code = <-exited:
		deadline = time.Now().Add(grace)
	case <-asked:
		deadline = time.Now().Add(grace)
		signalAll(family(), polite)
		select {
		case code = <-exited:
		case <-time.After(grace):
		}
	}
	if tag != "" || !childless() {
		end(family, deadline)
	}
	if code < 0 {
		code = 128 + int(syscall.SIGKILL)
	}
	return code
}

func spawn(argv []string, env Env) (pid int, err error) {
	path, err := env.LookPath(argv[0])
	if err != nil {
		return 0, err
	}
	return syscall.ForkExec(path, argv, &syscall.ProcAttr{Env: env, Files: []uintptr{0, 1, 2}, Sys: childAttributes()})
}

// reap collects the child and every orphan that falls to the shim. childless tells, at no cost,
// that nothing at all is left: the usual case, which spares a walk of the process table.
func reap(child int) (exited <-chan int, childless func() bool) {
	code := make(chan int, 1)
	go func() {
		for {
			var status syscall.WaitStatus
			pid, err := syscall.Wait4(-1, &status, 0, nil)
			if errors.Is(err, syscall.ECHILD) {
				return
			}
			if pid == child {
				code <- exitCode(status)
			}
		}
	}()
	return code, func() bool {
		_, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		return errors.Is(err, syscall.ECHILD)
	}
}
