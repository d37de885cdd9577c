package state

import (
	"time"

	"github.com/furrow/furrow/internal/record/event"
)

// Generation is one workspace and its history. A "snapshot" here is the ID of a saved state of the files.
type Generation struct {
	Number     int
	Dir        string // relative to the task directory
	From       int    // the generation whose files it started from; 0 for the task directory's
	FromStep   int    // the last kept step of From at the time
	Origin     string // the snapshot of the task directory whose changes it has last taken in
	GoalDigest string // see event.RunOpened
	Run        int    // the number of the last run that worked in it
	Prefix     string // see event.GenerationOpened
	Start      string // its first snapshot
	Commit     string // the git commit that its clone started from
	Steps      int
	Kept       int
	LastStep   time.Time
	LastNumber int // of that step
	LastLaunch int
	Dealt      string // the harness that it was dealt, if any
	Effort     Effort // since then
	Harness    string // of its latest launch that was to be a step
	Lineage    int    // kept steps that it inherited from earlier generations
	Found      bool   // it goes back to a generation with no record, and so to more kept steps than are counted
	Usage      event.Usage
	Place      Place

	Good         event.Good // the last good state, to which a rollback returns
	Checks       string     // a digest of the gates and score that Good was measured with; "" until it is measured in this run
	Hooks        string     // see event.Measured
	Noise        event.Noise
	ScoreProblem string     // why Good has no score
	First        event.Good // its starting files, as they were first measured
	Handed       event.Good // From's last good state at the time, until its own files are measured; From may move on
	Detailed     bool       // see event.Measured
	Outage       *event.Outage
	Flaky        []string        // the last few tests that flipped on a retry
	Verified     event.Verified  // what a clean copy showed at the last claim of done
	WentBack     *event.WentBack // set until another step is kept
	Holdout      *event.HeldOut  // the held-out score of Good

	Launch *Launch // under way, or ended and not yet dealt with
	Wait   *event.Waiting

	Left       string        // the snapshot of the files as its last step left them, after any rollback
	Unchecked  bool          // the workspace holds work from a launch that was cut off, and so was not a step
	Aside      string        // the snapshot of that work
	CutOff     string        // why the last launch was not a step
	Repairs    int           // steps since Good that are pending because a gate is red
	Explored   int           // steps since Good that are pending because the score is no better yet
	Unsettled  string        // the snapshot to roll back from, until the rollback is done
	Parked     *event.Parked // work that is out of the workspace while Good is checked there
	Reinstall  bool          // the setup command is to run again
	Imported   bool          // it has yet to be set up and measured on this machine
	Held       []Held        // oldest first
	Owed       []event.Owed  // kept steps whose git commit failed, oldest first
	Followed   []string      // the commits that the person has made since Good was measured
	Unfollowed string        // the snapshot that was measured, if that list is not empty
	Unwiped    []string      // the person's uncommitted files that the last launch wiped and furrow put back

	Work        Work   // under way
	Deferred    []Work // begun, and put off for a reply
	PlanIn      string // the snapshot with the last plan that could be read
	PlanCopy    string // the snapshot with the person's own plan, as a copy last took that in
	Revision    *Revision
	NotReviewed []event.Review // the last few that ended with no verdict

	ToUndo []event.UndoAsked // oldest first
	Undone []event.Undone    // the last few steps that the person has had taken out

	ThisRun    ThisRun
	Tests      []string     // files whose tests its kept steps weakened
	Ended      event.Reason // why it ended; "" while it goes on
	Detail     string       // the same, in words
	Tried      string       // its approach in brief, for later generations to avoid
	Sketch     []uint32     // a fingerprint of that text; see collapse.Sketch
	Ranking    Ranking
	Removed    bool  // furrow gc has deleted its directory and its snapshots
	Merges     []int // the generations that it was made to merge
	ToBeRanked bool  // it is a merge, made by a run with a reviewer
	CutShort   bool  // the launch of its last kept step did not come to its own end
	Repeats    int   // an earlier generation that had the same idea, or 0
}

// ThisRun is the part of a generation's record that starts again with each run.
type ThisRun struct {
	Start        string    // the snapshot that it began with
	Doubted      bool      // the collapse judge's last word was that it has collapsed
	FirstSeq     uint64    // the sequence number of its first event
	Claimed      int       // the number of the step that it has begun; see State.NextStep
	Pauses       int       // as in Run, for its own waits
	Began        time.Time // when it was first measured, after any setup
	Steps        int
	Kept         int
	SinceBest    int               // steps since the score last improved
	Last         *event.Decided    // the last step
	Finding      event.Finding     // the collapse detector's, after that step
	Reviewed     int               // the value of Steps when the collapse judge was last asked
	TestsQueried bool              // a claim of done has been sent back to ask why tests were weakened
	Verified     bool              // the last step's claim of done has been tried on the result as delivered
	Unclean      int               // claims of done that were sent back because a clean copy failed
	Mending      int               // steps taken in the present outage
	HeldAgain    int               // how many times in a row held work has met another outage when it was checked again
	Probes       int               // how often furrow has looked whether the outage is over, since those steps
	Edited       map[string]string // for each path that the person has changed, the snapshot with their version
	Plan         Plan
	Reviewing    Reviewing
	Rest         *event.Waiting    // that is owed before the next step
	IdleRests    int               // how many steps running have done nothing but ask to wait
	Alone        []event.LeftAlone // paths that furrow neither saves nor restores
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
	if g.Unchecked {
		return g.Aside
	}
	return g.Left
}

// HoldsWork reports whether the workspace or its repository may hold more than the last good state
// and the person's edits.
func (g Generation) HoldsWork() bool {
	return g.Launch != nil || g.Unchecked || g.Pending() || g.Unsettled != "" || g.Parked != nil
}

// InPlace reports whether this is furrow loop's generation.
func (g Generation) InPlace() bool { return g.Dir == "." }

// Generation returns the generation with this number.
func (s State) Generation(number int) (Generation, bool) {
	for i := range s.Generations { // by index, since they are large
		if s.Generations[i].Number == number {
			return s.Generations[i], true
		}
	}
	return Generation{}, false
}

// Current returns the last generation that the run turned to, or the zero value.
func (s State) Current() Generation {
	g, _ := s.Generation(s.Run.Generation)
	return g
}

// Found lists the generations that were on disk when the run began, and that furrow has never worked in.
func (s State) Found() []event.FoundGeneration {
	return without(s.Run.Origin.Found, func(f event.FoundGeneration) bool { _, known := s.Generation(f.Number); return known })
}
