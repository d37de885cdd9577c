package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/service/control"
)

// tasksAt lists the tasks that a command typed in a directory may mean: its own, and those of its worktrees.
// Naming the directory with -C picks its own.
func tasksAt(c *cli.Context, h home.Home, dir string) (tasks []home.Task) {
	if task, known := h.Find(dir); known {
		if tasks = append(tasks, task); c.IsSet("C") {
			return tasks
		}
	}
	for _, w := range home.Worktrees(os.Environ(), dir) {
		if task, known := h.Find(w.Dir()); known {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// A choice is the error of a command that may mean several tasks. It has a line for each.
type choice []string

func (lines choice) Error() string {
	return "several loops belong to this checkout; name one:\n" + strings.Join(lines, "\n")
}

func choiceOf(c *cli.Context, tasks []home.Task) (lines choice) {
	for _, task := range tasks {
		u, _ := control.Client{Task: task}.Look(c.Context, control.Query{})
		about := fmt.Sprintf("%s, on %s: %s", u.State.Phase(u.Live), cmp.Or(u.State.Current().Good.Git.OwnBranch(), "no branch"), u.State.Run.Title)
		lines = append(lines, fmt.Sprintf("  %s   # %s", sameCommand(c, task.Dir), text.Line(about, 120)))
	}
	return lines
}

// offerWorktrees makes a choice of an action's error, if that is for several worktrees that fit.
func offerWorktrees(action cli.ActionFunc) cli.ActionFunc {
	return func(c *cli.Context) error {
		err := action(c)
		dirs, several := errors.AsType[generations.SeveralWorktrees](err)
		if !several {
			return err
		}
		var lines choice
		for _, dir := range dirs {
			lines = append(lines, "  "+sameCommand(c, dir))
		}
		return fault.Setup(lines)
	}
}

// sameCommand writes the command that was typed, with all its flags and arguments, for the task in dir.
func sameCommand(c *cli.Context, dir string) string {
	words := append([]string{"furrow", "-C", dir}, strings.Fields(c.Command.HelpName)[1:]...)
	for _, flag := range c.Command.Flags {
		name := flag.Names()[0]
		if name == "C" || !c.IsSet(name) {
			continue
		}
		switch flag.(type) {
		case *cli.BoolFlag:
			if c.Bool(name) {
				words = append(words, "--"+name)
			} else {
				words = append(words, "--"+name+"=false")
			}
		case *cli.StringSliceFlag:
			for _, value := range c.StringSlice(name) {
				words = append(words, "--"+name, value)
			}
		default:
			words = append(words, "--"+name, c.String(name))
		}
	}
	args := c.Args().Slice()
	if slices.ContainsFunc(args, func(arg string) bool { return isFlag(arg) || arg == "--" }) {
		words = append(words, "--")
	}
	return text.Quote(append(words, args...)...)
}

// removedWorktrees is the error for a checkout whose loops all worked in worktrees that are gone. It says where their work is.
func removedWorktrees(c *cli.Context, h home.Home) error {
	var lines []string
	for _, w := range home.WorktreeRecords(os.Environ(), taskDir(c)) {
		if task, known := h.Find(w.Dir()); known {
			u, _ := control.Client{Task: task}.Look(c.Context, control.Query{})
			branch := cmp.Or(u.State.Current().Good.Git.OwnBranch(), "no branch")
			lines = append(lines, fmt.Sprintf("its steps were committed on %s, and %s shows them", branch, text.Quote("furrow", "-C", task.Dir, "log")))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return fault.Setupf("the loop's worktree has been removed; %s", strings.Join(lines, "\nand another's; "))
}
