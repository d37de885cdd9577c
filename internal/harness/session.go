package harness

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/harness/mailbox"
	"github.com/furrow/furrow/internal/record/event"
)

const (
	maxActivity = 4000 // bytes
	maxSummary  = 2000 - len("…")
	pollEvery   = 100 * time.Millisecond
	// patience is how long a harness may sit on a failure that no retry will cure.
	patience = 15 * time.Second
)

// A session is one launch under way. A reader calls its methods to say what the harness reported,
// and the session decides what follows from that.
type session struct {
	harness *Harness
	launch  Launch
	cancel  func()
	scratch *os.Root

	mu             sync.Mutex // held while the reader is called, and so in every method that it calls
	reader         reader
	stdout, stderr *stream
	mail           *mailbox.Box   // nil unless the harness takes messages in mid-step
	posted         map[string]int // the person's messages that wait in it, by file name

	usage   event.Usage
	zone    zone
	summary string
	payer   event.Payer
	onPlan  bool // as the agent's was when the launch began
	windows []event.Window
	stray   string // the last line on stdout that should have been an event

	begun        bool   // it has printed an event
	refusedFlag  string // how it refused its command line, if it did
	refusedTools []string
	doubt        ending    // what a success came to if no file changed, where the reader can tell
	lastSign     time.Time // of life
	stalled      bool      // it was ended for want of one

	reported    ending    // the end as the harness reported it
	reportedAt  time.Time // zero if it has gone on working since
	trouble     ending    // why model calls have been failing, since the last one that was answered
	stuckSince  time.Time // when that became a cause that no retry will cure
	interrupted ending    // why furrow ended the launch
}

func newSession(a *Harness, l Launch, cancel func()) *session {
	if l.Observer == nil {
		l.Observer = unobserved{}
	}
	s := &session{harness: a, onPlan: a.onPlan.Load(), launch: l, cancel: cancel, zone: zone{setting: a.settings.SmartZone}, posted: map[string]int{}}
	s.reader = a.adapter.read(s)
	skipped := func() { s.note(fmt.Sprintf("skipped a line of output longer than %d MiB", maxLine>>20)) }
	s.stdout = &stream{mu: &s.mu, line: s.watched(s.reader.stdout), skipped: skipped, wrote: s.alive}
	s.stderr = &stream{mu: &s.mu, line: s.watched(s.reader.stderr), skipped: skipped, wrote: s.alive}
	return s
}

func (s *session) watched(read func(string)) func(string) {
	return func(line string) {
		s.watchUsage(line)
		read(line)
	}
}

func (s *session) show(kind event.ActivityKind, what string) {
	s.alive()
	if what = strings.TrimRight(what, " \t\r\n"); what != "" {
		s.launch.Observer.Activity(event.Activity{Kind: kind, Text: shortened(kind, what)})
	}
}

// shortened keeps both ends of long prose, since a verdict comes last.
func shortened(kind event.ActivityKind, what string) string {
	if kind != event.Said || len(what) <= maxActivity {
		return text.Head(what, maxActivity)
	}
	return text.Head(what, maxActivity*3/4) + "\n" + text.Tail(what, maxActivity/4)
}

// said records the agent's prose. The last of it is the summary.
func (s *session) said(prose string) {
	s.summarise(prose)
	s.show(event.Said, prose)
}

func (s *session) summarise(prose string) {
	if prose = strings.TrimSpace(prose); prose != "" {
		s.summary = text.Head(prose, maxSummary)
	}
}

// event parses a line of a stream of JSON events. Any other line is the harness's own complaint.
func (s *session) event(line string) (e gjson.Result, kind string) {
	if trimmed := strings.TrimSpace(line); strings.HasPrefix(trimmed, "{") && strings.HasSuffix(trimmed, "}") {
		e, s.begun = gjson.Parse(trimmed), true
		return e, e.Get("type").Str
	}
	if line[0] != '{' {
		s.stray = line
		s.note(line)
	}
	return gjson.Result{}, ""
}

func (s *session) did(call string)   { s.show(event.Did, call) }
func (s *session) got(output string) { s.show(event.Got, output) }
func (s *session) note(what string)  { s.show(event.Stumble, what) }

// called records a model call that was answered. total is the usage of the whole launch so far;
// context is the size of the main conversation at this call, or 0 if the call does not show it.
func (s *session) called(total event.Usage, context int64) {
	s.answered()
	s.followZone(context)
	s.spent(total)
}

// answered records that the model is being reached.
func (s *session) answered() { s.trouble, s.stuckSince = ending{}, time.Time{} }

// spent records the usage of the whole launch so far, and enforces the budgets.
func (s *session) spent(total event.Usage) {
	s.usage, s.begun = total, true
	s.alive()
	s.launch.Observer.Progress(Progress{Usage: total, Context: s.zone.context, Zone: s.zone.size()})
	switch l := s.launch; {
	case l.MaxCost > 0 && total.Cost >= l.MaxCost && !total.CostEstimated: // Claude Code holds to the budget by its own figures
		s.interrupt(costSpent)
	case l.MaxTokens > 0 && total.Tokens.Counted() >= l.MaxTokens:
		s.interrupt(ending{outcome: event.Capped, reason: "the token budget is spent"})
	}
}

var costSpent = ending{outcome: event.Capped, reason: "the cost budget is spent"}

// quota records a reading of the subscription's windows.
func (s *session) quota(windows []event.Window) {
	if len(windows) > 0 {
		s.windows, s.payer = windows, cmp.Or(s.payer, event.Subscription) // a gateway may pass on the windows of its own account
		s.launch.Observer.Quota(windows)
	}
}

// keyPays records that the harness says that it bills a key. A launch that was taken for a
// subscription's has no budget, so it is ended, and the next one gets that.
func (s *session) keyPays() {
	if s.onPlan && s.launch.MaxCost == 0 {
		s.interrupt(ending{outcome: event.Transient, reason: s.harness.Name + " bills an API key and not the subscription, so it is started again under the cost budget"})
	}
	s.payer, s.onPlan = event.APIKey, false
	s.harness.onPlan.Store(false)
}

// overage records that calls are now being paid for, until the given reset.
func (s *session) overage(until time.Time) {
	if !s.launch.Overage && !s.interrupted.firm {
		s.interrupted = ending{
			outcome: event.RateLimited, resetsAt: until, firm: true, overage: true,
			reason: "the subscription's limit is reached and paid overage has begun; set [quota] overage = true to allow it",
		}
		s.cancel()
	}
}

// stumbled records a failed model call that the harness will get over or give up on by itself.
// It explains the launch if nothing more is heard.
func (s *session) stumbled(cause ending) {
	if !cause.explained() {
		cause.outcome = event.Transient
	}
	s.trouble, s.stuckSince = cause, time.Time{}
}

// retrying is stumbled for a harness that would go on for minutes or hours over a cause that no
// retry will cure. The second such failure in a row ends the launch, as does a silence after the first.
func (s *session) retrying(cause ending) {
	again := !s.stuckSince.IsZero()
	if s.stumbled(cause); !cause.lasting() {
		return
	}
	if s.stuckSince = s.harness.now(); again {
		s.interrupt(cause)
	}
}

// end records the end as the harness reports it. A later report replaces an earlier one.
func (s *session) end(e ending) {
	if s.reported, s.reportedAt = e, (time.Time{}); e.known() {
		s.reportedAt = s.harness.now()
	}
}

// interrupt ends the launch. The first cause stands.
func (s *session) interrupt(cause ending) {
	if !s.interrupted.known() {
		s.interrupted = cause
		s.cancel()
	}
}

type unobserved struct{}

func (unobserved) Activity(event.Activity) {}
func (unobserved) Progress(Progress)       {}
func (unobserved) Quota([]event.Window)    {}
func (unobserved) Delivered(int)           {}
