package loop

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/loop/prompt"
)

// mostDiff is as much of a diff as a reviewer's prompt holds. It can read the rest in the workspace.
const mostDiff = 100 << 10

// A reviewer has a second model look at work that the gates have passed.
type reviewer struct {
	*scope
	launcher *launcher
}

// review launches the reviewer. Its opinion is recorded by conclude, from the journal, so that a kill in
// between cannot lose a rejection.
func (r *reviewer) review(ctx context.Context, s state.Lane) error {
	if standing, ok := standingRejection(s.Generation); ok {
		return r.ledger.Append(standing)
	}
	submission, err := r.submission(s)
	if err != nil {
		return err
	}
	q := question{to: r.Roster.Reviewer, env: []string{"FURROW_REVIEW=1"}, launched: event.Launched{Review: true, Item: r.permit.Item}}
	if q.prompt, err = submission.Question(); err != nil {
		return err
	}
	_, err = r.launcher.ask(ctx, q)
	return err
}

// standingRejection answers a claim that brings neither a change nor a new argument. Asking again would only
// be waiting for a kinder roll of the dice.
func standingRejection(g state.Generation) (event.Review, bool) {
	w, last := g.Work, g.ThisRun.Last
	stands := claimAccepted(g) && w.Rejection.Claims > 0 && w.Rejection.Tree == g.Good.Tree && (last.Why == "" || last.Why == w.Rejection.Why)
	return event.Review{Step: last.Step, Item: w.Item, OfClaim: true, Opinion: event.Reject, Findings: w.Findings, Standing: true}, stands
}

// opinionOf reads the review out of the reviewer's launch. ok is false if that does not count as a try.
func opinionOf(g state.Generation, ended event.LaunchEnded) (review event.Review, ok bool) {
	if g.ThisRun.Last == nil {
		return review, false
	}
	review = event.Review{Step: g.ThisRun.Last.Step, Item: g.Work.Item, OfClaim: claimAccepted(g)}
	// Doubt goes against the work: a rejection counts wherever it stands and however the launch ended, and
	// an acceptance only as the last word of a sound one.
	switch word, findings, final := splitVerdict(ended.Summary); {
	case word == "reject" || word == "rejected":
		review.Opinion, review.Findings = event.Reject, cmp.Or(findings, "(The reviewer gave no reason.)")
	case (word == "accept" || word == "accepted") && final && ended.Outcome == event.OK:
		review.Opinion, review.Findings = event.Accept, findings
	case ended.CutOff || ended.Unseen || g.ThisRun.Reviewing.WaitsOut(ended.Outcome):
		return review, false
	case g.ThisRun.Reviewing.Tried:
		review.Opinion = event.NotReviewed
	default:
		review.Opinion = event.NoVerdict
	}
	if review.Opinion == event.NoVerdict || review.Opinion == event.NotReviewed {
		review.Findings = cmp.Or(text.Line(ended.Reason, 300), "its reply did not end with a verdict")
	}
	return review, true
}

// conclude closes the reviewer's launch.
func (r *reviewer) conclude(s state.Lane) error {
	events := []event.Body{event.SetAside{}}
	if review, ok := opinionOf(s.Generation, *s.Launch.Ended); ok {
		events = append(events, review)
	}
	return r.ledger.Append(events...)
}

// submission gathers what the reviewer is shown.
func (r *reviewer) submission(s state.Lane) (sub prompt.Submission, err error) {
	sub = prompt.Submission{
		OfClaim: claimAccepted(s.Generation), Plan: r.Config.Loop.Plan, Rubric: r.Rubric, Findings: s.Work.Findings,
		Argument: s.ThisRun.Last.Why, Gates: s.Good.Gates, Messages: s.Messages, Asks: s.Asks,
	}
	if sub.Goal, err = r.launcher.goal(s); err != nil {
		return sub, err
	}
	if sub.Item, err = r.launcher.planner.brief(s); err != nil {
		return sub, err
	}
	spans := s.Work.Spans
	if !sub.OfClaim {
		spans = []state.Span{s.Work.LastKept}
	}
	diff := &text.Ends{HeadSize: mostDiff}
	for _, span := range spans {
		changes, err := r.ws.Between(span.From, span.To)
		if err == nil {
			err = r.writeDiff(diff, span)
		}
		if err != nil {
			return sub, err
		}
		sub.Paths = union(sub.Paths, snapshot.Paths(changes))
	}
	sub.Diff = r.Vault.Redact(strings.TrimRight(diff.String(), "\n"))
	return sub, nil
}

// writeDiff leaves out the notes, which are the agent's own account of its work.
func (r *reviewer) writeDiff(to io.Writer, span state.Span) error {
	patch, w := io.Pipe()
	defer patch.Close()
	go func() { w.CloseWithError(r.Site.Store.Patch(span.From, span.To, w)) }()
	lines, isNote, atStart := bufio.NewReader(patch), false, true
	for {
		line, err := lines.ReadSlice('\n')
		if names, found := strings.CutPrefix(string(line), "diff --git a/"); found && atStart {
			path, _, _ := strings.Cut(names, " b/")
			isNote = r.ws.IsNote(path)
		}
		if !isNote {
			_, _ = to.Write(line) // it keeps what it has room for
		}
		if atStart = err == nil; !slices.Contains([]error{nil, bufio.ErrBufferFull}, err) {
			if err == io.EOF {
				return nil
			}
			return err
		}
	}
}
