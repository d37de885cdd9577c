package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/charmbracelet/x/term"
	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/parcel"
	"github.com/furrow/furrow/internal/record/home"
)

func exportCommand() *cli.Command {
	return &cli.Command{
		Name: "export", ArgsUsage: "FILE",
		Usage: "write the task, with its whole history and no secret, for furrow import",
		Description: `Writes the files, generations, journal, snapshots and logs of a task that is not running; - is stdout. It
says what it leaves out: secrets, hidden and ignored files, and git's hooks. It writes nothing if a
secret's value is in the work itself.

  furrow export - | ssh server furrow import - book
  furrow export book.tar.gz --with heldout`,
		Flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "with", Usage: "let the path or the secret `NAME` travel after all", TakesFile: true},
		},
		Action: exportTask,
	}
}

func exportTask(c *cli.Context) error {
	if err := arguments(c, 1, 1); err != nil {
		return err
	}
	task, err := findTask(c)
	if err != nil {
		return err
	}
	var leftOut []string
	switch name, o := c.Args().First(), (parcel.Options{Env: os.Environ(), With: c.StringSlice("with")}); {
	case name != "-":
		leftOut, err = exportToFile(task, name, o)
	case term.IsTerminal(os.Stdout.Fd()):
		err = fault.Setupf("an export is not for a terminal: name a file, or pipe it to furrow import")
	default:
		o.Without, _ = os.Stdout.Stat()
		leftOut, err = parcel.Export(task, os.Stdout, o)
	}
	if err == nil {
		fmt.Fprintf(os.Stderr, "Exported %s, which stays here as it is.\n", text.Quote(task.Dir))
		printLeftOut(os.Stderr, leftOut)
	}
	return err
}

// exportToFile replaces nothing but an earlier export, and that only with a whole one.
func exportToFile(task home.Task, name string, o parcel.Options) ([]string, error) {
	if earlier, _ := disk.Read(name, 1<<20); disk.Exists(name) && !parcel.IsExport(earlier) {
		return nil, fault.Setupf("%s is there already, and is not an export: name another file, or - for stdout", text.Quote(name))
	}
	file, err := os.CreateTemp(filepath.Dir(name), parcel.TempPrefix)
	if err != nil {
		return nil, fault.Setupf("cannot write %s: %w", text.Quote(name), errors.Unwrap(err))
	}
	defer os.Remove(file.Name())
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM)
	go func() { // or a run would take the half-written file for the person's
		<-interrupted
		_ = os.Remove(file.Name())
		os.Exit(1)
	}()
	o.Without, _ = os.Stat(name)
	leftOut, err := parcel.Export(task, file, o)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return nil, err
	}
	return leftOut, os.Rename(file.Name(), name)
}

func printLeftOut(to io.Writer, lines []string) {
	fmt.Fprintln(to, "Left out:")
	for _, line := range lines[:min(len(lines), 50)] {
		fmt.Fprintln(to, "  "+text.Line(line, 2000))
	}
}
