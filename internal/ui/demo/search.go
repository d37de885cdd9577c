package demo

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
)

const movesPerStep = 250

// Search is one step of the agent. Like a real one it starts afresh each time, is sometimes
// careless, and goes on fiddling when it is stuck rather than say so.
func Search(dir string) error {
	t, err := load(dir)
	if err != nil {
		return err
	}
	var did string
	if rand.IntN(5) == 0 {
		from, stops := t.shortCut()
		did = fmt.Sprintf("Sent %d stops after city %d to their nearest neighbours", stops, from)
	} else if moves := t.uncross(); moves > 0 {
		did = fmt.Sprintf("Uncrossed %d pairs of legs", moves)
	} else {
		a, b := t.swap()
		did = fmt.Sprintf("Found no legs to uncross, so swapped cities %d and %d", a, b)
	}
	fmt.Println(did)
	return os.WriteFile(filepath.Join(dir, "tour.txt"), []byte(format(t.order)), 0o644)
}

// uncross makes 2-opt moves in a random order, so that each generation ends in its own local optimum.
func (t tour) uncross() (moves int) {
	for improved := true; improved && moves < movesPerStep; {
		improved = false
		for _, i := range rand.Perm(len(t.order) - 2) {
			for j := i + 2; j < len(t.order) && moves < movesPerStep; j++ {
				if t.distance(i, j)+t.distance(i+1, j+1) < t.distance(i, i+1)+t.distance(j, j+1)-1e-9 {
					slices.Reverse(t.order[i+1 : j+1])
					moves, improved = moves+1, true
					break
				}
			}
		}
	}
	return moves
}

// shortCut sends a few stops in a row each to the nearest city, without asking whether the rest of
// the tour goes there already. That usually makes it shorter, and usually breaks it.
func (t tour) shortCut() (from, stops int) {
	stops = 3 + rand.IntN(4)
	start := rand.IntN(len(t.order) - stops)
	original := tour{t.cities, slices.Clone(t.order)}
	for i := start; i < start+stops; i++ {
		here, nearest := slices.Index(original.order, t.order[i]), -1
		for j, c := range original.order {
			if !slices.Contains(t.order[start:i+1], c) && (nearest < 0 || original.distance(here, j) < original.distance(here, nearest)) {
				nearest = j
			}
		}
		t.order[i+1] = original.order[nearest]
	}
	return t.order[start], stops
}

func (t tour) swap() (a, b int) {
	i := rand.IntN(len(t.order) - 3)
	j := i + 1 + rand.IntN(3)
	t.order[i], t.order[j] = t.order[j], t.order[i]
	return t.order[j], t.order[i]
}
