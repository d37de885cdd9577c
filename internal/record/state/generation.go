package state

import (
	"time"

	"github.com/furrow/furrow/internal/record/event"
)

// Generation is one workspace and its history.
type Generation struct {
	Number   int
	Dir      string // relative to the task directory
	From     int
	FromStep int    // the last kept step of From at the time
	Origin   string // the task directory as it last saw it
	Aim      string
	Run      int    // the last that worked in it
	Prefix   string // see event.GenerationOpened
	Start    string // its first snapshot
	Commit   string // where its clone started
	Steps    int
	Kept     int
	LastStep time.Time
	Lineage  int // kept steps that it started from
	Usage    event.Usage

	Good         event.Good
	Checks       string // see event.Measured; "" until it is measured in this run
	Hooks        string
	Noise        event.Noise
	ScoreProblem string
	First        event.Good // as it was first measured
	Detailed     bool       // see event.Measured
	Outage       *event.Outage
	Flaky        []string        // the last few tests that flipped on a retry
	Verified     event.Verified  // at the last claim of done
	WentBack     *event.WentBack // until another step is kept
	Holdout      *event.HeldOut  // of Good

	Launch *Launch // under way, or ended and not yet dealt with
	Wait   *event.Waiting

	Left       string // the files as its last step left them, after any rollback
	Unjudged   bool   // the workspace holds work from a launch that was not a step
	Aside      string // the snapshot of that work
	CutOff     string // why the last launch was not a step
	Repairs    int    // pending steps since the last good state, by cause
	Explored   int
	Unsettled  string        // the snapshot to roll back from, until that is done
	Parked     *event.Parked // until it is put back
	Reinstall  bool          // the setup is to run again
	Held       []Held        // oldest first
	Owed       []event.Owed  // oldest first
	Followed   []string      // what the person has committed since Good was measured
	Unfollowed string        // the snapshot that was measured, if that list is not empty
	Unwiped    []string      // after the last launch

	Stint   Stint
	Tests   []string // files whose tests its kept steps weakened
	Ended   event.Reason
	Detail  string
	Tried   string
	Sketch  []uint32
	Repeats int
}

// Stint is a generation's record within one run.
type Stint struct {
	Start        string // the snapshot that it began with
	Doubted      bool   // the judge's last word was that it has collapsed
	FirstSeq     uint64
	Began        time.Time // when it was first measured, after any setup
	Steps        int
	Kept         int
	SinceBest    int
	Last         *event.Judged
	Finding      event.Finding
	Reviewed     int               // the value of Steps when the judge was last asked
	TestsQueried bool              // a claim of done has been sent back for a reason
	Verified     bool              // the last step's claim of done has been tried on the result as delivered
	Unclean      int               // claims of done that were sent back because a clean copy failed
	Mending      int               // steps taken in the present outage
	HeldAgain    int               // how often running work that was judged again has met another outage
	Probes       int               // tries since then
	Edited       map[string]string // for each path that the person has changed, the snapshot with their version
	Alone        []event.LeftAlone
}

// Held is work that was rolled back through no fault of its own, and is to be judged again.
type Held struct {
	Step, Run        int
	Base, Snapshot   string // the last good state at the time, and the work
	Harness, Summary string
	Signals          event.Signals
}

// Pending reports whether the workspace holds steps that are not good yet.
func (g Generation) Pending() bool { return g.Repairs+g.Explored > 0 }

// AsLeft returns the snapshot of the files as the agent last left them, or "" if that is not known.
func (g Generation) AsLeft() string {
	if g.Unjudged {
		return g.Aside
	}
	return g.Left
}

// HoldsWork reports whether the workspace or its repository may hold more than the last good state
// and the person's edits.
func (g Generation) HoldsWork() bool {
	return g.Launch != nil || g.Unjudged || g.Pending() || g.Unsettled != "" || g.Parked != nil
}

// InPlace reports whether this is furrow loop's generation.
func (g Generation) InPlace() bool { return g.Dir == "." }

// Generation returns the generation with this number.
func (s State) Generation(number int) (Generation, bool) {
	return find(s.Generations, func(g Generation) bool { return g.Number == number })
}

// Current returns the generation that the run works in, or the zero value.
func (s State) Current() Generation {
	g, _ := s.Generation(s.Run.Generation)
	return g
}
