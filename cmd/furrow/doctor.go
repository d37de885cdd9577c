package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/agenda"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/confine/sandbox"
	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/journal"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
	"github.com/furrow/furrow/internal/service/notify"
	"github.com/furrow/furrow/metaloop"
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name: "doctor", ArgsUsage: "[GOAL]",
		Usage: "check the machine and the task, before a token is spent",
		Description: `Finds git, the harness and the sandbox, runs the gates and the score on the starting state, and shows
the score's noise, the harness's command line and the exact prompt. It changes nothing.

  furrow doctor
  furrow doctor --notify`,
		Flags:  append(choiceFlags(), &cli.BoolFlag{Name: "notify", Usage: "send a test notification instead"}),
		Action: doctor,
	}
}

func doctor(c *cli.Context) error {
	o, err := startOptions(c, false)
	if err != nil {
		return err
	}
	if c.Bool("notify") {
		return testNotifications(c)
	}
	var last view.Update
	if task, err := findTask(c); err == nil {
		last, err = control.Client{Task: task}.Look(c.Context, control.Query{})
		if err != nil && !errors.As(err, new(*journal.DamagedError)) { // the rehearsal salvages a copy of that
			return err
		}
		o.Dir, o.InPlace = task.Dir, last.State.Run.InPlace
	}
	config, err := configs.Load(o.Dir)
	if err == nil && last.State.Run.Number == 0 {
		o.InPlace = suitsLoop(config)
	}
	if err != nil || cmp.Or(o.Goal, last.State.Run.Goal, last.State.Run.GoalFile, config.GoalFile(o.Dir), o.Flags.Plan, config.Loop.Plan) != "" {
		return rehearse(c, o)
	}
	fmt.Println("There is no goal here yet: write one in GOAL.md, or give it to furrow run or furrow loop.")
	o.Goal = "(your goal)"
	hasChecks := len(config.Gates) > 0 || config.Score.Run != "" // with no furrow.toml, among the person's defaults
	if repo, _ := gitrepo.Find(o.Dir, os.Environ()); repo != nil && hasChecks {
		return rehearse(c, o)
	}
	if !disk.Exists(filepath.Join(o.Dir, configs.FileName)) && len(o.Flags.Gates) == 0 {
		// This is no task, and may be a whole home directory: only the machine is to be checked.
		if hasChecks {
			fmt.Println("Nor is this a repository, so the checks among your defaults are left out.")
			plain, err := configs.Sources{}.Parse(o.Dir, os.Environ())
			if err != nil {
				return err
			}
			config.Gates, config.Score, o.Config = nil, plain.Score, &config
		}
		if o.Dir, err = os.MkdirTemp("", "furrow-doctor-"); err != nil {
			return err
		}
		defer os.RemoveAll(o.Dir)
	}
	return rehearse(c, o)
}

// suitsLoop reports whether settings are those of a coding task, for which init suggests furrow loop:
// they have gates, and nothing that only generations use.
func suitsLoop(c configs.Config) bool {
	return len(c.Gates) > 0 && c.Score.Run == "" && !c.Conventions().ByDirectory && c.Budget.Generations == 0 && len(c.Generations.Shared)+len(c.Generations.Inherit) == 0
}

func testNotifications(c *cli.Context) error {
	h, err := furrowHome()
	if err != nil {
		return err
	}
	task, _ := h.Find(taskDir(c))
	config, err := configs.Load(task.Dir)
	if err != nil {
		return fault.Setup(err)
	}
	env, err := config.Environment(task.Dir, os.Environ())
	if err == nil {
		err = notify.Test(c.Context, task, config.Notify, env)
	}
	if err == nil {
		fmt.Println("The test notification was sent.")
	}
	return fault.Setup(err)
}

// rehearse is doctor and --dry-run.
func rehearse(c *cli.Context, o metaloop.Options) error {
	ctx, stop := signal.NotifyContext(c.Context, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	r, err := metaloop.Rehearse(ctx, o)
	if err != nil {
		return err
	}
	card := view.Card{Title: "Ready to start; nothing was launched, and nothing has changed"}
	if r.Measured.ScoreProblem != "" {
		card.Title = "It can start, but has no score yet; nothing was launched, and nothing has changed"
	}
	if len(r.Wrote) > 0 {
		card.Title = strings.Replace(card.Title, "nothing has changed", "nothing has changed but what the checks wrote in the ignored "+text.List(r.Wrote, len(r.Wrote)), 1)
	}
	add := func(label string, lines ...string) {
		card.Rows = append(card.Rows, view.Row{Label: label, Lines: lines})
	}
	switch {
	case o.Worktree:
		add("previews", "furrow loop --worktree, which leaves this checkout alone")
	case o.InPlace:
		add("previews", "furrow loop, which works here; for a copy: furrow run --dry-run")
	default:
		add("previews", "furrow run, which works on a copy; for this directory: furrow loop --dry-run")
	}
	if r.Plan != nil {
		add("plan", describePlan(r.Plan)...)
	}
	add("harness", r.Opened.Harness)
	origins, err := r.Opened.Sources().Origins(r.Opened.Flags.Given(), o.Dir, os.Environ())
	if err != nil {
		return err
	}
	if o.Config != nil { // doctor has put these together itself
		origins = nil
	}
	for _, origin := range origins { // no values, since one may be a secret
		add("settings", "from "+origin.Name+": "+strings.Join(origin.Keys, ", "))
	}
	add("sandbox", describeSandbox(r.Opened.Sandbox)...)
	for _, gate := range r.Measured.Good.Gates {
		add("gate", strings.Split(strings.TrimSpace(strings.TrimPrefix(view.GateLine(gate), "gate ")+"\n"+text.Tail(gate.Output, 400)), "\n")...)
	}
	if r.Opened.Gates == 0 && r.Opened.Better == "" {
		add("gate", "none, so every step that changes a file is kept")
	}
	if r.Opened.Better != "" {
		add("score", strings.Split(describeScore(r.Measured), "\n")...)
	}
	for _, e := range r.Events {
		switch e.Body.(type) {
		case event.JournalSalvaged: // only a copy has been
			add("note", "the journal is damaged; a run will keep the original, salvage what it can, and go on from the files as they are")
		case event.SnapshotsReset:
			add("note", "the snapshots are damaged or gone; a run will set them aside, and go on from the files as they are")
		case event.Notice, event.HeldOut, event.Returned:
			for _, line := range new(view.Narrator).Tell(view.Update{Events: []event.Event{e}}) {
				add("note", line.Text)
			}
		}
	}
	add("command", text.Quote(r.CommandLine...))
	fmt.Printf("%s\nThe prompt:\n\n%s", text.Plain(card.String()), text.Plain(r.Prompt))
	return nil
}

func describePlan(plan *agenda.Plan) []string {
	const most = 50
	lines := []string{fmt.Sprintf("read as %s: %d of %d done", plan.Format, plan.Done(), len(plan.Items))}
	for _, item := range plan.Items[:min(len(plan.Items), most)] {
		box := "[ ] "
		if item.Done {
			box = "[x] "
		}
		lines = append(lines, box+text.Line(item.Title, 70))
	}
	if len(plan.Items) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(plan.Items)-most))
	}
	return lines
}

func describeSandbox(mode event.Sandbox) []string {
	if mode != event.Guard && mode != event.Strict {
		return []string{string(mode)}
	}
	limit := "sudo and snaps cannot run in it"
	if programs := sandbox.Unusable(os.Environ()); len(programs) > 0 {
		limit += " (here: " + text.List(programs, len(programs)) + ")"
	}
	return []string{string(mode), limit + `; if the task needs one, install it another way, or set mode = "off" under [sandbox]`}
}

func describeScore(m event.Measured) string {
	score := m.Good.Score
	shown := func() string { return strings.TrimSpace(text.Number(score.Mean) + " " + score.Unit) }
	switch sigma := backpressure.Sigma(m.Noise); {
	case score == nil:
		return "none yet: " + m.ScoreProblem
	case score.Readings == 1:
		return shown() + "; with repeats = 1 its noise is unknown, and any gain is kept"
	case sigma == 0:
		return fmt.Sprintf("%s, with no noise in %d readings", shown(), score.Readings)
	default:
		return fmt.Sprintf("%s, with noise of σ ≈ %.2g in %d readings; gains much under twice that will be missed", shown(), sigma, score.Readings)
	}
}
