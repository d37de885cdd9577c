package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/fault"
)

func initCommand() *cli.Command {
	return &cli.Command{
		Name: "init", ArgsUsage: "[" + strings.Join(configs.TemplateNames(), "|") + "]",
		Usage: "set a task up from a template",
		Description: `code (the default) finds your project's test and lint commands; optimize improves a score; research
explores a question over several generations; translate works through a book; tune improves a model's
profile. It never overwrites a file.

  furrow init
  furrow init optimize -C ~/faster`,
		Action: initTask,
	}
}

func initTask(c *cli.Context) error {
	if err := arguments(c, 0, 1); err != nil {
		return err
	}
	name, dir := cmp.Or(c.Args().First(), "code"), taskDir(c)
	files, err := configs.Template(name, dir)
	if err != nil {
		return fault.Setup(err)
	}
	goal := configs.Config{}.GoalFile(dir)
	for _, file := range files {
		if file.Path == configs.GoalNames()[0] && goal != "" {
			file.Path = filepath.Base(goal) // a new GOAL.md would win over it
		}
		switch err := create(dir, file); {
		case errors.Is(err, fs.ErrExist):
			fmt.Println("kept   ", file.Path, "(it is there already, so the template's is not used)")
		case err != nil:
			return err
		default:
			fmt.Println("created", file.Path)
		}
	}
	start, furrow := "run", commandsFor(dir)
	if name == "code" {
		start = "loop"
	}
	fmt.Printf("\nRead %s, and the goal in %s, and make them yours. Then:\n  %s\n  %s\n",
		configs.FileName, filepath.Base(cmp.Or(goal, "GOAL.md")), furrow.Line(start, "--dry-run"), furrow.Line(start))
	return nil
}

// create writes a file that must not exist yet.
func create(dir string, file configs.TemplateFile) error {
	path, mode := filepath.Join(dir, file.Path), fs.FileMode(0o644)
	if strings.HasPrefix(file.Content, "#!") {
		mode = 0o755
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return fault.Setupf("cannot make a directory for %s: %s", file.Path, err.Error())
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = out.WriteString(file.Content)
	return errors.Join(err, out.Close())
}
