package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
	"github.com/furrow/furrow/internal/service/daemon"
)

// taskDir returns the directory that -C names, or the current one.
func taskDir(c *cli.Context) string {
	dir, _ := filepath.Abs(cmp.Or(c.String("C"), "."))
	return disk.RealPath(dir)
}

func furrowHome() (home.Home, error) {
	h, err := home.Locate(os.Environ())
	return h, fault.Setup(err)
}

// findTask returns the task that a command is about. Without -C it also looks in the directories
// above, so that commands work from inside a generation.
func findTask(c *cli.Context) (home.Task, error) {
	h, err := furrowHome()
	if err != nil {
		return home.Task{}, err
	}
	for dir := taskDir(c); ; dir = filepath.Dir(dir) {
		if tasks := tasksAt(c, h, dir); len(tasks) == 1 {
			return tasks[0], nil
		} else if len(tasks) > 1 {
			return home.Task{}, fault.Setup(choiceOf(c, tasks))
		}
		if c.IsSet("C") || dir == filepath.Dir(dir) {
			break
		}
	}
	if err := removedWorktrees(c, h); err != nil {
		return home.Task{}, err
	}
	if h.Forgotten(taskDir(c)) {
		return home.Task{}, fault.Setupf("furrow has worked in %s, but has no record of it in %s: if FURROW_HOME has changed, set it back; "+
			"if the state was deleted, your files are as they were, and furrow run or furrow loop starts afresh", taskDir(c), h)
	}
	return home.Task{}, fault.Setupf("furrow has not run in %s: start with furrow run or furrow loop, or name a task with -C DIR", taskDir(c))
}

// commandsFor writes commands that work from the current directory.
func commandsFor(dir string) view.Commands {
	here, _ := os.Getwd()
	if here = disk.RealPath(here); here == dir {
		return view.Commands{}
	}
	h, _ := furrowHome()
	_, isTask := h.Find(here)
	worktrees := home.Worktrees(os.Environ(), here)
	return view.Commands{Dir: dir, Found: !isTask && len(worktrees) == 1 && worktrees[0].Dir() == dir}
}

// send passes a command to the task, and prints the reply.
func send(c *cli.Context, command control.Command) error {
	task, err := findTask(c)
	if err != nil {
		return err
	}
	setAside := daemon.SetAside(task)
	reply, err := control.Client{Task: task}.Send(c.Context, command)
	if err != nil {
		return err
	}
	if setAside {
		reply, err = steerQueue(task, command, reply)
	}
	if err == nil {
		fmt.Println(reply)
	}
	return err
}

func jsonFlag(usage string) cli.Flag { return &cli.BoolFlag{Name: "json", Usage: usage} }

// printJSON prints one value on one line.
func printJSON[T any](value T) error {
	out := json.NewEncoder(os.Stdout)
	out.SetEscapeHTML(false)
	return out.Encode(value)
}
