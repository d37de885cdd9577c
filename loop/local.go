package loop

import (
	"cmp"
	"context"
	"sync"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/loop/job"
)

// Local takes turns: those of different generations at once, if it is asked to. Their commands run on this
// machine, or on the setting's workers.
type Local struct {
	setting Setting
	opening sync.Mutex // workspaces are built one at a time, since that uses the task's repository

	mu          sync.Mutex
	generations map[int]*generation
	released    *generation // the last to be, which may still hold oversized files
}

// NewLocal returns a runner that has taken no turn yet.
func NewLocal(s Setting) *Local {
	s.shared = newShared()
	return &Local{setting: s, generations: map[int]*generation{}}
}

// Take takes a turn. Cancelling the context is stop --now. After an error, the next turn starts afresh
// from the journal.
func (r *Local) Take(ctx context.Context, p Permit, ledger Ledger) (Report, error) {
	g, err := r.open(p, ledger)
	if err != nil {
		return Report{}, err
	}
	report, err := g.take(ctx)
	g.failed = err != nil
	return report, err
}

// ReadQuota asks the permit's harness how much of its subscription is used.
func (r *Local) ReadQuota(ctx context.Context, p Permit, ledger Ledger) ([]event.Window, event.Usage, error) {
	g, err := r.open(p, ledger)
	if err != nil {
		return nil, event.Usage{}, err
	}
	h := g.Roster.Find(p.Harness)
	launch, err := g.confinement.harnessLaunch(ledger.Lane(), h, asAdviser, job.Launch{})
	if err != nil {
		return nil, event.Usage{}, err
	}
	return h.Quota(ctx, launch)
}

// Reclaim deletes the oversized files that furrow is holding for a generation, or for the last one that
// ended if the number is 0, and lists them. Only that generation's goroutine may call it.
func (r *Local) Reclaim(number int) (deleted []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	g := cmp.Or(r.generations[number], r.released)
	if g == nil || r.setting.Site.Rehearsing != "" {
		return nil
	}
	s := g.ledger.Lane()
	return g.ws.Reclaim(s.Good, s.Launch != nil)
}

// Release ends what the runner keeps for a generation that has had its last turn.
func (r *Local) Release(number int) {
	r.mu.Lock()
	g := r.generations[number]
	r.released = cmp.Or(g, r.released)
	delete(r.generations, number)
	r.mu.Unlock()
	if g != nil {
		g.rest(true)
		g.confinement.removeOwnDirs()
	}
}

// Close ends what the runner keeps running between turns. No turn may be under way. Unless the run is over,
// its workers keep their directories.
func (r *Local) Close(over bool) {
	var resting sync.WaitGroup
	for _, g := range r.generations {
		resting.Go(func() { g.rest(over) })
	}
	resting.Wait()
}

func (g *generation) rest(over bool) {
	g.close()
	g.Awake.Release()
	if a := g.away; a != nil && over {
		a.leave()
	} else if a != nil && a.seat != nil {
		a.seat.Vacate()
	}
}

// open returns the permit's generation, with its workspace made.
func (r *Local) open(p Permit, ledger Ledger) (g *generation, err error) {
	r.mu.Lock()
	g = r.generations[p.Generation]
	r.mu.Unlock()
	if g == nil || g.failed {
		if g, err = r.reopen(g, ledger); err != nil {
			return nil, err
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.generations[p.Generation] = g
	}
	g.permit = p
	return g, nil
}

// reopen opens a generation from the journal. before is what it was until a turn failed, or nil.
func (r *Local) reopen(before *generation, ledger Ledger) (*generation, error) {
	if before != nil {
		before.close()
	}
	r.opening.Lock()
	defer r.opening.Unlock()
	layout, err := r.setting.Site.Lay(ledger.Lane())
	if err != nil {
		return nil, err
	}
	g, err := openGeneration(r.setting, ledger, layout)
	if err == nil && before != nil {
		if g.underWay = before.underWay; g.away != nil {
			g.away.seat = before.away.seat
		}
	}
	return g, err
}
