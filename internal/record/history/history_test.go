package history

import (
	"fmt"
	"strings"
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

func TestAPendingStepSharesTheFateOfItsWork(t *testing.T) {
	// Each word is a step's verdict, in generation 1 unless it starts with "2:". "again:" judges step 2 again.
	for story, want := range map[string]string{
		"pending":                                 "-",
		"pending pending rejected":                "rolled_back@3 rolled_back@3 -",
		"pending kept pending discarded":          "kept@2 - rolled_back@4 -",
		"pending idle":                            "rolled_back@2 -",
		"pending abandoned kept":                  "rolled_back@0 -",
		"pending 2:pending 2:kept":                "- kept@3 -",
		"2:pending pending abandoned":             "- rolled_back@0",
		"pending rejected kept again:kept":        "kept@2 - - -",
		"pending rejected again:pending":          "- - -",
		"pending rejected again:pending rejected": "rolled_back@4 - rolled_back@4 -",
	} {
		var launches Launches
		for word := range strings.FieldsSeq(story) {
			if word == "abandoned" {
				launches.Add(event.Event{Generation: 1, Body: event.Abandoned{}})
				continue
			}
			l := event.Launched{Launch: len(launches) + 1, Step: len(launches) + 1, Generation: 1}
			if verdict, found := strings.CutPrefix(word, "2:"); found {
				word, l.Generation = verdict, 2
			}
			if word, l.Again = strings.CutPrefix(word, "again:"); l.Again {
				l.Step = 2
			}
			launches.Add(event.Event{Body: l})
			launches.Add(event.Event{Launch: l.Launch, Body: event.Decided{Step: l.Step, Verdict: event.Verdict(word)}})
		}
		var fates []string
		for _, l := range launches {
			fates = append(fates, strings.Replace(fmt.Sprintf(" %s@%d", l.Fate, l.FateStep), " @0", " -", 1))
		}
		if got := strings.TrimSpace(strings.Join(fates, "")); got != want {
			t.Errorf("%s gives %s, not %s", story, got, want)
		}
	}
}
