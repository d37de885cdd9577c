package metaloop

import (
	"strconv"
	"strings"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
	"github.com/furrow/furrow/metaloop/gc"
)

// A housekeeper says when [keep] is next applied in a run that goes on.
type housekeeper struct {
	last      time.Time
	took      time.Duration
	lastEnded int  // the generation that had ended last, by then
	warned    bool // of a failure
}

// due is every hour, or sooner if that is all that rolled-back work is kept for, and after each generation. It
// is never so often as to take more than a twentieth of the time.
func (h housekeeper) due(keep configs.Keep, lastEnded int) time.Time {
	pause := time.Hour
	if keep.RolledBack > 0 {
		pause = min(pause, keep.RolledBack.Std())
	}
	if keep.Generations > 0 && lastEnded != h.lastEnded {
		pause = 0
	}
	return h.last.Add(max(pause, 20*h.took))
}

// await returns the next outcome of a turn. Meanwhile it frees room, as [keep] or furrow gc asks: here, no
// generation is being opened and no permit given.
func (c *coordinator) await(outcomes <-chan outcome) outcome {
	for {
		var due <-chan time.Time
		if c.keeps() {
			due = time.After(c.housekeeper.due(c.Config.Keep, c.journal.State().Run.LastEnded).Sub(c.Now()))
		}
		select {
		case o := <-outcomes:
			return o
		case request := <-c.Hub.GCRequests():
			request.Answer(c.collect(request.GC, c.lanes.busy()))
		case <-due:
			c.applyKeep(c.lanes.busy())
		}
	}
}

// busy lists the generations that the turns under way use.
func (l lanes) busy() (numbers []int) {
	for number, lane := range l {
		if lane.turn == nil {
			continue
		}
		if numbers = append(numbers, number); lane.turn.Errand != nil && lane.turn.Errand.Compare != nil {
			numbers = append(numbers, lane.turn.Errand.Compare.A, lane.turn.Errand.Compare.B)
		}
	}
	return numbers
}

func (r *run) keeps() bool { return r.Config.Keep != (configs.Keep{}) && r.Site.Rehearsing == "" }

// applyKeep frees what [keep] lets go. A failure does not end the run.
func (r *run) applyKeep(busy []int) {
	start, h := r.Now(), &r.housekeeper
	freed, err := r.collect(gc.PolicyOf(r.Config.Keep, start), busy)
	r.Log.Debug("keep", "freed", freed, "spared", freed.Spared, "error", err)
	h.last, h.took, h.lastEnded = r.Now(), r.Now().Sub(start), r.journal.State().Run.LastEnded
	if err != nil && !h.warned {
		h.warned = true
		r.Log.Dropped("warn of a failed gc", r.journal.Append(event.Notice{Warning: true, Text: "[keep] could not free room: " + r.Vault.Redact(err.Error())}))
	}
}

func (r *run) collect(p control.GC, busy []int) (view.Freed, error) {
	s := r.journal.State()
	events, err := r.journal.Events(0, s.Seq)
	if err != nil {
		return view.Freed{}, err
	}
	return gc.Collect(gc.Task{Site: r.Site, State: s, Events: events, Append: r.journal.Append, Live: s.Run.Open, Busy: busy}, p)
}

// adviseSharing names the large data that a run is about to copy into each generation.
func (r *run) adviseSharing(s state.State, origin event.OriginSaved) (n notices) {
	var last state.Generation
	if len(s.Generations) > 0 {
		last = s.Generations[len(s.Generations)-1]
	}
	var names, quoted []string
	var size int64
	for _, bulk := range r.Site.WorthSharing(origin.Snapshot, last) {
		names, quoted, size = append(names, bulk.Name), append(quoted, strconv.Quote(bulk.Name)), size+bulk.Size
	}
	if len(names) > 0 {
		n.say("each generation gets its own copy of %s (%s); if that is data which the agent only reads, link it instead: shared = [%s] under [generations]",
			text.List(names, len(names)), configs.Size(size), strings.Join(quoted, ", "))
	}
	return n
}
