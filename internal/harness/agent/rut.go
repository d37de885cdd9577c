package agent

import "fmt"

// Small models repeat a call without end. They are warned, and then stopped.
const rutWarning, rutLimit = 3, 10

// A rut counts how often in a row the same calls have had the same results.
type rut struct {
	latest string
	times  int
}

// follow takes a turn's calls and results, and returns a warning for the model, if one is due.
func (r *rut) follow(turn string) (warning string) {
	if turn != r.latest {
		*r = rut{latest: turn}
	}
	if r.times++; r.times < rutWarning {
		return ""
	}
	return fmt.Sprintf("\n[You have done this %d times, with the same result. Do something else, or finish.]", r.times)
}

func (r *rut) stuck() bool { return r.times >= rutLimit }
