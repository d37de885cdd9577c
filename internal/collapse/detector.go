package collapse

import "slices"

const (
	// lookBack is how many steps can add up to a finding.
	lookBack = 12
	// window is how many earlier steps content is compared with.
	window = 10
	// longWindow is how many earlier steps a state of the files or a question
	// is compared with, and how many show which files are bookkeeping.
	longWindow = 24

	// Memory is how many of the last steps, shown to a new Detector, rebuild
	// this one. Each window rests on the next, and one more step gives the nudge
	// that came before.
	Memory = lookBack + longWindow + window + 1
)

// mark is one step, reduced to what findings are made from.
type mark struct {
	stale      float64 // see news.stale
	tree       string
	failure    uint64
	ask        set
	idle       bool
	revisit    bool
	askedAgain bool
	refused    bool
	rolledBack bool
	progress   bool
	scored     bool
}

// fresh reports whether the step made or tried something new.
func (m mark) fresh() bool { return m.progress || m.stale < 0 }

func (m mark) failsLike(other mark) bool { return m.failure != 0 && m.failure == other.failure }

// Detector follows the steps of one generation. It is not safe for concurrent use.
type Detector struct {
	plateau int
	tuning  tuning

	memory memory
	marks  []mark // the last longWindow steps
	open   int    // how many of the last marks count: none from before a dismissal

	last      Finding
	sinceBest int
	forgiven  int // steps of the present plateau that were dismissed
}

// New returns a Detector that, among other things, ends a generation after
// plateau steps without a better score. With a plateau of 0 it never does.
func New(plateau int) *Detector {
	return &Detector{plateau: plateau, tuning: defaultTuning()}
}

// Observe takes the next step. Collapsed never follows Healthy directly: the
// agent always gets a step in which to take the nudge.
func (d *Detector) Observe(s Step) Finding {
	d.marks = keepLast(append(d.marks, d.mark(s)), longWindow)
	d.open = min(d.open+1, lookBack)
	if d.sinceBest = s.SinceBest; d.sinceBest <= d.forgiven {
		d.forgiven = 0
	}

	var found Finding
	if !s.Progress {
		found = d.worst()
	}
	if found.Level == Collapsed && d.last.Level == Healthy {
		found.Level = Suspected
	}
	d.last = found
	return found
}

// Dismiss drops the present suspicion, so that the evidence has to build up
// again from nothing. A plateau is counted afresh only if it was the suspicion.
func (d *Detector) Dismiss() {
	if d.last.Kind == Plateau {
		d.forgiven = d.sinceBest
	}
	d.open, d.last = 0, Finding{}
}

func (d *Detector) mark(s Step) mark {
	m := mark{
		stale:      d.memory.measure(s).stale(d.tuning),
		tree:       s.Tree,
		failure:    failureKey(s.Failure),
		ask:        wordsOf(clip(s.Ask, maxText)).stems(),
		idle:       s.Idle,
		revisit:    !s.Idle && revisits(d.marks, s.Tree),
		refused:    s.DoneRefused,
		rolledBack: s.RolledBack,
		progress:   s.Progress,
		scored:     s.SinceBest > 0,
	}
	m.askedAgain = slices.ContainsFunc(d.marks, func(old mark) bool { return alike(m.ask, old.ask) })
	switch {
	case m.revisit:
		m.stale = 1
	case len(m.ask) > 0 && !m.askedAgain && (m.idle || m.stale > 0):
		m.idle, m.stale = false, 0 // waiting for an answer is not idling
	case m.idle:
		m.stale = 1
	case m.scored:
		m.stale = -1 // an experiment may differ by one digit; the score judges it
	}
	return m
}

// worst returns the gravest finding. Of equals it takes the one that says the most.
func (d *Detector) worst() Finding {
	open := d.marks[len(d.marks)-d.open:]
	var worst Finding
	for _, f := range []Finding{
		sameAsk(open), doneRefused(open), idle(open), sameFailure(open), oscillation(open),
		plateau(d.sinceBest, d.forgiven, d.plateau),
	} {
		if f.Level > worst.Level {
			worst = f
		}
	}
	// Every kind shows as nothing new, so this one names only what no other explains.
	general := rephrasing(open, d.tuning.limit)
	if worst.Level == Healthy {
		return general
	}
	worst.Level = max(worst.Level, general.Level)
	return worst
}

// keepLast drops all but the last n elements, and lets go of what they held.
func keepLast[S ~[]E, E any](s S, n int) S {
	return slices.Delete(s, 0, max(0, len(s)-n))
}
