package metaloop

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/agenda"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
)

// identify returns the run's goal digest. A goal file that starts with a heading or the like counts by its
// opening. The first release went by the first line alone, and a task keeps that digest until its opening changes.
func identify(opened event.RunOpened, firstLine string, score configs.Score, prefix string, last event.RunOpened) string {
	opened.Title = cmp.Or(firstLine, opened.Title)
	byFirstLine := goalDigest(opened, score, prefix, last.GoalDigest)
	goal, _, _ := strings.Cut(byFirstLine, "/")
	if strings.HasPrefix(last.GoalDigest, goal+"/") && (last.Opening == "" || last.Opening == opened.Opening) {
		return byFirstLine
	}
	opened.Title += opened.Opening
	return goalDigest(opened, score, prefix, last.GoalDigest)
}

// goalDigest identifies a goal and a score. A goal file counts by its title, and within a run not even
// by that, since the person is free to reword it.
func goalDigest(opened event.RunOpened, score configs.Score, prefix, earlier string) string {
	digest := func(parts ...string) string { return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q", parts))) }
	goal := digest(opened.Goal+opened.GoalFile+opened.Plan, opened.Title, fmt.Sprint(opened.InPlace), prefix)
	if opened.Resumed {
		goal, _, _ = strings.Cut(earlier, "/")
	}
	// Digests are stored, so a later setting may count only where it is set.
	return goal + "/" + digest(score.Run, score.Holdout, string(score.Better)+score.Metric)
}

// readGoal finds the goal and its title. A plan needs no goal beside it, and names the run unless one is given.
func (in *inputs) readGoal() (err error) {
	goal, dir, plan := in.opened.Goal, in.Task.Dir, in.opened.Plan
	if goal == "" {
		file := in.Config.GoalFile(dir)
		if in.opened.GoalFile != "" {
			file = configs.Resolve(dir, in.opened.GoalFile)
		}
		if plan != "" && (file == "" || disk.RealPath(file) == disk.RealPath(filepath.Join(dir, plan))) {
			return nil
		}
		in.Site.GoalFile = file
		if goal, err = configs.ReadGoal(file); plan != "" {
			return err
		}
	}
	first, rest, _ := strings.Cut(strings.TrimLeft(goal, "# "), "\n")
	if strings.EqualFold(first, "goal") && rest != "" { // only a heading
		first, _, _ = strings.Cut(strings.TrimSpace(rest), "\n")
	}
	title, opening := agenda.Opening(goal)
	in.opened.Title, in.firstLine = text.Line(title, 120), text.Line(first, 120)
	if opening != "" && in.opened.Goal == "" { // an argument counts whole as it is
		in.opened.Opening = fmt.Sprintf("%.6x", sha256.Sum256([]byte(opening)))
	}
	return err
}
