package main

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/collapse"
	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/files/snapshot"
)

func detectCommand() *cli.Command {
	return &cli.Command{
		Name: "detect", ArgsUsage: "[TRACE.jsonl|REPOSITORY]",
		Usage: "find where a past loop collapsed",
		Description: `Runs furrow's collapse detector over a trace file (JSON lines, or one array), or over a git
repository's history with a commit for a step. It changes nothing.

  furrow detect --range main..last-weeks-run
  furrow detect --json trace.jsonl`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "range", Usage: "read only the commits in `REVISIONS`, as git log takes them", Value: "HEAD"},
			jsonFlag("print one JSON object"),
		},
		Action: detect,
	}
}

// A detection is the detector's report and, for a repository, the commit that it points to.
type detection struct {
	collapse.Report
	Commit string `json:"commit,omitempty"`
}

func detect(c *cli.Context) error {
	if err := arguments(c, 0, 1); err != nil {
		return err
	}
	path := cmp.Or(c.Args().First(), taskDir(c))
	found, err := detectIn(path, c.String("range"), c.IsSet("range"))
	switch {
	case err != nil:
		return fault.Setupf("cannot read %s: %w", path, err)
	case c.Bool("json"):
		return printJSON(found)
	case !found.Collapsed:
		fmt.Printf("No collapse in %s.\n", text.Count(found.Steps, "step"))
		return nil
	}
	where := fmt.Sprintf("step %d", found.Step)
	if found.Commit != "" {
		where += " (commit " + found.Commit[:snapshot.ShortID] + ")"
	}
	fmt.Printf("Collapsed (%s): furrow would have ended the generation at %s, and %s came after.\n%s\n",
		found.Kind, where, text.Count(found.After, "step"), text.Line(found.Evidence, 500))
	return nil
}

func detectIn(path, revisions string, ranged bool) (found detection, err error) {
	file, err := os.Open(path)
	if err != nil {
		return found, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.IsDir() {
		if ranged {
			return found, errors.New("--range is for a git repository, and this is a file: leave --range out")
		}
		found.Report, err = collapse.Detect(collapse.ReadTrace(file))
		return found, err
	}
	if _, err := snapshot.FindGit(os.Environ()); err != nil {
		return found, err
	}
	repo, err := gitrepo.FindHistory(path, os.Environ())
	if err != nil || repo == nil {
		return found, cmp.Or(err, errors.New("it is neither a trace file nor a git repository"))
	}
	var commits []string
	if found.Report, err = collapse.Detect(stepsOf(repo.History(revisions), &commits)); found.Collapsed {
		found.Commit = commits[found.Step-1]
	}
	if err == nil && found.Steps == 0 { // lest a range that is back to front pass for health
		err = fmt.Errorf("there are no commits in %s: give --range as OLDER..NEWER", revisions)
	}
	return found, err
}

// stepsOf reads commits as steps, and lists them in commits as it goes.
func stepsOf(history iter.Seq2[gitrepo.Past, error], commits *[]string) iter.Seq2[collapse.Step, error] {
	return func(yield func(collapse.Step, error) bool) {
		for past, err := range history {
			*commits = append(*commits, past.ID)
			step := collapse.Step{Number: len(*commits), Summary: past.Message, Tree: past.Tree}
			if err == nil {
				err = step.AddPatch(past.Patch)
			}
			if step.Idle = len(step.Files) == 0; !yield(step, err) {
				return
			}
		}
	}
}
