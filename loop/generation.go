package loop

import (
	"time"

	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/agenda"
	"github.com/furrow/furrow/internal/base/awake"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/logs"
	"github.com/furrow/furrow/internal/record/state"
)

// A scope is what the parts of one generation share.
type scope struct {
	Setting
	ledger Ledger
	ws     *generations.Workspace
	away   *away  // nil if its commands run on this machine
	permit Permit // of the turn under way
	Awake  awake.Holder

	// What this process knows, and the journal does not.
	built   bool // the workspace has just been made
	adopted bool // the person has had no chance to edit since the files were last looked at
	pauses  int  // the run's count of waits, as last seen
	probed  bool // the check that is down has been tried since the last wait
	madeUp  bool // missing commits have been tried since the last launch
	// underWay is false until the refs are first found as recorded, and again when the person says to go
	// on. Until then furrow takes the checkout as it is, whatever branch that is on.
	underWay bool
}

// A generation is the parts that make its moves. Each uses only those above it.
type generation struct {
	*scope
	confinement *confinement // starts commands
	waiter      *waiter      // waits for the person, or for time to pass
	placer      *placer      // finds it a worker
	keeper      *keeper      // saves, commits and rolls back
	refs        *refWatch    // notices what the person and the agent do with git
	planner     *planner     // works through the plan
	checker     *checker     // runs the checks on a step
	measurer    *measurer    // runs them on the last good state
	adopter     *adopter     // takes in the person's edits
	launcher    *launcher    // starts the harness
	reviewer    *reviewer    // has the work reviewed
	circles     *circles     // watches for collapse
	asker       *asker       // deals with the agent's asks

	failed               bool // its last turn did, so it is to be opened afresh
	kills, interruptions int  // moves running that were cut short by a killed git, or by the person's
}

// openGeneration makes everything that works in a workspace.
func openGeneration(setting Setting, ledger Ledger, layout generations.Layout) (*generation, error) {
	lane := ledger.Lane()
	confinement, err := newConfinement(setting, ledger, layout)
	if err != nil {
		return nil, err
	}
	s := &scope{Setting: setting, ledger: ledger, Awake: setting.KeepAwake.Holder(lane.Number), built: layout.Built, pauses: lane.Run.Pauses}
	if s.ws, err = setting.Site.Open(lane, layout, confinement.git(), ledger.Append); err != nil {
		confinement.gitServer.Close()
		return nil, err
	}
	g := &generation{scope: s, confinement: confinement, waiter: &waiter{s}, keeper: &keeper{s}}
	if g.placer = (&placer{scope: s, waiter: g.waiter}); s.Fleet != nil {
		s.away = &away{scope: s}
	}
	g.refs = &refWatch{scope: s, keeper: g.keeper, waiter: g.waiter}
	g.planner = &planner{planFile: &planFile{scope: s, known: map[blobID]*agenda.Plan{}}, keeper: g.keeper, waiter: g.waiter}
	g.checker = &checker{scope: s, planner: g.planner, confinement: confinement, keeper: g.keeper, usual: map[string]time.Duration{}}
	g.measurer = &measurer{s, confinement, g.keeper, g.checker}
	g.adopter = &adopter{s, g.keeper, g.refs, g.checker, g.measurer}
	g.launcher = &launcher{scope: s, confinement: confinement, planner: g.planner}
	g.reviewer = &reviewer{s, g.launcher}
	g.circles = &circles{scope: s, confinement: confinement, launcher: g.launcher}
	g.asker = &asker{s, confinement, g.keeper, g.waiter}
	return g, confinement.spareSteering(s.ws)
}

// close ends the one process that a generation keeps between turns. It starts again if it is needed.
func (g *generation) close() { g.confinement.gitServer.Close() }

// ignoredSince lists the ignored paths in which the last command has written, which began at a moment.
func (s *scope) ignoredSince(work generations.Work, began time.Time) []string {
	if s.away != nil {
		return s.away.last.Ignored
	}
	return s.ws.IgnoredSince(work, began)
}

// unplaced reports whether the generation needs a worker before any command can run.
func unplaced(s state.Lane, p Permit) bool { return p.Away && !s.Place.Held }

// warn tells the person of something that does not stop the run.
func warn(ledger Ledger, message string) error {
	return ledger.Append(event.Notice{Text: message, Warning: true})
}

func logsOf(task home.Task) logs.Dir { return logs.Dir(task.Logs()) }

// few returns as many paths as an event names.
func few(paths []string) []string { return event.Few(paths) }

func last[T any](items []T, n int) []T { return items[max(0, len(items)-n):] }
