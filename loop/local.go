package loop

import (
	"context"

	"github.com/furrow/furrow/internal/record/event"
)

// Local runs turns on this machine, one at a time.
type Local struct {
	setting Setting
	current *generation // nil before the first turn, and after one that failed
	last    *generation // the latest, even if it failed
}

// NewLocal returns a runner that has taken no turn yet.
func NewLocal(s Setting) *Local { return &Local{setting: s} }

// Take takes a turn. Cancelling the context is stop --now. After an error, the next turn starts afresh
// from the journal.
func (r *Local) Take(ctx context.Context, p Permit, ledger Ledger) (Report, error) {
	g, err := r.open(p, ledger)
	if err != nil {
		return Report{}, err
	}
	report, err := g.take(ctx)
	if err != nil {
		r.current = nil
	}
	return report, err
}

// ReadQuota asks the permit's harness how much of its subscription is used.
func (r *Local) ReadQuota(ctx context.Context, p Permit, ledger Ledger) ([]event.Window, event.Usage, error) {
	g, err := r.open(p, ledger)
	if err != nil {
		return nil, event.Usage{}, err
	}
	agent := g.Roster.Find(p.Harness)
	launch, err := g.launcher.harnessLaunch(ledger.Lane(), agent, asAdviser)
	if err != nil {
		return nil, event.Usage{}, err
	}
	return agent.Quota(ctx, launch)
}

// Reclaim deletes the oversized files that furrow is holding, and lists them.
func (r *Local) Reclaim() (deleted []string) {
	if r.last == nil || r.setting.Site.Rehearsing != "" {
		return nil
	}
	s := r.last.ledger.Lane()
	return r.last.ws.Reclaim(s.Good, s.Launch != nil)
}

// Close ends what the runner keeps running between turns.
func (r *Local) Close() {
	if r.last != nil {
		r.last.close()
	}
}

// open returns the permit's generation, with its workspace made.
func (r *Local) open(p Permit, ledger Ledger) (*generation, error) {
	if r.current == nil || r.current.permit.Generation != p.Generation {
		r.Close()
		layout, err := r.setting.Site.Lay(ledger.Lane())
		if err != nil {
			return nil, err
		}
		if r.current, err = openGeneration(r.setting, ledger, layout); err != nil {
			return nil, err
		}
		r.current.underWay = r.last != nil && r.last.underWay
		r.last = r.current
	}
	r.current.permit = p
	return r.current, nil
}
