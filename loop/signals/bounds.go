package signals

import (
	"strings"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
)

// Bounded returns, of signals that another machine has read, no more than Read could have given.
func Bounded(s event.Signals) event.Signals {
	bounded := event.Signals{Done: s.Done, Stop: s.Stop, Why: text.Head(s.Why, 1010)}
	if s.Wait != nil {
		bounded.Wait = &event.WaitSignal{For: max(0, s.Wait.For), Why: text.Line(s.Wait.Why, 310)}
	}
	for _, ask := range s.Asks[:min(len(s.Asks), maxAsks)] {
		command, why := strings.Join(ask.Argv, " ")+ask.Dir, text.Head(ask.Text, maxAskText)
		switch {
		case ask.Kind == event.Capability:
			ask = event.Ask{Kind: ask.Kind, Name: text.Head(ask.Name, 100), Text: why}
		case ask.Kind == event.Action && len(ask.Argv) > 0 && ask.Argv[0] != "" && len(command) <= maxAskSize && !strings.Contains(command, "\x00"):
			ask = event.Ask{Kind: ask.Kind, Argv: ask.Argv, Dir: ask.Dir, Text: why}
		default:
			ask = question(ask.Text, ask.Options)
		}
		bounded.Asks = append(bounded.Asks, ask)
	}
	return bounded
}
