package backpressure

import (
	"math"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/record/event"
)

// FallsBehind reports whether the held-out score has gained clearly less than the tuned one, in
// figures or as a share of its start, or can no longer be measured at all.
func FallsBehind(better configs.Better, start, end event.HeldOut) bool {
	const share = 0.9
	if start.Score == nil || start.Holdout == nil || end.Score == nil {
		return false
	}
	if end.Holdout == nil {
		return true
	}
	tuned, held := better.Gain(*end.Score, *start.Score), better.Gain(*end.Holdout, *start.Holdout)
	return held < share*tuned || held*math.Abs(*start.Score) < share*tuned*math.Abs(*start.Holdout)
}

// mostHeldOut is how many earlier steps may be measured on the held-out score.
const mostHeldOut = 12

// BestHeldOut looks among a generation's kept steps, oldest first, for the one that does best on the
// held-out score. The worth of the last is known; measure gives that of another, and higher is better.
// It tries the last but one, then halves the gaps, first all over and then around the best so far. The
// later step wins a tie.
func BestHeldOut(steps int, last float64, measure func(i int) (float64, error)) (best, tried int, err error) {
	const allOver = 4
	worth := map[int]float64{steps - 1: last}
	best = steps - 1
	for next := steps - 2; next >= 0 && len(worth) <= mostHeldOut; {
		if worth[next], err = measure(next); err != nil {
			return best, len(worth), err
		}
		if worth[next] > worth[best] || worth[next] == worth[best] && next > best {
			best = next
		}
		if next = widestGap(steps, worth, best); len(worth) <= allOver || next < 0 {
			next = widestGap(steps, worth, -1)
		}
	}
	return best, len(worth), nil
}

// widestGap returns the middle of the longest stretch of unmeasured steps, or -1 if there is none.
// Unless beside is -1, only the stretches next to that step count.
func widestGap(steps int, measured map[int]float64, beside int) int {
	middle, widest, previous := -1, 1, -1
	for i := range steps {
		if _, known := measured[i]; !known {
			continue
		}
		if i-previous > widest && (beside < 0 || beside == i || beside == previous) {
			middle, widest = (i+previous)/2, i-previous
		}
		previous = i
	}
	return middle
}
