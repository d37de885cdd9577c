//go:build browser

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/testkit/modeltest"
)

func TestBrowserShowsWhatBecameOfPendingSteps(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`echo "work $FURROW_STEP" > f$FURROW_STEP; touch broken
case $FURROW_STEP in 2) hold 2;; 4) rm broken;; esac`, "[loop]\nrepairs = 1\n[collapse]\nenabled = false\n[[gate]]\nrun = '! ls broken'")
	run := w.start("loop", "--max-steps", "5")
	w.held("2")
	page := w.openTask(t)
	page.MustElement("#lanes a.pending")
	w.release("2")
	run.wait()
	w.verdicts("pending rejected pending kept pending")
	shows(page, "#step-1", "rolled back with step 2")
	shows(page, "#step-3", "kept with step 4")
	shows(page, "#step-5", "then rolled back.")
	if page.MustHas("#lanes a.pending") {
		t.Error("a step is still drawn as pending")
	}
	shows(page, "#next", " log")
	w.lacks(page.MustElement("#next").MustText(), " ui")
	picture(t, page, "pending")

	press(page.MustElement("#step-1 a"))
	press(page.MustElement("#fate a"))
	shows(page, "#together", "All that was rolled back", "pending step 1", "+work 1", "+work 2")
	w.lacks(page.MustElement("#diff").MustText(), "work 1")
	picture(t, page, "rejected")
	press(page.MustElement(".brand"))
	page.MustElement(".strip .later-rolled_back + .rejected + .later-kept + .kept + .later-rolled_back")

	w.has(w.furrow(0, "log", "1"), "step 1 pending, then rolled back with step 2")
	w.has(w.furrow(0, "log", "2"), "+work 1", "+work 2")
	w.has(w.furrow(0, "log", "3", "--json"), `"verdict":"pending","fate":"kept","fate_step":4`)
}

func TestBrowserShowsAFailedCommandAndEveryLaunch(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("$OUT/publish", "#!/bin/sh\n[ -e \"$OUT/mended\" ] && exit\necho 'uploading <b>'; echo 'error: 403 Forbidden' >&2; exit 3\n")
	w.task(`n=$(($(cat "$OUT/count" 2>/dev/null) + 1)); echo $n > "$OUT/count"; echo "words of launch $n"
case $n in
1) hold 1;;
2) exit 1;;
3) echo 'Error: 429 rate limit exceeded, try again in 20 minutes' >&2; exit 1;;
*) echo $n > work; echo '{"run": ["'$OUT'/publish"], "why": "to publish"}' > .furrow/ask;;
esac`, "")
	killed := w.start("loop")
	w.held("1")
	killed.kill()
	w.start("loop")
	w.eventually("the limit is met", func() bool { return story(w.launches()) == "killed failed rate_limited" })
	w.reaches(state.Waiting)
	page := w.openTask(t)
	press(page.MustElementR("#now button", "Try again now"))
	approve := func(ask string) {
		press(page.MustElement(ask + " [type=checkbox]"))
		press(page.MustElementR(ask+" button", "Approve"))
	}
	approve("#ask-1")
	shows(page, ".failed", "/publish", "exited 3", "uploading <b>", "403 Forbidden")
	page.MustElement("#ask-2")
	picture(t, page, "failed")
	w.has(w.furrow(0, "status"), "exited 3", "> error: 403 Forbidden")
	w.has(w.furrow(0, "log"), "> error: 403 Forbidden")
	w.write("$OUT/mended", "")
	approve("#ask-2")
	page.MustWait(`() => !document.querySelector(".failed")`)

	page.MustElement("#ask-3")
	press(page.MustElement("#lanes a.waited"))
	shows(page, "h1", "A launch for step 1", "rate limited")
	picture(t, page, "launch")
	for n, word := range []string{"killed", "failed", "rate limited"} {
		press(page.MustElementR("nav a", "Steps"))
		press(page.MustElement(fmt.Sprintf("h1 + .card #launch-%d a", n+1)))
		shows(page, "h1", word)
		shows(page, "#transcript", fmt.Sprint("words of launch ", n+1))
	}
	press(page.MustElementR("#others a", "kept"))
	shows(page, "#verdict", "approved", "exited 3", "403 Forbidden")
	picture(t, page, "step")
}

func TestBrowserReachesEveryFileOfTheResult(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("src/deep/untouched.txt", "as it was")
	w.write("old.txt", "goes")
	w.task(`rm old.txt; mkdir parts; for n in $(seq 620); do echo "part $n" > parts/$n.txt; done`, "")
	w.furrow(0, "run", "--max-steps", "1")
	page := w.openTask(t)
	follow := func(selector, name string) { press(page.MustElementR(selector, name)) }
	follow("nav a", "Files")
	follow("#way a", "top")
	shows(page, "#made", "parts/", "620 changed")
	follow("#made a", "src/")
	follow("#made a", "deep/")
	shows(page, "#file", "as it was")

	follow("#views a", "Changed")
	shows(page, "#made", "old.txt", "deleted")
	seen := map[string]bool{}
	for {
		for name := range strings.FieldsSeq(page.MustElement("#made").MustText()) {
			if strings.HasPrefix(name, "parts/") {
				seen[name] = true
			}
		}
		if !page.MustHas("#paging [rel=next]") {
			break
		}
		follow("#paging [rel=next]", "→")
	}
	if len(seen) != 620 {
		t.Errorf("%d parts are listed", len(seen))
	}
	follow("#made a", "parts/620.txt")
	shows(page, "#file", "part 620")
	follow("#views a", "All")
	shows(page, "#made [aria-current]", "620.txt")
	picture(t, page, "files")
}

func TestBrowserKeepsTheOverviewInSightOfALongResult(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"numbers.txt", "REPORT.md"} {
		w := newWorld(t)
		w.task(`seq -f '- line %g' 300 >`+file, "[result]\nfile = '"+file+"'")
		w.furrow(0, "run", "--max-steps", "1")
		page := w.openTask(t)
		shows(page, "#result", "line 1", "line 300")
		if !page.MustEval(`() => document.querySelector("#result").getBoundingClientRect().bottom < innerHeight`).Bool() {
			t.Errorf("%s fills the screen", file)
		}
	}
}

func TestBrowserSaysWhatWasPruned(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`echo "work $FURROW_STEP" > work; echo $FURROW_STEP > score`, "[generations]\nsteps_each = 1\n[score]\nrun = 'cat score || echo 0'\nbetter = 'higher'")
	w.furrow(0, "run", "--max-steps", "3")
	w.furrow(0, "gc", "--keep-generations", "1")
	page := w.openTask(t)
	press(page.MustElement("#step-1 a"))
	shows(page, "#diff", "There is no diff", "pruned")
	shows(page, "h1", "kept")
	picture(t, page, "pruned")
	press(page.MustElementR("nav a", "Generations"))
	shows(page, "#generation-1", "pruned")
	press(page.MustElement("#generation-3 a"))
	shows(page, "#made", "work")
	press(page.MustElementR("#choice a", "1"))
	shows(page, "#pruned", "pruned by furrow gc")
	picture(t, page, "pruned-files")
}

func TestBrowserReadsMarkdownAsItsWriterMeant(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	task := w.recorded(t)
	filler := strings.Repeat("Lichens grow slowly.\n\n", 25)
	task.Write("README.md", "\ufeff---\r\ntitle: A field guide\r\n---\r\n# Lichens\r\n\r\n[Go down](#whats-über-new), or [elsewhere](more/notes.md#page).\r\n\r\n"+
		"They are two organisms.[^two]\n\n"+filler+"## What's *über* new?\n\n[^two]: Or three, with the yeast.\n")
	task.Write("more/notes.md", "\ufeff# Notes\n\n"+filler+"## Page\n")
	task.Append(task.Step(event.LaunchEnded{}, event.Decided{Snapshot: task.Save()})...)
	page := w.openTask(t)
	arrives := func(words string) {
		page.MustWait(`words => { const e = document.querySelector(":target"); return e?.innerText.includes(words) && e.getBoundingClientRect().top < innerHeight && scrollY > 0 }`, words)
	}
	press(page.MustElementR("nav a", "Files"))
	shows(page, ".markdown > h1:first-child", "Lichens")
	w.lacks(page.MustElement(".markdown").MustText(), "title:", "[^two]")
	press(page.MustElement("#front-matter summary"))
	shows(page, "#front-matter", "title: A field guide")
	picture(t, page, "markdown")

	press(page.MustElementR(".markdown a", "Go down"))
	arrives("über new")
	press(page.MustElement(".footnote-ref"))
	arrives("with the yeast")
	press(page.MustElementR(".markdown a", "elsewhere"))
	arrives("Page")
	shows(page, ".markdown h1", "Notes")
}

func TestBrowserShowsCostTokensAndQuota(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.pricedTask(quotaEvent("0.9", time.Now().Add(48*time.Hour))+"hold $FURROW_STEP; touch f$FURROW_STEP", "[budget]\ncost = 2\ntokens = 1000\n[quota]\nreserve = 0.0")
	w.start("loop")
	w.held("1")
	page := w.openTask(t)
	w.release("1")
	shows(page, "#step-1", "110 tokens, $0.25")
	shows(page, ".tiles > div", "Cost", "$0.25", "220 tokens")
	shows(page, "#gauges label", "cost", "$0.25", "of $2.00")
	shows(page, "#gauges label", "tokens", "220 of 1.0k")
	shows(page, `#gauges label:has(progress.alert[value="0.900"])`, "weekly", "90% used")
	picture(t, page, "cost")
}

func TestBrowserShowsTheContextAndDeliversAMessageInMidStep(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	hold := func(name string, context int64) modeltest.Reply {
		return modeltest.Reply{Shell: fmt.Sprintf("touch %s/%s; until [ -e %[1]s/%[2]s.go ]; do sleep 0.02; done", w.out, name), Context: context}
	}
	model := modeltest.New(t, modeltest.Replies(hold("first", 4000), hold("second", 9000)))
	w.builtinTask(model.URL, "")
	w.start("loop")
	w.held("first")
	page := w.openTask(t)
	shows(page, "#gauges label", "context", "4.0k of", "smart zone")
	shows(page, ".tiles > div", "Cost", "not reported")

	page.MustElement("#tell textarea").MustInput("Use tabs.")
	press(page.MustElement("#tell button"))
	shows(page, "#message-1", "Use tabs.")
	w.release("first")
	w.has(model.Wait(2).Body, "Use tabs.")
	shows(page, "#message-1", "seen in step 1")
	shows(page, "#gauges label", "context", "9.0k of")
	if steps := w.status().Steps; steps != 0 {
		t.Errorf("%d steps have ended", steps)
	}
}
