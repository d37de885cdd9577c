package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/furrow/furrow/internal/record/view"
)

// tortureThree is the torture with three generations at once, which start from each other's work. Which of
// them takes a step is a matter of chance, so the checks go by the record.
func tortureThree(t *testing.T, victim string) {
	t.Parallel()
	const steps = 15
	kills := max(*tortureKills/3, 1)
	random, dealt := rand.New(rand.NewPCG(*tortureSeed, 3)), map[string]int{}
	for total, round := 0, 0; total < kills; round++ {
		tt := torture{world: newWorld(t), victim: victim, random: random, dealt: dealt, pace: 3, args: []string{"run", "--parallel", "3", "--max-steps", fmt.Sprint(steps)}}
		settings := strings.Replace(tortureSettings, "'last'", "'best'", 1)
		tt.pricedTask(strings.Replace(tortureAgent, "% 5", "% 7", 1), settings+[]string{"", unsandboxed}[round%2])
		tt.repo()
		for tt.status().State != "ended" {
			if tt.strike(total < kills) {
				total++
			}
			tt.checkSiblings()
		}
		if status := tt.status(); status.Steps != steps {
			t.Fatalf("it ended after %d steps:\n%s", status.Steps, tt.furrow(0, "log"))
		}
		for _, g := range tt.status().Generations {
			tt.checkLineage(g.Dir, g.Number)
			// Notes alone are not worth a commit.
			if git := tt.sh("git -C " + g.Dir + " status --porcelain"); git != "" && (g.Kept > 0 || !strings.HasSuffix(git, "NOTES.md") || strings.Contains(git, "\n")) {
				t.Fatalf("the repository of generation %d is not in order:\n%s\n%s", g.Number, git, tt.furrow(0, "log"))
			}
		}
		tt.noneLeft()
	}
	t.Logf("seed %d: %v", *tortureSeed, dealt)
}

// checkSiblings is checkRecord for steps that end in any order.
func (tt *torture) checkSiblings() {
	status := tt.status()
	if status.State == "" {
		return
	}
	steps, cost := map[int]view.Launch{}, 0.0
	for i, l := range tt.launches() {
		if _, twice := steps[l.Step]; l.Launch != i+1 || twice && l.Verdict != "" {
			tt.t.Fatalf("a number was given out twice: %+v\n%s", l, tt.furrow(0, "log"))
		}
		if cost += l.Cost; l.Verdict != "" {
			steps[l.Step] = l
		}
		if l.Verdict != "" && (l.Verdict == "rejected") != (l.Step%4 == 2) {
			tt.t.Fatalf("step %d was %s:\n%s", l.Step, l.Verdict, tt.furrow(0, "log"))
		}
	}
	for _, was := range tt.recorded {
		if now := steps[was.Step]; now.Verdict != was.Verdict || now.Snapshot != was.Snapshot || now.Generation != was.Generation {
			tt.t.Fatalf("%+v is now %+v", was, now)
		}
	}
	if status.Steps != len(steps) || status.Cost < max(tt.cost, 0.25*float64(len(steps)), cost)-1e-9 {
		tt.t.Fatalf("%d steps and $%v have become %d and %+v", len(tt.recorded), tt.cost, len(steps), status)
	}
	tt.recorded, tt.cost = slices.Collect(maps.Values(steps)), status.Cost
	if actions := slices.Sorted(strings.FieldsSeq(tt.read("$OUT/actions"))); len(slices.Compact(slices.Clone(actions))) != len(actions) {
		tt.t.Fatalf("an action ran twice: %v", actions)
	}
	if status.Best != nil {
		tt.furrow(0, "restore", "best", "--to", filepath.Join(tt.out, "best"))
		tt.checkLineage(tt.path("$OUT/best"), status.Best.Generation)
		tt.must(os.RemoveAll(tt.path("$OUT/best")))
	}
}

// checkLineage: a directory has the file of each of a generation's kept steps, and any other is from a kept
// step of a generation that it stems from.
func (tt *torture) checkLineage(dir string, generation int) {
	all, ancestors := tt.status().Generations, map[int]bool{}
	for g := all[generation-1]; g.From != 0; g = all[g.From-1] {
		ancestors[g.From] = true
	}
	files, _ := filepath.Glob(dir + "/f*.py")
	for _, l := range tt.recorded {
		name := fmt.Sprintf("%s/f%d.py", dir, l.Step)
		if l.Verdict == "kept" && l.Generation == generation && !slices.Contains(files, name) {
			tt.t.Fatalf("%s is missing:\n%s", name, tt.furrow(0, "log"))
		}
		if l.Verdict == "kept" && (l.Generation == generation || ancestors[l.Generation]) {
			files = slices.DeleteFunc(files, func(file string) bool { return file == name })
		}
	}
	if len(files) > 0 || tt.exists(dir+"/bad") {
		tt.t.Fatalf("generation %d should not have %v, or bad:\n%s", generation, files, tt.furrow(0, "log"))
	}
}
