package e2e

import (
	"testing"
	"time"

	"github.com/furrow/furrow/internal/record/event"
)

func TestCostBudgetEndsARun(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.pricedTask("touch f$FURROW_STEP", "")
	w.has(w.furrow(0, "loop", "--max-cost=0.6"), "Run ended (budget)", "cost")
	w.verdicts("kept kept kept")
}

// furrow interrupts as soon as it reads the call that spends the budget, so the work comes before it.
func TestTokenBudgetEndsAStepUnderWay(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.pricedTask(`touch f$FURROW_STEP; if [ $FURROW_STEP = 2 ]; then
say '{"type":"assistant","message":{"id":"last","content":[],"usage":{"input_tokens":100,"output_tokens":10}}}'; sleep 300; fi`,
		"[budget]\ntokens = 300")
	w.has(w.furrow(0, "loop"), "Run ended (budget): the budget of 300 tokens")
	w.verdicts("kept kept")
	if last := w.launches()[1]; last.Outcome != event.Capped || w.status().Tokens.Counted() != 330 {
		t.Errorf("the last launch was %+v, and the status is %+v", last, w.status())
	}
}

func TestTimeBudgetEndsAStepUnderWay(t *testing.T) {
	t.Parallel()
	inTime(t, 2*time.Second, func(limit time.Duration) bool {
		w := newWorld(t)
		w.task(workAndHang, "")
		shown := w.furrow(0, "loop", "--max-time", limit.String())
		if !w.exists("$OUT/worked") {
			return false
		}
		w.has(shown, "Run ended (budget)", "the time budget")
		w.keptOneStep(event.Capped)
		return true
	})
}
