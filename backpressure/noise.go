package backpressure

import (
	"cmp"
	"math"

	"github.com/furrow/furrow/internal/record/event"
)

// mean is exact when all the values are the same.
func mean(values []float64) float64 {
	var offset float64
	for _, v := range values {
		offset += (v - values[0]) / float64(len(values))
	}
	return values[0] + offset
}

// scatter is the noise that some readings of one state show.
func scatter(readings []float64) event.Noise {
	n, centre := event.Noise{Freedom: len(readings) - 1}, mean(readings)
	for _, v := range readings {
		n.Squares += (v - centre) * (v - centre)
	}
	return n
}

// scatterInRow is scatter without the steady rise or fall of a machine that drifts, which is taken out
// by least squares.
func scatterInRow(readings []float64) event.Noise {
	n, centre := scatter(readings), mean(readings)
	if n.Freedom < 4 { // too few to tell drift from noise
		return n
	}
	var timeSquares, products float64
	for i, v := range readings {
		t := float64(i) - float64(len(readings)-1)/2
		timeSquares, products = timeSquares+t*t, products+t*(v-centre)
	}
	// A score that has varied must not come to pass for one with no noise.
	return event.Noise{Squares: max(n.Squares/1e6, n.Squares-products*(products/timeSquares)), Freedom: n.Freedom - 1}
}

// scatterInTurn is the noise that two states show, if they were read in turn with the best first. Each
// reading of the step is set against the two beside it, which takes out the machine's drift.
func scatterInTurn(step, best []float64) event.Noise {
	var leads []float64
	for i := range len(best) - 1 {
		leads = append(leads, step[i]-best[i]/2-best[i+1]/2)
	}
	if len(leads) < 2 {
		return event.Noise{}
	}
	n := scatter(leads)
	n.Squares /= 1.5 - 0.5/float64(len(leads)) // a lead has the noise of three readings, and shares two
	return n
}

// pool adds new evidence of the noise to the old. Old evidence fades, since noise tends to change with
// the score, and is dropped if the new is far steadier than it would allow.
func pool(old, own event.Noise) event.Noise {
	const remembered = 40 // degrees of freedom
	switch {
	case own.Freedom == 0:
		old.Unchecked++
		return old
	case old.Freedom == 0:
	case old.Squares == 0 && own.Squares > 0: // it only seemed deterministic
		old.Freedom = min(old.Freedom, 2)
	case own.Freedom >= 4 && own.Squares > 0 && own.Squares/float64(own.Freedom) < old.Squares/float64(old.Freedom)/50:
		old = event.Noise{}
	case old.Freedom > remembered:
		old.Squares, old.Freedom = old.Squares*remembered/float64(old.Freedom), remembered
	}
	return event.Noise{Squares: min(old.Squares+own.Squares, math.MaxFloat64), Freedom: old.Freedom + own.Freedom}
}

// Sigma estimates the standard deviation of one reading. It is 0 if no two have differed.
func Sigma(n event.Noise) float64 { return math.Sqrt(n.Squares / float64(max(n.Freedom, 1))) }

// student widens a normal deviate for a sigma that is itself an estimate: Student's t, by the first
// terms of its Cornish-Fisher expansion.
func student(z float64, n event.Noise) float64 {
	freedom := float64(n.Freedom)
	return z + (z*z*z+z)/(4*freedom) + (5*math.Pow(z, 5)+16*z*z*z+3*z)/(96*freedom*freedom)
}

// Drift returns the event.Score.Drift of readings taken now, given two scores of the same files. It
// changes only if they lie further apart than the noise explains.
func Drift(then, now event.Score, n event.Noise) float64 {
	spread := Sigma(n) * math.Sqrt(1/float64(then.Readings)+1/float64(now.Readings))
	if spread == 0 || math.Abs(now.Mean-then.Mean) < student(3, n)*spread {
		return then.Drift
	}
	return Rescale(then, now)
}

// Rescale is Drift for a difference that is known to be the machine's.
func Rescale(then, now event.Score) float64 {
	if then.Mean*now.Mean <= 0 || then.Mean == now.Mean {
		return then.Drift
	}
	return cmp.Or(then.Drift, 1) * now.Mean / then.Mean
}
