package proc

import (
	"bytes"
	"os"
	"syscall"
)

// RunRole starts this program again, and returns what it printed and its exit code. Some package's
// init must take over when os.Args[1] is role, as the shim's does, so that the main function of a
// program that embeds furrow never runs. The child has no shim: it must start nothing, and end by itself.
func RunRole(role string, args ...string) (stdout string, exit int, err error) {
	path, image, err := shimImage()
	if err != nil {
		return "", 0, err
	}
	var out bytes.Buffer
	cmd := command(Cmd{Stdout: &out}, append([]string{path, role}, args...))
	cmd.Args[0], cmd.ExtraFiles = "furrow", []*os.File{nil, image}
	if err := cmd.Run(); cmd.ProcessState == nil {
		return "", 0, err
	}
	return out.String(), exitCode(cmd.ProcessState.Sys().(syscall.WaitStatus)), nil
}
