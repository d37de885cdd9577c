package loop

import (
	"testing"
	"time"

	"github.com/furrow/furrow/internal/record/event"
)

func TestAnAgentThatOnlyWaitsCannotSpin(t *testing.T) {
	start := time.Unix(0, 0)
	steps := 0
	for now := start; now.Sub(start) < 24*time.Hour; steps++ {
		now = restAfter(&event.WaitSignal{}, steps, 0, now).Until
	}
	if steps > 110 {
		t.Errorf("it took %d steps in a day", steps)
	}
	if rest := restAfter(&event.WaitSignal{For: 1000 * time.Hour}, 0, 0, start); rest.Until.Sub(start) != longestRest {
		t.Errorf("a long wait lasts until %v", rest.Until)
	}
	if restAfter(nil, 0, 0, start) != nil || restAfter(&event.WaitSignal{For: time.Second}, 0, time.Hour, start).Until.Sub(start) != time.Hour {
		t.Error("the pause is not the least wait")
	}
}
