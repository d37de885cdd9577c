package metaloop

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/furrow/furrow/internal/base/awake"
	"github.com/furrow/furrow/internal/base/debuglog"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/confine/custody"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/journal"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
	"github.com/furrow/furrow/internal/service/notify"
	"github.com/furrow/furrow/loop"
)

// readerPatience is how long a starting run waits for readers to close the journal.
const readerPatience = 2 * time.Minute

// A run is a task that this process holds.
type run struct {
	inputs
	journal       *journal.Journal
	inbox         *inbox
	earlierOrigin event.OriginSaved // saves work when the task directory is saved again
	rehearsalDir  string
	made          []int  // the generations that this process has made
	storeReset    bool   // it has replaced a damaged snapshot store
	seen          uint64 // the last event from before it took the task
	housekeeper   housekeeper
	held          []func() // released in reverse
}

func (r *run) hold(release func()) { r.held = append(r.held, release) }

func (r *run) release() {
	for _, release := range slices.Backward(r.held) {
		release()
	}
}

// open takes the task and starts the run. Nothing is written for a task until its inputs are in order.
func open(ctx context.Context, o Options) (r *run, err error) {
	if o, err = o.Placed(ctx); err != nil {
		return nil, err
	}
	task, err := locate(o)
	if err != nil {
		return nil, err
	}
	r = &run{}
	defer func(r *run) {
		if err != nil {
			r.release()
		}
	}(r)
	forgotten := task.ID == "" && task.Home.Forgotten(task.Dir)
	if task.ID == "" {
		if r.inputs, err = checkInputs(ctx, o, task, state.State{}); err != nil {
			return nil, err
		}
	}
	if task, err = task.Home.Register(task.Dir); err != nil {
		return nil, fault.Setup(err)
	}
	j, err := r.take(task)
	if err != nil {
		return nil, err
	}
	from := view.Cursor{Event: r.seen}
	if err := recoverFromKill(task, j); err != nil {
		return nil, err
	}
	if r.Site == nil || j.State().Seq > 0 {
		if r.inputs, err = checkInputs(ctx, o, task, j.State()); err != nil {
			return nil, err
		}
	}
	if err := r.equip(task, j); err != nil {
		return nil, err
	}
	if err := r.begin(ctx, forgotten); err != nil {
		return nil, err
	}
	return r, r.serve(o, from)
}

// take locks the task, ends whatever a killed run has left running, and opens the journal.
func (r *run) take(task home.Task) (*journal.Journal, error) {
	lock, err := task.Lock()
	if err != nil {
		return nil, err
	}
	r.hold(func() { _ = lock.Close() })
	proc.Sweep(task.ID)
	j, seen, err := openJournal(task)
	if r.seen = seen; err != nil {
		return nil, err
	}
	r.hold(func() { _ = j.Close() })
	return j, nil
}

// recoverFromKill closes the launch that a killed run left open, and undoes what its agent may have
// done to the settings, before anyone reads them.
func recoverFromKill(task home.Task, j *journal.Journal) error {
	s := j.State()
	if err := closeOpenLaunches(j, false); err != nil {
		return err
	}
	atWork := func(g state.Generation) bool { return g.Launch != nil || s.PhaseOf(g, true) == state.Running }
	if idle := !slices.ContainsFunc(s.Active(), atWork) && (s.AnyWaits() || len(s.Asks.Open()) > 0); !s.Run.Open || idle {
		return nil // whatever has changed since, the person changed
	}
	notices, err := custody.Check(task, s.TaskFiles)
	if err != nil {
		return err
	}
	return j.Append(notices...)
}

// closeOpenLaunches leaves those on workers, which outlive furrow, unless all is set.
func closeOpenLaunches(j *journal.Journal, all bool) error {
	for _, launch := range j.State().UnderWay() {
		events := []event.Body{loop.Unseen(*launch)}
		if launch.Worker != "" && !all {
			continue
		} else if launch.Worker != "" {
			events = loop.LostWith(*launch, "a new run has begun")
		}
		if err := j.Ledger(launch.Generation).Append(events...); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) equip(task home.Task, j *journal.Journal) error {
	r.Task, r.Site.Task, r.journal, r.Hub = task, task, j, control.NewHub(j)
	r.Log = debuglog.Open(task.Path("debug.log"), r.Vault.Redact)
	r.Site.Log = r.Log
	r.hold(func() { _ = r.Log.Close() }) // there is nowhere left to report that
	r.inbox = &inbox{log: r.Log, Task: task, Journal: j, Reachable: r.opened.InPlace && r.Sandbox != nil}
	r.MountInbox, r.KeepAwake = r.inbox.mount, &awake.Keeper{Env: r.Vault.Env()}
	r.earlierOrigin = j.State().Run.Origin
	return errors.Join(r.keepSelf(), r.openStore())
}

// begin records the start, after closing what the run before has left open if this is a new one.
func (r *run) begin(ctx context.Context, forgotten bool) error {
	if err := closeOpenLaunches(r.journal, !r.opened.Resumed || len(r.workers()) == 0); err != nil {
		return err
	}
	s := r.journal.State()
	notices, err := r.briefing(ctx, s, forgotten)
	if err != nil {
		return err
	}
	for _, g := range s.Active() {
		if g.Launch == nil || r.opened.Resumed {
			continue
		}
		if err := r.journal.Ledger(g.Number).Append(event.SetAside{Changed: true}); err != nil {
			return err
		}
	}
	var events []event.Body
	if !r.opened.Resumed {
		for _, ask := range s.Asks.Open() {
			events = append(events, event.Replied{ID: ask.ID, Reply: event.Unanswered})
		}
	}
	if events = append(events, r.opened); r.Config.Generations.Parallel > 1 {
		events = append(events, event.SideBySide{Parallel: r.Config.Generations.Parallel})
	}
	return r.journal.Append(append(events, notices...)...)
}

// serve starts everything that goes on beside the loop.
func (r *run) serve(o Options, from view.Cursor) error {
	stop, err := r.Hub.Serve(r.Task)
	if err != nil {
		return errors.Join(err, r.close(loop.End{}, err))
	}
	r.hold(stop)
	r.hold(func() {
		if r.journal.State().Run.Ended() {
			r.Log.Removed(disk.RemoveAll(r.Task.Path("run")))
		}
	})
	r.hold(notify.Start(r.journal, r.Task, r.Config.Notify, r.Vault.All()))
	r.hold(notify.Listen(r.journal, r.Task, r.Config.Notify.Telegram, r.Vault.All()))
	if o.Watch != nil {
		r.hold(o.Watch(r.Hub, from))
	}
	r.hold(r.inbox.Watch())
	return nil
}

// Check reports what would keep Run from starting with these options. It changes nothing.
func Check(o Options) error {
	task, err := locate(o)
	if err != nil {
		return err
	}
	var u view.Update
	if task.ID != "" {
		u, err = control.Client{Task: task}.Look(context.Background(), control.Query{})
	}
	if errors.As(err, new(*journal.DamagedError)) {
		return nil // the run salvages it, and only then are its inputs known
	} else if err != nil {
		return err
	}
	_, err = checkInputs(context.Background(), o, task, u.State)
	return err
}
