//go:build long

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/furrow/furrow/internal/record/state"
)

func (w *world) queueSays(words string) {
	w.t.Helper()
	w.eventually("the queue says "+words, func() bool { return strings.Contains(w.furrow(0, "queue", "list"), words) })
}

func TestSoakDetachedQueueCarriesOnAfterAnAsk(t *testing.T) {
	t.Parallel()
	s, w := newBotServer(t), newWorld(t)
	const script = "echo $FURROW_STEP >work; [ $FURROW_STEP = 1 ] && echo '%s' >.furrow/ask || touch .furrow/done"
	w.nightTask(fmt.Sprintf(script, "Which colour?"), strings.Replace(s.settings(), "$TELEGRAM_TOKEN", botToken, 1))
	w.furrow(0, "queue", "add", "--loop")
	unheard := w.neighbour()
	unheard.nightTask(fmt.Sprintf(script, "Anyone?"), "[ask]\ntimeout = '4s'")
	unheard.furrow(0, "queue", "add", "--loop")
	w.daemon()
	w.furrow(0, "queue", "run", "--detach")

	question := s.hears("Which colour?")
	s.hears("1 of 2 tasks ended") // so no run is alive
	s.write(ownChat, "Blue", &question)
	s.hears("Answered: Blue")
	s.hears("1 of 1 task ended")
	w.queueSays("The queue is empty")
}

func TestSoakDetachedQueueTriesAStuckTaskAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	stuck := w.queued("try", fmt.Sprintf("[ -e %s ] || { echo 'Invalid API key. Please run /login' >&2; exit 1; }; touch .furrow/done", w.path("$OUT/mended")), "1")
	w.daemon()
	w.furrow(0, "queue", "run", "--detach")
	w.queueSays("it is tried again at")
	w.eventually("it is flagged", stuck.flagged)
	w.has(stuck.furrow(0, "retry"), "The queue takes the task up")
	w.queueSays("it is tried again at")
	w.write("$OUT/mended", "")
	stuck.furrow(0, "retry")
	w.queueSays("1 of 1 task ended")
	w.worked("try try try")
	if events := w.read("$OUT/events"); strings.Count(events, "\n") != 2 || !strings.Contains(events, `"event":"needs_person"`) || stuck.flagged() {
		t.Errorf("want one alarm, one summary and no flag, got:\n%s", events)
	}
}

func TestSoakALongRestGivesWayInTheQueue(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	rester := w.queued("rests", "[ $FURROW_STEP = 1 ] && echo '20h the build is queued' >.furrow/wait || touch .furrow/done", "1")
	w.queued("next", "touch .furrow/done", "2")
	pass := w.start("queue", "run")
	w.eventually("the summary comes", func() bool { return w.exists("$OUT/events") })
	rester.reaches(state.Waiting)
	w.has(w.furrow(0, "queue", "list"), "the build is queued")
	w.worked("rests next")
	rester.furrow(0, "retry")
	pass.exits(0)
	w.worked("rests next rests")
}
