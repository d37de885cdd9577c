package harness

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/harness/failure"
	"github.com/furrow/furrow/internal/record/event"
)

const maxReason = 400 // characters

// An ending is an outcome with its cause. The zero value means that none is known.
type ending struct {
	outcome  event.Outcome
	reason   string
	resetsAt time.Time
	overage  bool // the limit is that further calls would be paid for
	firm     bool // as an interruption, it stands even if the harness gets to an end of its own
}

var succeeded = ending{outcome: event.OK}

func (e ending) known() bool { return e.outcome != "" }

// explained reports whether e is a failure whose cause is known.
func (e ending) explained() bool {
	return e.known() && e.outcome != event.OK && e.outcome != event.Failed && e.outcome != event.Killed
}

// lasting reports whether trying again at once is useless.
func (e ending) lasting() bool { return e.outcome == event.RateLimited || e.outcome.NeedsPerson() }

// conclude is called once the process has gone. cancelled is why the caller's context ended, if it did.
func (s *session) conclude(ended proc.Result, cancelled error) Result {
	s.stdout.flush()
	s.stderr.flush()
	s.reader.finish(ended)
	e := s.decide(ended, cancelled)
	if e.outcome != event.RateLimited {
		e.resetsAt = time.Time{}
	}
	if e.outcome != event.OK {
		e.reason = cmp.Or(text.Line(e.reason, maxReason), s.harness.Name+" gave no reason")
	}
	result := Result{
		Outcome: e.outcome, Reason: e.reason, ResetsAt: e.resetsAt, Overage: e.overage,
		Summary: strings.Clone(s.summary), Usage: s.usage, PeakContext: s.zone.peak, Payer: s.payer,
	}
	if e.outcome == event.OK {
		result.Stall = s.stall()
	}
	return result
}

func (s *session) decide(ended proc.Result, cancelled error) ending {
	var budget Cap
	switch {
	case ended.Ending == proc.Cancelled && errors.As(cancelled, &budget):
		return ending{outcome: event.Capped, reason: string(budget)}
	case ended.Ending == proc.Cancelled && cancelled != nil:
		return ending{outcome: event.Killed, reason: "the launch was cut off"}
	case s.stalled:
		return s.interrupted
	case s.interrupted.known():
		// The harness may have got to its own end before the signal got to it.
		if !s.interrupted.firm && (s.reported.outcome == event.OK || s.reported.explained()) {
			return s.reported
		}
		return s.interrupted
	case ended.Ending == proc.Lost:
		return ending{outcome: event.Killed, reason: cmp.Or(lastLines(s.stderr.end(), 1), "the process that watched the harness was killed")}
	case ended.Ending != proc.Exited:
		return s.hung(ended.Ending)
	case s.reported.known():
		return s.reported
	}
	return s.unreported(ended.Exit)
}

func (s *session) hung(how proc.Ending) ending {
	switch {
	case s.reported.explained(), s.reported.outcome == event.OK && !s.reportedAt.IsZero():
		return s.reported
	case s.trouble.known():
		return s.trouble
	case how == proc.Stalled:
		return ending{outcome: event.Timeout, reason: "the harness printed nothing and changed no file for " + text.Span(s.harness.settings.IdleTimeout.Std())}
	}
	return ending{outcome: event.Timeout, reason: "the harness was still running after " + text.Span(s.harness.settings.Timeout.Std())}
}

// unreported explains a harness that exited without saying how its work ended.
func (s *session) unreported(exit int) ending {
	if cannotStart(exit) {
		return s.exited(event.Setup, exit)
	}
	if s.refusedFlag != "" && !s.begun {
		return s.usageRefused()
	}
	if s.trouble.known() {
		return s.trouble
	}
	switch signal := syscall.Signal(exit - 128); signal {
	case syscall.SIGHUP, syscall.SIGINT, syscall.SIGKILL, syscall.SIGTERM:
		return ending{outcome: event.Killed, reason: fmt.Sprintf("%s was ended by a signal (%s)", s.harness.Name, signal)}
	}
	if e := s.classify(lastLines(failure.ErrorText(s.stderr.end()), 20) + "\n" + s.stray); e.explained() {
		return e
	}
	if exit == 0 {
		return ending{outcome: event.Failed, reason: s.harness.Name + " exited without reporting a result"}
	}
	return s.exited(event.Failed, exit)
}

func cannotStart(exit int) bool { return exit == 126 || exit == 127 }

func (s *session) exited(outcome event.Outcome, exit int) ending {
	reason := fmt.Sprintf("the harness exited with status %d", exit)
	if last := lastLines(failure.ErrorText(s.stderr.end()), 2); last != "" {
		reason += ": " + last
	}
	return ending{outcome: outcome, reason: reason}
}

func lastLines(s string, n int) string {
	s = strings.TrimSpace(s)
	start := len(s)
	for ; n > 0 && start >= 0; n-- {
		start = strings.LastIndexByte(s[:start], '\n')
	}
	return s[start+1:]
}
