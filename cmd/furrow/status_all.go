package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
	"github.com/furrow/furrow/internal/service/daemon"
)

// A taskRow is one task in furrow status --all.
type taskRow struct {
	Dir string `json:"dir"`
	*view.Status
	NeedsPerson bool           `json:"needs_person,omitempty"`
	Gone        bool           `json:"gone,omitempty"`    // its directory is not where it was last seen
	Problem     string         `json:"problem,omitempty"` // its journal cannot be read
	Daemon      *daemon.Report `json:"daemon,omitempty"`

	title   string
	outlook view.Outlook
	updated time.Time
	urgency view.Urgency
}

func statusOfAll(c *cli.Context) error {
	h, err := furrowHome()
	if err != nil {
		return err
	}
	rows := allTasks(c.Context, h, time.Now())
	if c.Bool("json") {
		return printJSON(rows)
	}
	printTasks(os.Stdout, rows, time.Now())
	return nil
}

// allTasks describes every task: first those that need the person, then those alive, then the latest.
func allTasks(ctx context.Context, h home.Home, now time.Time) []taskRow {
	rows := []taskRow{}
	for _, glance := range control.Survey(ctx, h) {
		rows = append(rows, rowOf(glance, now))
	}
	slices.SortFunc(rows, func(a, b taskRow) int {
		return cmp.Or(cmp.Compare(a.urgency, b.urgency), b.updated.Compare(a.updated), cmp.Compare(a.Dir, b.Dir))
	})
	return rows
}

func rowOf(g control.Glance, now time.Time) taskRow {
	row := taskRow{Dir: g.Task.Dir, Gone: !disk.Exists(g.Task.Dir)}
	if g.Err == nil {
		row.Status, row.updated = new(view.StatusOf(row.Dir, g.Update, now)), g.State.Run.Mark
		_, row.title = view.Title(g.Update, now)
	} else {
		row.Problem = g.Err.Error()
	}
	if report, ok := daemon.ReportOn(g.Task, now); ok {
		row.Daemon, row.outlook = &report, report.Outlook(g.Task.Home, row.updated, now)
	}
	row.urgency = view.UrgencyOf(row.Status, row.outlook, g.Err == nil && g.Live, row.Gone)
	row.NeedsPerson = row.urgency == view.NeedsPerson
	return row
}

func printTasks(w io.Writer, rows []taskRow, now time.Time) {
	if len(rows) == 0 {
		fmt.Fprintln(w, "There are no tasks yet; furrow run starts one.")
	}
	for _, row := range rows {
		mark := " "
		if row.NeedsPerson {
			mark = "!"
		}
		fmt.Fprintln(w, mark, text.Quote(row.Dir))
		for _, line := range row.lines(now) {
			fmt.Fprintln(w, "   ", line)
		}
	}
}

func (r taskRow) lines(now time.Time) (lines []string) {
	if r.Gone {
		lines = append(lines, "the directory is gone")
	}
	if r.Status == nil {
		lines = append(lines, text.Line(r.Problem, 600))
	} else if lines = append(lines, r.title); !r.updated.IsZero() {
		facts := text.Count(r.Steps, "step")
		if r.Plan != nil {
			facts = r.Plan.Progress() + ", " + facts
		}
		if usage := view.Usage(r.Usage()); usage != "" {
			facts += ", " + usage
		}
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%s, as of %s: %s", facts, text.When(r.updated, now), text.Line(r.Goal, 60)), ": "))
		for _, ask := range r.Asks {
			lines = append(lines, view.AskLines(ask, view.Commands{Dir: r.Dir})...)
		}
	}
	return append(lines, r.outlook.Lines...)
}
