package web

import (
	"slices"
	"strconv"
	"strings"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/logs"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/ui/pages"
)

const (
	shownLogEnd = 150 << 10 // of each end of a log
	shownOthers = 12        // the list of steps has them all
)

// A stepPage shows one launch, whether or not it became a step.
type stepPage struct {
	page
	Step                       pages.Row
	Previous, Following        string
	Others                     []pages.Row // the launches that share its step's number
	Asks                       []repliedAsk
	Diff                       diff
	Together                   *diff // with the pending steps before it
	Prompt, Transcript, Checks string
}

type repliedAsk struct {
	event.Ask
	Reply view.Reply
}

func step(p page) (any, error) {
	number, _ := strconv.Atoi(p.request.PathValue("step"))
	l, ok := p.History.Launches.Step(number)
	if !ok {
		return nil, missing("this task has no step " + text.Quote(p.request.PathValue("step")))
	}
	return pageOfLaunch(p, l)
}

func launch(p page) (any, error) {
	number, _ := strconv.Atoi(p.request.PathValue("launch"))
	i := slices.IndexFunc(p.History.Launches, func(l view.Launch) bool { return l.Launch == number })
	if i < 0 {
		return nil, missing("this task has no launch " + text.Quote(p.request.PathValue("launch")))
	}
	return pageOfLaunch(p, p.History.Launches[i])
}

func pageOfLaunch(p page, l view.Launch) (any, error) {
	s := stepPage{page: p, Step: p.Row(l)}
	if running := p.Live && l.Verdict == "" && (l.Outcome == "" || s.Step.Word == "running"); p.Seen && !running {
		return nil, errSeen
	}
	if _, ok := p.History.Launches.Step(l.Step - 1); ok {
		s.Previous = p.Links.Step(l.Step - 1)
	}
	if _, ok := p.History.Launches.Step(l.Step + 1); ok {
		s.Following = p.Links.Step(l.Step + 1)
	}
	for _, other := range p.History.Launches {
		if other.Step == l.Step && other.Generation == l.Generation && other.Launch != l.Launch {
			s.Others = append(s.Others, p.Row(other))
		}
	}
	s.Others = s.Others[max(0, len(s.Others)-shownOthers):]
	read := func(part logs.Part) string {
		ends := text.Ends{HeadSize: shownLogEnd, TailSize: shownLogEnd}
		_, _ = ends.Write([]byte(logs.Dir(p.task.Logs()).Read(l.Launch, part)))
		return strings.TrimSpace(text.Plain(ends.String()))
	}
	s.Prompt, s.Transcript, s.Checks = read(logs.Prompt), read(logs.Transcript), read(logs.Checks)
	if l.Decided == nil {
		return s, nil
	}
	for _, ask := range l.Decided.Asks {
		s.Asks = append(s.Asks, repliedAsk{ask, p.History.Replies[ask.ID]})
	}
	if s.Diff = p.diff(l.Step, l.Decided.Before, l.Decided.Snapshot); l.Base != "" {
		s.Together = new(p.diff(l.Step, l.Base, l.Decided.Snapshot))
	}
	return s, nil
}

// Tone is that of the verdict that the step's work came to.
func (s stepPage) Tone() view.Tone { return view.ToneOf(view.InTheEnd(s.Step.Verdict, s.Step.Fate)) }

// Carried names the pending steps that Together takes in.
func (s stepPage) Carried() string { return view.Carried(s.Step.Launch) }
