// Package demo is the task that furrow demo runs: a tour of cities to shorten, its gate and its
// score, and a search program that plays the agent.
package demo

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/furrow/furrow/configs"
)

const cityCount = 200

const settings = `[harness]
command = '"$FURROW_BIN" demo search'

[[gate]]
name = "every-city-once"
run = '"$FURROW_BIN" demo check'

[score]
run = '"$FURROW_BIN" demo length'
better = "lower"

[limits]
protect = ["cities.txt"]

[loop]
repairs = 0

[collapse]
plateau = 5

[generations]
parallel = 3

[result]
file = "tour.txt"

[budget]
generations = 3
`

// Files returns a new task, with cities at random and a tour that visits them in no sensible order.
func Files() []configs.TemplateFile {
	var cities strings.Builder
	for range cityCount {
		fmt.Fprintln(&cities, rand.IntN(1000), rand.IntN(1000))
	}
	return []configs.TemplateFile{
		{Path: "GOAL.md", Content: "Shorten the tour in tour.txt, which visits each city in cities.txt once.\n"},
		{Path: configs.FileName, Content: settings},
		{Path: "cities.txt", Content: cities.String()},
		{Path: "tour.txt", Content: format(rand.Perm(cityCount))},
	}
}

type city struct{ x, y float64 }

// A tour is an order in which to visit the cities, and return to the first.
type tour struct {
	cities []city
	order  []int
}

func format(order []int) string {
	var b strings.Builder
	for _, stop := range order {
		fmt.Fprintln(&b, stop)
	}
	return b.String()
}

func readNumbers(path string) (numbers []int, err error) {
	data, err := os.ReadFile(path)
	for _, word := range strings.Fields(string(data)) {
		n, err := strconv.Atoi(word)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		numbers = append(numbers, n)
	}
	return numbers, err
}

func load(dir string) (t tour, err error) {
	coordinates, err := readNumbers(filepath.Join(dir, "cities.txt"))
	if err != nil {
		return t, err
	}
	for i := 0; i+1 < len(coordinates); i += 2 {
		t.cities = append(t.cities, city{float64(coordinates[i]), float64(coordinates[i+1])})
	}
	if t.order, err = readNumbers(filepath.Join(dir, "tour.txt")); err != nil {
		return t, err
	}
	if len(t.order) < 8 || slices.Min(t.order) < 0 || slices.Max(t.order) >= len(t.cities) {
		return t, fmt.Errorf("tour.txt is not a list of the cities 0 to %d", len(t.cities)-1)
	}
	return t, nil
}

// distance is between the stops at two positions.
func (t tour) distance(i, j int) float64 {
	a, b := t.cities[t.order[i%len(t.order)]], t.cities[t.order[j%len(t.order)]]
	return math.Hypot(a.x-b.x, a.y-b.y)
}

// Check is the gate: every city is visited once.
func Check(dir string) error {
	t, err := load(dir)
	if err != nil {
		return err
	}
	for c := range t.cities {
		if !slices.Contains(t.order, c) {
			return fmt.Errorf("the tour never visits city %d", c)
		}
	}
	if len(t.order) != len(t.cities) {
		return fmt.Errorf("the tour has %d stops for %d cities", len(t.order), len(t.cities))
	}
	return nil
}

// Length is the score.
func Length(dir string) error {
	t, err := load(dir)
	if err != nil {
		return err
	}
	var length float64
	for i := range t.order {
		length += t.distance(i, i+1)
	}
	fmt.Printf("score: %.0f\n", length)
	return nil
}
