package collapse

// tuning holds the thresholds for rephrasing. TestTraces chooses them.
type tuning struct {
	pivot float64 // the novelty that counts neither for nor against
	slope float64 // the novelty that is worth one step of evidence
	aside float64 // the weight of new stems in a coding project's steps without code
	limit float64 // the evidence, in steps, at which the generation ends
}

func defaultTuning() tuning {
	return tuning{pivot: 0.45, slope: 0.1, aside: 0.75, limit: 3.75}
}

// news is what a step has that recent ones had not, before any threshold is applied.
type news struct {
	vocabulary float64 // the novelty of its stems
	rest       float64 // the greatest novelty of anything else in it
	aside      bool    // it is only prose, in a project that has been writing code
	most       float64 // the most evidence that it can be, given what could not be read
}

// stale is the evidence of rephrasing in a step: 1 if nothing was new, and
// below 0 if enough was to count in the agent's favour. The step is as new as
// the newest thing in it.
func (n news) stale(t tuning) float64 {
	if n.aside {
		n.vocabulary *= t.aside
	}
	novelty := min(1, max(n.vocabulary, n.rest))
	return min(n.most, (t.pivot-novelty)/t.slope)
}
