package main

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
)

func finishCommand() *cli.Command {
	return &cli.Command{
		Name:  "finish",
		Usage: "make a branch for review, and open a pull request",
		Description: `Makes a new branch with a commit for each item of the plan, or for each step, and without the notes.
It commits as you, with your hooks and signing, and leaves your checkout and the run's branch alone.

  furrow finish
  furrow finish --branch csv-export --squash --pr`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "branch", Usage: "call the branch `NAME`", DefaultText: "review/ and the name of the run's"},
			&cli.BoolFlag{Name: "squash", Usage: "make one commit"},
			&cli.BoolFlag{Name: "pr", Usage: "push the branch, and open a draft pull request with gh"},
		},
		Action: func(c *cli.Context) error { return fault.Setup(finish(c)) },
	}
}

func finish(c *cli.Context) error {
	if err := arguments(c, 0, 0); err != nil {
		return err
	}
	f, s, err := planFinish(c)
	if err != nil {
		return err
	}
	remote := f.Repo.PushRemote(f.Base)
	if c.Bool("pr") && remote == "" {
		return fault.Setupf("the repository has no remote to push to: add one with git remote add, or leave out --pr")
	}
	if c.Bool("pr") {
		if err := confirmUnpushed(f, remote); err != nil {
			return err
		}
	}
	if len(f.Hooks) > 0 && !confirm(fmt.Sprintf("The run changed %s, and hooks run as you, outside the sandbox. Go on?", text.List(f.Hooks, len(f.Hooks)))) {
		return fault.Setupf("nothing was made: look at what the run changed, and then answer y")
	}
	branch, reworked, err := f.Make(c.String("branch"))
	if err != nil {
		return err
	}
	var subjects []string
	for _, d := range f.Drafts {
		subject, _, _ := strings.Cut(d.Message, "\n")
		subjects = append(subjects, text.Line(subject, 100))
	}
	fmt.Printf("The branch %s has %s:\n  %s\n", text.Quote(branch), text.Count(len(subjects), "commit"), strings.Join(subjects, "\n  "))
	for _, warning := range finishWarnings(f, s, branch, reworked) {
		fmt.Println("warning:", text.Plain(warning))
	}
	if !c.Bool("pr") {
		return nil
	}
	if err := f.Repo.Push(remote, branch); err != nil {
		return fmt.Errorf("the push to %s failed; the same command tries it again: %w", remote, err)
	}
	fmt.Println("Pushed it to", text.Quote(remote))
	title := s.Run.Title
	if len(subjects) == 1 {
		title = subjects[0]
	}
	return openPullRequest(c, f, branch, title, view.PullRequest(s, f.History, f.Items, subjects))
}

// confirmUnpushed asks before a push publishes commits that are not the run's.
func confirmUnpushed(f *generations.Finish, remote string) error {
	commits, err := f.Unpushed()
	if err != nil || len(commits) == 0 {
		return err
	}
	question := fmt.Sprintf("The work builds on %s of yours that no remote has, and the push would publish: %s. Go on?",
		text.Count(len(commits), "commit"), text.Line(text.List(commits, len(commits)), 500))
	if !confirm(question) {
		return fault.Setupf("nothing was made or pushed: answer y, leave out --pr, or first %s", text.Quote("git", "push", remote, cmp.Or(f.Base, "HEAD")))
	}
	return nil
}

func planFinish(c *cli.Context) (*generations.Finish, state.State, error) {
	task, err := findTask(c)
	if err != nil {
		return nil, state.State{}, err
	}
	u, err := control.Client{Task: task}.Look(c.Context, control.Query{Since: &view.Cursor{}})
	site := &generations.Site{Task: task, Env: os.Environ()}
	if err == nil {
		site.Config, err = u.State.Run.Sources().Parse(task.Dir, site.Env)
	}
	if err == nil && u.State.Run.Number > 0 {
		site.Store, err = snapshot.OpenToRead(task.Snapshots(), site.Env)
	}
	if err != nil {
		return nil, u.State, err
	}
	f, err := site.PlanFinish(u.State, u.Events, c.Bool("squash"))
	return f, u.State, err
}

func finishWarnings(f *generations.Finish, s state.State, branch string, reworked []string) (warnings []string) {
	best, _ := s.Best()
	if !s.Run.Ended() {
		warnings = append(warnings, fmt.Sprintf("the run has not ended; this is its work up to step %d", best.Good.Step))
	}
	for _, gate := range best.Good.Red() {
		warnings = append(warnings, "the gate "+text.Quote(gate.Name)+" fails on it")
	}
	if git := best.Good.Git; best.InPlace() && git.OwnBranch() != "" && git.Behind {
		warnings = append(warnings, "it may lack kept work that could not be committed; furrow restore best --to DIR has all of it")
	}
	if git := best.Good.Git; git != nil && len(git.Nested) > 0 {
		warnings = append(warnings, view.NestedWarning(git.Nested))
	}
	if len(f.Notes) > 0 {
		warnings = append(warnings, "it has the run's changes to "+text.List(f.Notes, len(f.Notes))+
			", which your project tracks and the agent also keeps its notes in: read them, and name another file as notes under [loop]")
	}
	if notes := f.HeldNotes(best); len(notes) > 0 {
		warnings = append(warnings, "it lacks the latest changes to your "+text.List(notes, len(notes))+", since notes are committed only at the end of a run")
	}
	if f.Pruned > 0 {
		warnings = append(warnings, prunedWarning(f.Pruned))
	}
	if len(reworked) > 0 {
		warnings = append(warnings, "your hooks changed "+text.List(reworked, len(reworked))+", and no gate has seen that")
	}
	if f.Moved > 0 {
		warnings = append(warnings, fmt.Sprintf("%s has moved by %s since the run began; to catch up: %s", f.Base, text.Count(f.Moved, "commit"), text.Quote("git", "rebase", f.Base, branch)))
	}
	return warnings
}

// confirm asks a question. Anything but yes is no, and so is having nobody to ask.
func confirm(question string) bool {
	fmt.Fprint(os.Stderr, text.Plain(question), " [y/N] ")
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	if !strings.HasSuffix(answer, "\n") {
		fmt.Fprintln(os.Stderr)
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}

func openPullRequest(c *cli.Context, f *generations.Finish, branch, title, body string) error {
	gh, err := f.Repo.Env.LookPath("gh")
	if err != nil {
		fmt.Printf("gh is not installed, so open the pull request yourself. Its body:\n\n%s", body)
		return nil
	}
	argv := []string{gh, "pr", "create", "--draft", "--head", branch, "--title", cmp.Or(text.Line(title, 100), branch), "--body", body}
	if f.Base != "" && f.Repo.OnARemote(f.Base) {
		argv = append(argv, "--base", f.Base)
	} else if f.Base != "" {
		fmt.Printf("warning: no remote has %s, so the pull request is against the default branch\n", text.Quote(f.Base))
	}
	if _, err := proc.Runner(proc.Attended).Output(c.Context, proc.Cmd{Argv: argv, Dir: f.Repo.Root, Env: f.Repo.Env, Stdout: os.Stdout}); err != nil {
		fmt.Printf("The body for the pull request:\n\n%s", body)
		return fmt.Errorf("the branch is pushed, but gh could not open the pull request: %w", err)
	}
	return nil
}
