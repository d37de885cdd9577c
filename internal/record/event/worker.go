package event

// Placed: from now on the generation's commands run on a worker.
type Placed struct {
	body
	Worker string `json:"worker"`
	Epoch  int    `json:"epoch"` // rises with each placing; a worker's report under another is not heard
}

// WorkerLost: the generation has no worker any more. Reserved is for a launch that this cut off, and
// counts as spent until the worker reports.
type WorkerLost struct {
	body
	Worker   string `json:"worker"`
	Why      string `json:"why"`
	Left     bool   `json:"left,omitempty"` // of its own accord, for a worker that may do better
	Launch   int    `json:"launch,omitempty"`
	Reserved Usage  `json:"reserved,omitzero"`
}

// Reported: a worker that was lost has said what its launch went on to use.
type Reported struct {
	body
	Worker string `json:"worker"`
	Launch int    `json:"launch"`
	More   Usage  `json:"more,omitzero"` // than the launch's end has
	Payer  Payer  `json:"payer,omitempty"`
}

// Finalist: the best generation of one machine has been scored on the machine that scores them all.
type Finalist struct {
	body
	Of     []int    `json:"of"`               // all the finalists
	Worker string   `json:"worker,omitempty"` // "" for the pilot
	Score  *float64 `json:"score,omitempty"`
}

// Here, as the only worker, has a run that was on workers go on without them.
const Here = "here"

// Workers names those that the run's commands run on.
func (f Flags) Workers() []string {
	if len(f.On) == 1 && f.On[0] == Here {
		return nil
	}
	return f.On
}

// Login names a harness as it is logged in on one machine. Each has limits and failures of its own.
func Login(harness, worker string) string {
	if worker == "" {
		return harness
	}
	return harness + " on " + worker
}

// Beyond returns how much more u is than v.
func (u Usage) Beyond(v Usage) Usage {
	t, s := u.Tokens, v.Tokens
	more := Tokens{max(0, t.Input-s.Input), max(0, t.Output-s.Output), max(0, t.CacheRead-s.CacheRead), max(0, t.CacheWrite-s.CacheWrite)}
	return Usage{Tokens: more, Cost: max(0, u.Cost-v.Cost), CostEstimated: u.CostEstimated && u.Cost > v.Cost}
}
