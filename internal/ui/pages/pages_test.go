package pages

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/view"
)

type noLinks struct{}

func (noLinks) Step(int) string   { return "" }
func (noLinks) Launch(int) string { return "" }
func (noLinks) Files(int) string  { return "" }

// taskAfter folds events one at a time, as a page that is watched does.
func taskAfter(bodies ...[]event.Body) Task {
	var u view.Update
	var history view.History
	start := []event.Body{event.RunOpened{Better: "lower", GoalDigest: "a"}, event.GenerationOpened{Generation: 1}}
	for _, batch := range append([][]event.Body{start}, bodies...) {
		var events []event.Event
		for _, body := range batch {
			events = append(events, event.Event{Seq: u.State.Seq + 1, Body: body})
			u.State = u.State.Apply(events[len(events)-1])
		}
		history = history.With(events)
	}
	return TaskOf("/task", u, history, noLinks{}, time.Time{})
}

func step(number int, judged event.Decided) []event.Body {
	judged.Step, judged.Generation = number, 1
	return []event.Body{event.Launched{Launch: number, Step: number, Generation: 1}, event.LaunchEnded{Outcome: event.OK}, judged}
}

func scored(number int, verdict event.Verdict, score float64) []event.Body {
	return step(number, event.Decided{Verdict: verdict, Score: &score})
}

func TestTheBestLineFollowsKeptGainsOnly(t *testing.T) {
	chart := taskAfter(
		[]event.Body{event.Measured{Generation: 1, Good: event.Good{Score: &event.Score{Mean: 10}}}},
		scored(1, event.Kept, 5), scored(2, event.Rejected, 0), scored(3, event.Kept, 6), scored(4, event.Discarded, 1e9),
		[]event.Body{event.HeldOut{Generation: 1, Holdout: new(1.0)}},
	).Chart()
	if want := "M0.0 0.0H250.0V500.0H1000"; chart.Best != want || !chart.OffScale || !chart.HeldOut {
		t.Errorf("%+v", chart)
	}
}

func TestAStateThatIsCheckedAgainIsDrawnOnce(t *testing.T) {
	measured := func(score float64) []event.Body {
		return []event.Body{event.Measured{Generation: 1, Good: event.Good{Score: &event.Score{Mean: score}}}}
	}
	readings := taskAfter(scored(1, event.Kept, 5), scored(2, event.Rejected, 1), measured(5), measured(4)).History.Readings
	if len(readings) != 3 || readings[2].Value != 4 {
		t.Errorf("%+v", readings)
	}
}

func TestScoresForAnotherGoalAreNotDrawn(t *testing.T) {
	if chart := taskAfter(scored(1, event.Kept, 5), []event.Body{event.RunOpened{GoalDigest: "b"}}).Chart(); chart != nil {
		t.Errorf("%+v", chart)
	}
}

func TestAnyScoresFitThePlot(t *testing.T) {
	values := []float64{0, 1, 1 + 1e-15, -1, 0.1, 5e-324, 1e-300, 1e15, 1e15 + 2, math.MaxFloat64, -math.MaxFloat64}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var events [][]event.Body
		for n := range 1 + random.IntN(4) {
			events = append(events, scored(n+1, []event.Verdict{event.Kept, event.Discarded}[random.IntN(2)], values[random.IntN(len(values))]))
		}
		task := taskAfter(events...)
		chart := task.Chart()
		outside := func(p Point) bool { return !(p.X >= 0 && p.X <= 1 && p.Y >= 0 && p.Y <= 1) }
		if slices.ContainsFunc(chart.Points, outside) || strings.Contains(chart.Best, "N") || len(chart.Scores) == 0 || len(chart.Scores) > 8 {
			t.Fatalf("%+v gives %+v", task.History.Readings, chart)
		}
	}
}

func TestLanesMarkWhatHappened(t *testing.T) {
	wait := []event.Body{event.Waiting{}, event.WaitOver{}}
	lanes := taskAfter(
		step(1, event.Decided{Verdict: event.Kept, Asks: []event.Ask{{ID: "1"}}}),
		step(2, event.Decided{Verdict: event.Idle, Finding: event.Finding{Evidence: "idle"}}), wait, wait,
		step(3, event.Decided{Verdict: event.Rejected, Finding: event.Finding{Evidence: "idle", Collapsed: true}}), wait,
	).Lanes()
	var classes []string
	for _, cell := range lanes.Lanes[0].Cells {
		classes = append(classes, cell.Class)
	}
	if want := []string{"kept", "asked", "idle nudged", "waited", "rejected collapsed", "waited"}; !slices.Equal(classes, want) {
		t.Errorf("%q", classes)
	}
}

func TestTheTallyCountsAPendingStepByItsFate(t *testing.T) {
	var steps [][]event.Body
	for i, verdict := range []event.Verdict{event.Pending, event.Rejected, event.Pending, event.Pending, event.Kept, event.Pending} {
		steps = append(steps, step(i+1, event.Decided{Verdict: verdict, Snapshot: "changed"}))
	}
	if got, want := taskAfter(steps...).Tiles()[1].Note, "3 kept, 2 rolled back, 1 given another try"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALongRunMakesABoundedPage(t *testing.T) {
	var events []event.Body
	for n := range 10_000 {
		events = append(events, scored(n+1, event.Kept, float64(-n))...)
	}
	task := taskAfter(events)
	lane := task.Lanes().Lanes[0]
	if points := len(task.Chart().Points); len(lane.Cells) != laneCells || lane.Earlier != 10_000-laneCells || points > 400 {
		t.Errorf("%d cells, %d earlier, %d points", len(lane.Cells), lane.Earlier, points)
	}
}
