package state

import "slices"

// HarnessSteps is how many of a run's steps one harness did.
type HarnessSteps struct {
	Harness     string
	Steps, Last int // Last is the number of its latest
}

func (r *Run) credit(harness string, step int) {
	r.Harnesses = slices.Clone(r.Harnesses)
	i := slices.IndexFunc(r.Harnesses, func(h HarnessSteps) bool { return h.Harness == harness })
	if i < 0 {
		i, r.Harnesses = len(r.Harnesses), append(r.Harnesses, HarnessSteps{Harness: harness})
	}
	r.Harnesses[i].Steps, r.Harnesses[i].Last = r.Harnesses[i].Steps+1, step
}
