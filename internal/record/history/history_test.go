package history

import (
	"testing"

	"github.com/furrow/furrow/internal/record/event"
)

func TestLaunchesThatOverlapKeepTheirOwnEvents(t *testing.T) {
	events := []event.Event{
		{Generation: 1, Launch: 1, Body: event.Launched{Launch: 1, Generation: 1}},
		{Generation: 2, Launch: 2, Body: event.Launched{Launch: 2, Generation: 2}},
		{Generation: 1, Launch: 1, Body: event.LaunchEnded{Summary: "one"}},
		{Generation: 1, Launch: 1, Body: event.Decided{Step: 1}},
		{Generation: 2, Launch: 2, Body: event.LaunchEnded{Summary: "two"}},
		{Generation: 2, Launch: 2, Body: event.Decided{Step: 2}},
		{Generation: 1, Body: event.Reviewed{Dismissed: true}},
	}
	launches := Of(events)
	if one, two := launches[0], launches[1]; one.Ended.Summary != "one" || one.Step != 1 || !one.Dismissed || two.Ended.Summary != "two" || two.Dismissed {
		t.Errorf("got %+v", launches)
	}
	var follower Follower
	var told string
	for _, e := range events {
		if launch, complete := follower.Add(e); complete {
			told += launch.Ended.Summary + " "
		}
	}
	if told != "one two " || len(follower.open) > 0 {
		t.Errorf("got %q, with %d left over", told, len(follower.open))
	}
}
