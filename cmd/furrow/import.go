package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/charmbracelet/x/term"
	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/parcel"
)

func importCommand() *cli.Command {
	return &cli.Command{
		Name: "import", ArgsUsage: "FILE DIR",
		Usage: "make a task of what furrow export wrote",
		Description: `Unpacks the task into DIR, which must be new or empty; - is stdin. The same run or loop command then
carries on there, with its counts, costs, questions and messages. Importing runs nothing, but a run
does what the task's settings say: carry on only a task that you trust.

  furrow import book.tar.gz book`,
		Action: importTask,
	}
}

func importTask(c *cli.Context) error {
	if err := arguments(c, 2, 2); err != nil {
		return err
	}
	h, err := furrowHome()
	if err != nil {
		return err
	}
	from, dir := os.Stdin, c.Args().Get(1)
	if name := c.Args().First(); name != "-" {
		if from, err = os.Open(name); err != nil {
			return fault.Setup(err)
		}
		defer from.Close()
	} else if term.IsTerminal(from.Fd()) {
		return fault.Setupf("an export cannot come through a terminal: name a file, or pipe it in (over ssh, do not use -t)")
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(taskDir(c), dir)
	}
	imported, err := parcel.Import(h, from, filepath.Clean(dir), os.Environ())
	if err != nil {
		return err
	}
	s, start := imported.State, "run"
	if s.Run.InPlace {
		start = "loop"
	}
	fmt.Printf("Imported %s and %s into %s.\n", text.Count(s.Steps, "step"), text.Count(len(s.Generations), "generation"), text.Quote(dir))
	printLeftOut(os.Stdout, imported.LeftOut)
	if imported.Stale != "" {
		fmt.Printf("warning: %s names %s, where the task was: use a relative path, or $FURROW_TASK_DIR\n", configs.FileName, text.Quote(imported.Stale))
	}
	fmt.Println("To carry on:", commandsFor(imported.Task.Dir).Line(start))
	return nil
}
