package history

import (
	"fmt"
	"strings"
	"testing"

	"github.com/furrow/furrow/internal/record/event"
)

func TestItemsGatherTheirStepsAndFindings(t *testing.T) {
	var events []event.Event
	add := func(bodies ...event.Body) {
		for _, body := range bodies {
			events = append(events, event.Event{Generation: 1, Body: body})
		}
	}
	good := func(snapshot string) event.Good { return event.Good{Snapshot: snapshot} }
	step := func(n int, verdict event.Verdict, snapshot string) {
		add(event.Launched{Launch: n, Step: n, Generation: 1}, event.Decided{Step: n, Generation: 1, Verdict: verdict, Good: good(snapshot)})
	}
	a, b, reworded, c := event.Item{ID: "a", Title: "A"}, event.Item{ID: "b", Title: "B"}, event.Item{ID: "a2", Title: "A, reworded"}, event.Item{ID: "c", Title: "C"}
	add(event.Measured{Generation: 1, Good: good("0")}, event.PlanRead{Current: a})
	step(1, event.Kept, "1")
	add(event.ItemEnded{Item: a, Fate: event.ItemDeferred}, event.PlanRead{Current: b})
	step(2, event.Rejected, "1")
	add(event.Review{Opinion: event.Reject, Findings: "wrong"}, event.ItemEnded{Item: b, Fate: event.ItemBlocked})
	add(event.PlanCopied{}, event.Revised{Good: good("edited")}, event.PlanRead{Current: reworded, Renamed: map[string]event.Item{"a": reworded}})
	step(3, event.Kept, "3")
	add(event.Review{Opinion: event.NotReviewed}, event.ItemEnded{Item: reworded, Fate: event.ItemDone}, event.Revised{Good: good("ticked")}, event.PlanRead{Current: c})

	var got []string
	for _, item := range Items(events, 1) {
		line := fmt.Sprintf("%s (%s): %d kept, %q, %v", item.Title, item.Fate, len(item.Kept), item.Findings, item.NotReviewed)
		for _, change := range item.Changes {
			line += fmt.Sprintf("; %s to %s", change.From, change.To)
		}
		got = append(got, line)
	}
	const want = `A, reworded (done): 2 kept, "", true; 0 to 1; edited to 3; 3 to ticked
B (blocked): 0 kept, "wrong", false
C (): 0 kept, "", false`
	if strings.Join(got, "\n") != want {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}
