//go:build harnesses

package e2e

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/testkit/harnesstest"
	"github.com/furrow/furrow/internal/testkit/modeltest"
)

// Each harness has a model server of its own, whose books say what its generation must be charged.
func TestRealClaudeAndCodexSideBySide(t *testing.T) {
	eachHarness(t, "claude codex", func(t *testing.T, limited string) {
		var reset atomic.Bool
		names, models := []string{"claude", "codex"}, map[string]*modeltest.Server{}
		w := newWorld(t)
		settings := "[generations]\nparallel = 2\nsteps_each = 2\n"
		for _, name := range names {
			models[name] = modeltest.New(t, func(r modeltest.Request) modeltest.Reply {
				if name == limited && r.N > 0 && !reset.Load() {
					return modeltest.Fail(modeltest.UsageLimit)
				}
				// Neither command ends before the other harness has begun its own.
				return oneCommand(`echo "` + name + ` $FURROW_STEP" >>work.txt; touch $OUT/` + name +
					`; for i in $(seq 600); do [ -e $OUT/claude -a -e $OUT/codex ] && break; sleep 0.1; done; ls $OUT >>met.txt`)(r)
			})
			setup := harnesstest.WithSubscription(t, name, models[name])
			w.env = append(w.env, setup.Env.With("PATH", basePath+":"+setup.Env.Get("PATH"))...) // Codex's HOME comes last, and has its login
			settings += strings.Replace(setup.TOML(), "[harness]", "[[generations.harnesses]]", 1)
		}
		w.write("GOAL.md", "Work on the test's goal.\n")
		w.write("furrow.toml", settings)

		run := w.start("run", "--max-generations", "2")
		status := w.phases(map[string]string{"claude": "waiting ended", "codex": "ended waiting"}[limited])
		if status.Reason != string(event.ForLimit) || status.Kept != 2 {
			t.Fatalf("the other has not had its two steps: %+v", status)
		}
		reset.Store(true)
		w.furrow(0, "retry")
		w.has(run.exits(0), "compared", "2 of 2 steps kept")

		status = w.status()
		for i, name := range names {
			var booked event.Usage
			for _, l := range w.launches() {
				if l.Generation == i+1 {
					booked = booked.Plus(l.Usage())
				}
			}
			g := status.Generations[i]
			compared := status.Compared[slices.IndexFunc(status.Compared, func(c view.Compared) bool { return c.Harness == name })]
			if served := models[name].Served(); g.Harness != name || booked.Tokens != served || compared.Usage().Tokens != served || served.Output == 0 {
				t.Errorf("%s was served %+v, and %+v has booked %+v", name, served, g, booked)
			}
			if priced := name == "claude"; priced != (g.Cost > 0) || math.Abs(g.Cost-booked.Cost) > 1e-9 || priced && math.Abs(g.Cost-status.Cost) > 1e-9 {
				t.Errorf("of $%v, %+v has booked %+v", status.Cost, g, booked)
			}
			w.lacks(w.read(g.Dir+"/work.txt"), names[1-i])
		}
		w.has(w.read(status.Generations[1-slices.Index(names, limited)].Dir+"/met.txt"), "claude\ncodex\n")
	})
}

func TestRealSiblingsPassTheBudgetByOneCallEachAtMost(t *testing.T) {
	t.Parallel()
	w := newRealWorld(t, "claude", harnesstest.WithKey, func(r modeltest.Request) modeltest.Reply {
		return modeltest.Reply{Shell: fmt.Sprintf("echo %d >>work.txt", r.N), Tokens: event.Tokens{Input: 10_000, Output: 100}}
	})
	const budget, parallel = 1.0, 3
	w.furrow(0, "run", "--parallel", fmt.Sprint(parallel), "--max-cost", fmt.Sprint(budget))
	status := w.status()
	perCall := status.Cost / float64(status.Tokens.Input/10_000)
	billed := perCall * float64(w.calls()) // whether or not the answer was waited for
	t.Logf("%d calls of $%.4f, of which $%.4f was booked", w.calls(), perCall, status.Cost)
	if status.Reason != "budget" || status.Cost < budget || billed > budget+parallel*perCall {
		t.Errorf("after %d calls the status is %+v", w.calls(), status)
	}
}
