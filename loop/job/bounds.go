package job

import (
	"path/filepath"
	"slices"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/harness"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/loop/signals"
)

// What a worker reports is data. These make of it no more than a harness on the pilot could have left.

// BoundedUsage leaves out what would give a budget back, or overflow a sum.
func BoundedUsage(u event.Usage) event.Usage {
	const mostTokens, mostCost = 1 << 40, 1e6
	u = u.Beyond(event.Usage{})
	t := &u.Tokens
	t.Input, t.Output, t.CacheRead, t.CacheWrite = min(t.Input, mostTokens), min(t.Output, mostTokens), min(t.CacheRead, mostTokens), min(t.CacheWrite, mostTokens)
	u.Cost = min(u.Cost, mostCost)
	return u
}

// BoundedPayer is "" for one that furrow does not know.
func BoundedPayer(p event.Payer) event.Payer { return oneOf(p, "", event.Subscription, event.APIKey) }

func oneOf[T comparable](value, otherwise T, known ...T) T {
	if slices.Contains(known, value) {
		return value
	}
	return otherwise
}

// Bounded returns the news within bounds.
func (n News) Bounded() News {
	if a := n.Activity; a != nil {
		n.Activity = &event.Activity{Kind: oneOf(a.Kind, event.Stumble, event.Said, event.Did, event.Got), Text: text.Head(a.Text, 1<<20)}
	}
	if p := n.Progress; p != nil {
		n.Progress = &harness.Progress{Usage: BoundedUsage(p.Usage), Context: max(0, p.Context), Zone: max(0, p.Zone)}
	}
	return n
}

// Tell passes the news on.
func (n News) Tell(o harness.Observer) {
	switch {
	case n.Activity != nil:
		o.Activity(*n.Activity)
	case n.Progress != nil:
		o.Progress(*n.Progress)
	case n.Delivered != 0:
		o.Delivered(n.Delivered)
	}
}

// Bounded returns what a launch has left, within bounds. resolve makes an action's directory absolute.
func (l Launched) Bounded(resolve func(dir string) string) Launched {
	outcomes := []event.Outcome{
		event.OK, event.Timeout, event.Context, event.Capped, event.Transient, event.RateLimited, event.Auth, event.Billing, event.Setup, event.Killed,
	}
	l.Outcome, l.Stall.Outcome = oneOf(l.Outcome, event.Failed, outcomes...), oneOf(l.Stall.Outcome, "", append(outcomes, event.Failed)...)
	l.Reason, l.Stall.Reason, l.Summary, l.Committed = text.Head(l.Reason, 2000), text.Head(l.Stall.Reason, 2000), text.Head(l.Summary, 2100), text.Head(l.Committed, 8100)
	l.Usage, l.Payer, l.Signals = BoundedUsage(l.Usage), BoundedPayer(l.Payer), signals.Bounded(l.Signals)
	for i, ask := range l.Signals.Asks {
		if ask.Kind != event.Action {
			continue
		}
		if !filepath.IsLocal(ask.Dir) {
			ask.Dir = "."
		}
		l.Signals.Asks[i].Dir = resolve(ask.Dir)
	}
	return l
}

// Bounded returns the description of a seat within bounds.
func (o Opened) Bounded() Opened {
	o.TaskDir, o.Trees, o.Notices = text.Line(o.TaskDir, 4096), o.Trees[:min(len(o.Trees), 8)], o.Notices[:min(len(o.Notices), 20)]
	if !snapshot.IsID(o.Commit[:min(len(o.Commit), 40)]) || len(o.Commit) > 64 {
		o.Commit = ""
	}
	for i, notice := range o.Notices {
		o.Notices[i] = event.Notice{Text: text.Line(notice.Text, 1000), Warning: notice.Warning}
	}
	for label, payer := range o.Payers {
		o.Payers[label] = BoundedPayer(payer)
	}
	return o
}
