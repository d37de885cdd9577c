package harness

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/harness/failure"
	"github.com/furrow/furrow/internal/record/event"
)

// This file tells a harness that is at work from one that has stalled, and names the stall.

// linger is how long a harness may stay after it has reported its end.
const linger = 15 * time.Second

// A Stall is what a launch that reported success really came to, if it has changed no file. Only
// the caller can tell whether it has.
type Stall struct {
	Outcome  event.Outcome // "" if there is no reason to doubt the launch
	Reason   string
	ResetsAt time.Time
}

// refused records that the harness did not let the agent run a command or change a file.
func (s *session) refused(tool string) {
	if tool = text.Line(tool, 40); !slices.Contains(s.refusedTools, tool) && len(s.refusedTools) < 5 {
		s.refusedTools = append(s.refusedTools, strings.Clone(tool))
	}
}

func (s *session) stall() Stall {
	if failure.MatchesAny(s.harness.settings.LimitPatterns, s.summary) {
		limit := s.classify(s.summary)
		return Stall{Outcome: event.RateLimited, Reason: text.Line(limit.reason, maxReason), ResetsAt: limit.resetsAt}
	}
	if len(s.refusedTools) > 0 {
		return Stall{Outcome: event.Setup, Reason: fmt.Sprintf(
			"%s refused the agent's calls of %s, and no file changed: allow them in its permission settings (yours, the project's or your company's) and in [harness] args",
			s.harness.Name, strings.Join(s.refusedTools, ", "))}
	}
	return Stall{Outcome: s.doubt.outcome, Reason: text.Line(s.doubt.reason, maxReason), ResetsAt: s.doubt.resetsAt}
}

// alive records a sign of life.
func (s *session) alive() { s.lastSign = time.Now() }

// resumed records that the harness goes on working, although it has reported an end.
func (s *session) resumed() { s.reportedAt = time.Time{} }

// checkLinger ends a harness that has stayed too long after its result, which stands.
func (s *session) checkLinger() {
	if !s.reportedAt.IsZero() && !s.interrupted.known() && s.harness.now().Sub(s.reportedAt) >= linger {
		s.note(fmt.Sprintf("%s was still running %s after its result, and was ended", s.harness.Name, text.Span(linger)))
		s.interrupt(s.reported)
	}
}

// checkIdle ends a launch that has shown no sign of life, and changed no file, for idle_timeout.
// It is called without the lock, since a large workspace takes a while to look through.
func (s *session) checkIdle(done <-chan struct{}) {
	limit := s.harness.settings.IdleTimeout.Std()
	s.mu.Lock()
	quiet := limit > 0 && time.Since(s.lastSign) >= limit && !s.interrupted.known()
	s.mu.Unlock()
	if !quiet {
		return
	}
	now := time.Now()
	changed := lastChange(cmp.Or(s.launch.Workspace, s.launch.Dir), done)
	s.mu.Lock()
	defer s.mu.Unlock()
	// Counted back from now, so that it stays on the clock that stands still while the machine sleeps.
	if at := now.Add(-now.Sub(changed)); !changed.IsZero() && at.After(s.lastSign) {
		s.lastSign = at
	}
	if now.Sub(s.lastSign) >= limit && !s.interrupted.known() && !closed(done) {
		s.stalled = true
		s.interrupt(s.hung(proc.Stalled))
	}
}

// lastChange returns when anything below root last changed. It leaves out .git, where editors
// write in the background, and times that lie in the future.
func lastChange(root string, done <-chan struct{}) (last time.Time) {
	_ = filepath.WalkDir(disk.RealPath(root), func(_ string, entry fs.DirEntry, err error) error {
		switch {
		case closed(done):
			return filepath.SkipAll
		case err != nil:
			return nil //nolint:nilerr // what cannot be read shows no change
		case entry.Name() == ".git" && entry.IsDir():
			return filepath.SkipDir
		}
		if info, err := entry.Info(); err == nil && info.ModTime().After(last) && time.Until(info.ModTime()) < time.Second {
			last = info.ModTime()
		}
		return nil
	})
	return last
}

func closed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
