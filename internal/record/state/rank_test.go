package state

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/furrow/furrow/internal/record/event"
)

// rankSix has six generations finish one after another, and a reviewer compare them. Their steps say nothing of
// their worth. choose is given the worth of A and of B, and says whether it picks A.
func rankSix(r *rand.Rand, choose func(a, b int) bool) (s State, worth []int, launches int) {
	worth = append([]int{0}, r.Perm(6)...)
	s.Run.Number = 1
	for n := 1; n <= 6; n++ {
		s.Generations = append(s.Generations, Generation{Number: n, Run: 1, Kept: 1 + r.IntN(30), Ended: event.Done, Good: event.Good{Snapshot: fmt.Sprint(n)}})
		for pair, _, due := s.NextPair(false); due && choose != nil; pair, _, due = s.NextPair(false) {
			compared := event.Compared{Pair: pair, Better: pair.B}
			if launches++; choose(worth[pair.A], worth[pair.B]) {
				compared.Better = pair.A
			}
			s.applyResult(event.Event{Body: compared})
		}
	}
	return s, worth, launches
}

func TestAReviewerThatAlwaysSaysAGivesATie(t *testing.T) {
	s, _, launches := rankSix(rand.New(rand.NewPCG(1, 0)), func(int, int) bool { return true })
	for number, rank := range s.Ranks() {
		if rank != 1 || !s.Guessed() || launches != 10 {
			t.Errorf("generation %d has rank %d after %d launches", number, rank, launches)
		}
	}
}

func TestAFallibleReviewerBeatsCountingSteps(t *testing.T) {
	const trials = 2000
	r := rand.New(rand.NewPCG(1, 0))
	share := func(choose func(a, b int) bool) float64 {
		found := 0.0
		for range trials {
			s, worth, _ := rankSix(r, choose)
			if best, _ := s.Best(); worth[best.Number] == 5 {
				found++
			}
		}
		return found / trials
	}
	bySteps, sure := share(nil), share(func(a, b int) bool { return a > b })
	fallible := share(func(a, b int) bool { return a > b == (r.Float64() < 0.8) })
	t.Logf("the best of six is found: by steps %.1f%%, by a reviewer that is right four times in five %.1f%%", 100*bySteps, 100*fallible)
	if sure != 1 || fallible < 2.5*bySteps {
		t.Errorf("a reviewer that is always right finds it %.1f%% of the time", 100*sure)
	}
}

func TestAMergeIsBestOnlyIfItIsAheadOrUnchecked(t *testing.T) {
	score := func(v float64) *event.Score { return &event.Score{Mean: v, Readings: 1} }
	for name, c := range map[string]struct {
		reviewer    string
		others, own *event.Score
		kept        int
		ended       event.Reason
		cut         bool
		want        int
	}{
		"nobody to check":       {kept: 1, ended: event.Done, want: 2},
		"it was cut off":        {kept: 1, ended: event.Done, cut: true, want: 1},
		"it did nothing":        {ended: event.Done, want: 1},
		"it did not finish":     {kept: 9, ended: event.GaveUp, want: 1},
		"no ranking yet":        {reviewer: "r", kept: 9, ended: event.Done, want: 1},
		"only the same score":   {others: score(1), own: score(1), kept: 9, ended: event.Done, want: 1},
		"and with a better one": {others: score(1), own: score(2), kept: 1, ended: event.GaveUp, want: 2},
	} {
		s := State{Run: Run{Reviewer: c.reviewer}, Generations: []Generation{
			{Number: 1, Kept: 3, Ended: event.Done, Ranking: Ranking{Of: "a", Level: 2}, Good: event.Good{Snapshot: "a", Score: c.others}},
			{Number: 2, Kept: c.kept, Lineage: 3, Ended: c.ended, Good: event.Good{Snapshot: "b", Score: c.own}, Merges: []int{1}, ToBeRanked: c.reviewer != "", CutShort: c.cut},
		}}
		if c.own != nil {
			s.Run.Better = "higher"
		}
		if best, _ := s.Best(); best.Number != c.want {
			t.Errorf("%s: the best is generation %d", name, best.Number)
		}
	}
}

func TestNoVerdictIsNoTie(t *testing.T) {
	s, _, _ := rankSix(rand.New(rand.NewPCG(1, 0)), nil)
	launches := 0
	for pair, _, due := s.NextPair(false); due && launches < 100; pair, _, due = s.NextPair(false) {
		launches++
		s.applyResult(event.Event{Body: event.Compared{Pair: pair}})
	}
	if launches != 10 || slices.ContainsFunc(s.Generations, Generation.Ranked) || !s.Guessed() {
		t.Errorf("after %d launches: %+v", launches, s.Generations)
	}
}
