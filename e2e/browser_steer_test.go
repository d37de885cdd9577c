//go:build browser

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/testkit/journaltest"
)

// recorded makes the world's task one that seems alive, and whose events the test writes.
func (w *world) recorded(t *testing.T) *journaltest.Task {
	return journaltest.New(t, home.Home(w.state), w.dir, event.RunOpened{Title: "Tidy the database"})
}

func (w *world) openTask(t *testing.T) *rod.Page {
	_, link := w.ui("This task")
	return openPage(t, link)
}

func yesOrNo(id, question string) event.Ask {
	return event.Ask{ID: id, Kind: event.Question, Text: question, Options: []string{"yes", "no"}}
}

// onceThere has the page itself click whatever comes to be at a point when an element goes, as a hand that was
// already moving does. A click sent from here could be late on a busy machine, and would then be a fair one.
func onceThere(page *rod.Page, at proto.Point, goes string) {
	page.MustEval(`(x, y, goes) => new MutationObserver((_, observer) => {
		if (document.querySelector(goes)) return;
		observer.disconnect();
		const under = document.elementFromPoint(x, y);
		under.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, detail: 1 }));
		window.hit = under.textContent;
	}).observe(document.body, { childList: true, subtree: true })`, at.X, at.Y, goes)
}

// hit returns the words on what onceThere clicked, when anything that the click sent has been answered.
func hit(page *rod.Page) string {
	return page.MustWait(`() => window.hit && sending.size === 0`).MustEval(`() => [window.hit, window.hit = ""][0]`).Str()
}

func TestBrowserOneGestureIsOneAction(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	task := w.recorded(t)
	task.Ask(yesOrNo("1", "Add an index?"), yesOrNo("2", "Rename the column?"), yesOrNo("3", "Add a view?"), yesOrNo("4", "Drop the users table?"))
	page := w.openTask(t)
	stillOpen := func(after string, want int) {
		t.Helper()
		page.MustWait(`() => sending.size === 0`)
		if s := task.Journal.State(); len(s.Asks.Open()) != want || s.Run.Stop != nil {
			t.Fatalf("after %s, the asks are %+v, and the stop is %+v", after, s.Asks.Open(), s.Run.Stop)
		}
	}

	yes := aim(page.MustElementR("#ask-1 button", "yes"))
	clickAt(page, yes, 1)
	page.MustWait(`() => !document.getElementById("ask-1") && document.getAnimations().length === 0`)
	clickAt(page, yes, 2)
	stillOpen("a slow double click", 3)

	// A phone may report a double tap as two single ones.
	page.MustSetViewport(375, 700, 1, true)
	yes = aim(page.MustElementR("#ask-2 button", "yes"))
	onceThere(page, yes, "#ask-2")
	page.Touch.MustTap(yes.X, yes.Y)
	w.has(hit(page), "yes")
	stillOpen("a double tap", 2)

	onceThere(page, aim(page.MustElementR("#ask-3 button", "yes")), "#ask-3")
	task.Append(event.Replied{ID: "3", Reply: event.Unanswered})
	w.has(hit(page), "yes")
	stillOpen("a click just as the question timed out", 1)
	shows(page, "#reply", "nothing was done")
	press(page.MustElementR("#ask-4 button", "no"))
	shows(page, "#reply", "Answered: no")

	// Stop now moves up into the place of a message's button.
	task.Append(event.Told{ID: 1, Text: "be brief"})
	withdraw := page.MustElement("#message-1 button")
	aim(withdraw)
	page.MustEval(`() => new MutationObserver(() => {
		if (!document.getElementById("message-1") && !window.hit) {
			document.getElementById("stop-now").dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, detail: 1 }));
			window.hit = "Stop now";
		}
	}).observe(document.body, { childList: true, subtree: true })`)
	press(withdraw)
	hit(page)
	stillOpen("a double tap above Stop now", 0)
}

func TestBrowserKeepsWhatWasTyped(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	task := w.recorded(t)
	task.Ask(yesOrNo("1", "Which plough?"), yesOrNo("2", "Which field?"))
	page := w.openTask(t)
	typed := func(selector, want string) {
		t.Helper()
		if got := page.MustElement(selector).MustProperty("value").Str(); got != want {
			t.Fatalf("%s holds %q, not %q", selector, got, want)
		}
	}
	page.MustElement("#ask-2 textarea").MustInput("the north one")
	page.MustElement("#tell textarea").MustInput("half a thought")
	page.MustElement("#ask-1 textarea").MustInput("the ard,")

	w.must(os.Rename(task.Path("task.json"), task.Path("away")))
	shows(page, "#offline:not([hidden])", "out of date", "no record of this task")
	w.must(os.Rename(task.Path("away"), task.Path("task.json")))
	page.MustElement("#offline[hidden]")
	typed("#ask-1 textarea", "the ard,")

	task.Append(event.Replied{ID: "1", Reply: event.Unanswered})
	shows(page, ".unsent", "not sent", "Which plough?")
	page.MustInsertText(" since it is light")
	picture(t, page, "unsent")

	press(page.MustElementR("nav a", "Files"))
	page.MustElement("#browser")
	task.Append(event.Replied{ID: "2", Reply: event.Unanswered})
	press(page.MustElementR("nav a", "Overview"))
	typed("#tell textarea", "half a thought")
	typed(".unsent #text-1", "the ard, since it is light")
	typed(".unsent #text-2", "the north one")

	press(page.MustElement(".unsent:has(#text-2) [type=reset]"))
	page.MustElement("#text-1").MustFocus()
	page.KeyActions().Press(input.ControlLeft).Type(input.Enter).MustDo()
	shows(page, "#message-1", "In reply to “Which plough?”: the ard, since it is light")
	shows(page, "#reply", "until you withdraw it")
	if page.MustReload().MustWaitLoad().MustHas(".unsent") {
		t.Error("a draft that was sent or discarded has come back")
	}
}

func TestBrowserTellsAGenerationsStopFromTheRuns(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`hold $FURROW_STEP; echo $FURROW_STEP > work`, "")
	run := w.start("run")
	w.held("1")
	page := w.openTask(t)
	w.furrow(0, "stop", "--generation")
	const ending = "Ending generation 1 once step 1 is over; the run goes on"
	shows(page, "#stopping", ending)
	shows(page, ".standing", ending)
	w.has(w.furrow(0, "status"), ending)
	picture(t, page, "ending")

	w.release("1")
	shows(page, ".standing", "step 2 in generation 2")
	w.held("2")
	w.furrow(0, "stop", "--generation")
	shows(page, "#stopping", "Ending generation 2")
	press(page.MustElement("#stop-later"))
	shows(page, "#stopping", "Stopping once step 2 is over")
	shows(page, "#reply", "Stopping the run after this step.")
	w.lacks(page.MustElement("body").MustText(), "furrow stop")
	w.has(w.furrow(0, "status"), "furrow stop --now")
	w.release("2")
	run.exits(0)
}

func TestBrowserOpensLongTextAndPointsToItsOwnButtons(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	task := w.recorded(t)
	essay := func(end string) string { return strings.Repeat("Mind the stones. ", 150) + "\n\n" + end }
	task.Ask(event.Ask{ID: "1", Kind: event.Question, Text: essay("end of the question")},
		event.Ask{ID: "2", Kind: event.Action, Argv: []string{"true"}, Text: essay("end of the reason")})
	w.furrow(0, "answer", "1", essay("end of the answer"))
	w.furrow(0, "tell", essay("end of the message"))
	page := w.openTask(t)
	w.lacks(page.MustElement("main").MustText(), "end of the")
	picture(t, page, "long")
	for _, summary := range page.MustElements(".long summary") {
		press(summary)
	}
	task.Append(event.Notice{Text: "a newer moment"})
	shows(page, "#moments", "a newer moment", "end of the question", "end of the answer", "end of the message")
	shows(page, "#message-1", "\n\nend of the message")
	shows(page, "#ask-2", "end of the reason")

	for n := range 9 {
		task.Append(event.Notice{Text: fmt.Sprint("notice ", n)})
	}
	task.Append(event.Replied{ID: "2", Reply: event.Denied},
		event.Waiting{Cause: event.ForPerson, Until: time.Now().Add(time.Hour), Detail: "not logged in (mend that, then: furrow retry)"})
	shows(page, "#now", "then: “Try again now”")
	w.lacks(page.MustElement("html").MustHTML(), "furrow retry")
	press(page.MustElementR("#moments a", "See all"))
	shows(page, "h1", "Along the way")
	shows(page, "#moments", "notice 0", "ask 1 answered")
}

func TestBrowserPutsTasksThatAreGoneLastAndForgetsThem(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, name := range []string{"here", "lost", "deleted"} {
		dir := w.path("$ROOT/" + name)
		w.must(os.Mkdir(dir, 0o755))
		task := journaltest.New(t, home.Home(w.state), dir, event.RunOpened{Title: "goal " + name})
		task.Ask(yesOrNo("1", "Go on with "+name+"?"))
		if task.Close(); name != "here" {
			w.must(os.RemoveAll(dir))
		}
	}
	w.task("echo a > a", "")
	w.furrow(0, "loop", "--max-steps", "1")
	w.repo()
	w.furrow(0, "loop", "--worktree", "--max-steps", "1", "in a worktree")
	worktree := w.sh("git worktree list --porcelain | sed -n 's/^worktree //p' | tail -1")
	w.must(os.RemoveAll(worktree))
	_, link := w.ui("All tasks")
	page := openPage(t, link)
	var got []string
	for _, pill := range page.MustElements(".entry .pill") {
		got = append(got, pill.MustText())
	}
	w.has(strings.Join(got, ", "), "needs you, ended, folder gone, folder gone, folder gone")
	w.has(page.MustInfo().Title, "(1) Tasks")
	w.lacks(page.MustElement("main").MustText(), "Go on with lost")

	lost := page.MustElementR(".entry", "goal lost")
	press(lost.MustElement("summary"))
	picture(t, page, "gone")
	press(lost.MustElement("button"))
	page.MustWait(`() => document.querySelectorAll(".entry").length === 4`)
	inWorktree := page.MustElementR(".entry", "in a worktree")
	press(inWorktree.MustElement("summary"))
	press(inWorktree.MustElement("button"))
	page.MustWait(`() => document.querySelectorAll(".entry").length === 3`)
	w.lacks(w.sh("git worktree list"), worktree)

	press(page.MustElementR(".entry a", "goal deleted"))
	press(page.MustElement("#gone summary"))
	picture(t, page, "gone-task")
	press(page.MustElement("#gone button"))
	until(page, `() => document.querySelectorAll(".entry").length === 2`)
	w.lacks(w.furrow(0, "status", "--all"), "lost", "deleted")
}
