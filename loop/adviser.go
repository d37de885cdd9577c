package loop

import (
	"context"
	"errors"
	"strings"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/internal/harness/roster"
	"github.com/furrow/furrow/internal/record/event"
)

// A question is put to a model that is to give its opinion, and change nothing: the reviewer on some work,
// or the judge on collapse.
type question struct {
	to       *roster.Entry
	prompt   string
	env      []string // as NAME=value; tells a command which question this is
	ranks    bool     // it runs among the copies that it compares, and sees no generation
	launched event.Launched
	maxCost  float64 // 0 for whatever is left
}

// ask puts a question, and leaves its launch for the caller to set aside. The reply is the launch's summary.
func (l *launcher) ask(ctx context.Context, q question) (ended event.LaunchEnded, err error) {
	if err := l.reach(ctx, q.to); err != nil {
		return ended, err
	}
	s, role, order := l.ledger.Lane(), asAdviser, l.order(q.to)
	if order.Prompt, order.Env = q.prompt, q.env; q.ranks {
		role = asRanker
	}
	for _, left := range []*backpressure.Left{&order.Billed, &order.Subscribed} {
		if q.maxCost > 0 && (left.Cost == 0 || left.Cost > q.maxCost) {
			left.Cost = q.maxCost
		}
	}
	start := func() (err error) {
		ended, err = l.start(ctx, s, q.to, role, order, q.launched)
		return err
	}
	if l.Sandbox != nil && !l.isAway(q.to) { // the workspace is read-only to it, so whatever changes meanwhile is the person's
		l.adopted = false
		err = start()
		return ended, err
	}
	work, err := l.ws.Capture(s.Good, "before a second opinion")
	if err != nil {
		return ended, err
	}
	if err = errors.Join(start(), l.ws.Editor.Discard(work, "changed during a second opinion")); err == nil && !s.Pending() && !s.Unchecked {
		_, err = l.ws.Branch.RestoreGit(s.Good.Git)
	}
	return ended, err
}

// splitVerdict takes a reply apart at its last line of the form "VERDICT: word ...". final is true if the
// word is the last thing that the reply says.
func splitVerdict(reply string) (word, rest string, final bool) {
	const markup = " \t\r\n*_`#>.!-\"'"
	lines := strings.Split(reply, "\n")
	for i := len(lines) - 1; i >= 0; i-- {
		label, said, _ := strings.Cut(strings.ToLower(lines[i]), ":")
		words := strings.Fields(strings.Trim(said, markup))
		if strings.Trim(label, markup) != "verdict" || len(words) == 0 {
			continue
		}
		after := strings.Join(lines[i+1:], "\n")
		if rest = strings.Join(lines[:i], "\n") + "\n" + after; len(words) > 1 {
			rest = reply // the line may hold the reason
		}
		return strings.Trim(words[0], markup+",;:"), strings.TrimSpace(rest), len(words) == 1 && strings.Trim(after, markup) == ""
	}
	return "", strings.TrimSpace(reply), false
}
