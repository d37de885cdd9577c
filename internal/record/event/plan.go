package event

// An Item names one entry of a plan.
type Item struct {
	ID    string `json:"id"` // unique in its plan
	Title string `json:"title"`
}

// PlanRead: how the plan stands in the last good state, and which item the next steps belong to.
type PlanRead struct {
	body
	File    string `json:"file"`              // relative to the task directory
	Problem string `json:"problem,omitempty"` // why it cannot be read; the rest is then as it last was
	Blob    string `json:"blob,omitempty"`    // identifies its content
	In      string `json:"in,omitempty"`      // a snapshot that has it

	Items   int  `json:"items"`
	Done    int  `json:"done"`
	Blocked int  `json:"blocked,omitempty"`
	Others  int  `json:"others,omitempty"`  // items besides Current that could be begun
	Waiting int  `json:"waiting,omitempty"` // items that wait for a reply
	Current Item `json:"current,omitzero"`  // none if nothing can be begun

	Renamed map[string]Item `json:"renamed,omitempty"` // begun or blocked items that were reworded, by their old ID
}

// PlanCopied: a workspace that is a copy has taken in the person's own plan.
type PlanCopied struct {
	body
	In string `json:"in"` // a snapshot that has the plan as the person wrote it
}

// ItemEnded: the steps that follow no longer belong to this item.
type ItemEnded struct {
	body
	Item Item   `json:"item"`
	Fate Fate   `json:"fate"`
	Why  string `json:"why,omitempty"`
	Step int    `json:"step,omitempty"` // its last one, from which its work can be restored
}

// Fate is what became of an item.
type Fate string

// The fates.
const (
	ItemDone     Fate = "done"
	ItemBlocked  Fate = "blocked"  // its work is taken out again
	ItemDeferred Fate = "deferred" // until its questions have a reply; its kept work stays
)

// Revised: furrow itself changes the last good state, as to tick an item. The files are changed after
// this is recorded, and then committed.
type Revised struct {
	body
	Good      Good   `json:"good"`
	Message   string `json:"message"`             // for the commit
	Remeasure bool   `json:"remeasure,omitempty"` // the checks may now give other results
	Reinstall bool   `json:"reinstall,omitempty"` // as in Decided
}

// RevisionCommitted: the repository's state with the last Revised in it. It is put in that state next.
type RevisionCommitted struct {
	body
	Git *Git `json:"git"`
}

// ReviewerSet: the run has a reviewer. It also keeps an older furrow, which would skip the reviews, from
// resuming the run.
type ReviewerSet struct {
	body
	Harness string `json:"harness"`
}

// Review: what the reviewer made of the work up to a step.
type Review struct {
	body
	Step     int     `json:"step"`
	Item     Item    `json:"item,omitzero"`
	OfClaim  bool    `json:"of_claim,omitempty"` // of done; otherwise it is of that step alone
	Opinion  Opinion `json:"opinion"`
	Findings string  `json:"findings,omitempty"` // or, with no verdict, the reason for that
	Standing bool    `json:"standing,omitempty"` // nobody was asked: the work is as it was when it was rejected
}

// Opinion is how a review came out.
type Opinion string

// The opinions.
const (
	Accept      Opinion = "accept"
	Reject      Opinion = "reject"
	NoVerdict   Opinion = "no_verdict"   // the reviewer is asked once more
	NotReviewed Opinion = "not_reviewed" // the second try gave no verdict either, and the run goes on
)
