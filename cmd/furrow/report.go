package main

import (
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
	"github.com/furrow/furrow/internal/ui/report"
)

func reportCommand() *cli.Command {
	return &cli.Command{
		Name:  "report",
		Usage: "write the task's story as HTML or Markdown, or its steps as TSV",
		Description: `The HTML is one file that needs nothing else. An earlier report is replaced; any other file is left alone.

  furrow report --output report.html
  furrow report --output steps.tsv
  furrow report | less`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Value: report.Stdout, Usage: "write to `FILE`; - is stdout", TakesFile: true},
			&cli.StringFlag{Name: "format", Usage: "`FORMAT` is html, md or tsv", DefaultText: "by the file's extension; md on stdout"},
		},
		Action: writeReport,
	}
}

func writeReport(c *cli.Context) error {
	if err := arguments(c, 0, 0); err != nil {
		return fault.Setupf("report takes no arguments: name the file with --output FILE, and the task with -C DIR")
	}
	output := c.String("output")
	format, err := report.FormatFor(c.String("format"), output)
	if err != nil {
		return fault.Setup(err)
	}
	task, err := findTask(c)
	if err != nil {
		return err
	}
	u, err := control.Client{Task: task}.Look(c.Context, control.Query{Since: &view.Cursor{}})
	if err != nil {
		return err
	}
	data, err := format.Render(task.Dir, u, time.Now())
	if err != nil {
		return err
	}
	if output != report.Stdout {
		return fault.Setup(report.Save(output, data))
	}
	_, err = os.Stdout.Write(data)
	return err
}
