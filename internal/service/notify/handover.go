package notify

import (
	"fmt"
	"slices"

	"github.com/furrow/furrow/internal/record/event"
)

// A handover is a harness that needs the person, while another does its work. The run does not
// wait then, so nothing else would tell them.
type handover struct {
	from, to   string // to is empty until another harness is seen to work
	outcome    event.Outcome
	reason     string
	generation int // a sibling that has another harness takes over nothing
}

func (h handover) String() string {
	return fmt.Sprintf("%s cannot work (%s): %s\nThe run goes on with %s, and tries %[1]s again from time to time.", h.from, h.outcome, h.reason, h.to)
}

// handovers follows the launches of a run.
type handovers struct {
	launch event.Launched         // that the last event was about
	open   map[int]event.Launched // the latest of each generation
	all    []handover
}

// follow returns the handovers that an event makes news: each once, until its harness has worked again.
func (hs *handovers) follow(e event.Event) []handover {
	if launch, ok := hs.open[e.Generation]; ok {
		hs.launch = launch
	}
	switch b := e.Body.(type) {
	case event.RunOpened:
		*hs = handovers{}
	case event.Launched:
		if hs.open == nil {
			hs.open = map[int]event.Launched{}
		}
		hs.launch, hs.open[b.Generation] = b, b
	case event.GenerationEnded:
		delete(hs.open, b.Generation)
	case event.Spent:
		if b.Usage != (event.Usage{}) {
			return hs.working()
		}
	case event.LaunchEnded:
		switch {
		case hs.launch.Again: // no harness ran
		case b.Outcome.MakesStep(false):
			hs.all = slices.DeleteFunc(hs.all, hs.launched)
			return hs.working()
		case b.Outcome.NeedsPerson() && !slices.ContainsFunc(hs.all, hs.launched):
			hs.all = append(hs.all, handover{from: hs.launch.Harness, outcome: b.Outcome, reason: b.Reason, generation: hs.launch.Generation})
		}
	}
	return nil
}

func (hs *handovers) launched(h handover) bool { return h.from == hs.launch.Harness }

// working notes that the latest launch has got to work.
func (hs *handovers) working() (news []handover) {
	for i, h := range hs.all {
		if _, goesOn := hs.open[h.generation]; h.to == "" && !hs.launched(h) && (!goesOn || h.generation == hs.launch.Generation) {
			hs.all[i].to = hs.launch.Harness
			news = append(news, hs.all[i])
		}
	}
	return news
}
