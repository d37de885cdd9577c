//go:build long

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/testkit/journaltest"
)

// withLongJournal measures a task of 10,000 steps in 20 generations: first while a process holds
// the journal and answers on the socket, and then from the file.
func withLongJournal(b *testing.B, measure func(*testing.B, *world)) {
	w := newWorld(b)
	task := journaltest.New(b, home.Home(w.state), w.dir, event.RunOpened{Title: "Go on for long", Better: "higher"})
	usage := event.Usage{Cost: 0.2, Tokens: event.Tokens{Input: 30_000, Output: 2000, CacheRead: 400_000}}
	for generation := range 20 {
		if generation > 0 {
			task.Append(event.GenerationEnded{Generation: generation, Reason: event.StepLimit})
			task.NextGeneration()
		}
		var events []event.Body
		for n := range 500 {
			events = append(events, task.Step(
				event.LaunchEnded{Summary: strings.Repeat("What the agent says that it did. ", 8), Usage: usage},
				event.Decided{
					Verdict: []event.Verdict{event.Kept, event.Discarded, event.Rejected}[n%3], Score: new(float64(generation*50 + n - n%3*40)),
					Reason: fmt.Sprint("the reason for step ", n), Paths: []string{"main.go", "main_test.go"}, Changed: 2,
				})...)
			events = append(events, event.Settled{})
		}
		task.Append(events...)
	}
	for _, name := range []string{"live", "stopped"} {
		b.Run(name, func(b *testing.B) {
			w.t = b
			measure(b, w)
		})
		task.Close()
	}
	w.t = b
}

// The target is 100 ms.
func BenchmarkStatus10000(b *testing.B) {
	withLongJournal(b, func(b *testing.B, w *world) {
		for b.Loop() {
			if out := w.furrow(0, "status"); !strings.Contains(out, "10000") {
				b.Fatal(out)
			}
		}
	})
}

// The target is 1 s. The first page is timed from the start of furrow ui, so nothing is cached.
func BenchmarkTaskPage10000(b *testing.B) {
	withLongJournal(b, func(b *testing.B, w *world) {
		load := func(link string) {
			if status, body := w.fetch(link); status != http.StatusOK || !strings.Contains(body, `id="step-10000"`) {
				w.t.Fatalf("status %d:\n%s", status, body)
			}
		}
		b.Run("first", func(b *testing.B) {
			w.t = b
			for b.Loop() {
				ui, link := w.ui("This task")
				load(link)
				ui.kill()
			}
		})
		b.Run("later", func(b *testing.B) {
			w.t = b
			_, link := w.ui("This task")
			load(link)
			for b.Loop() {
				load(link)
			}
		})
	})
}
