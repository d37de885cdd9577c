//go:build browser

package e2e

import (
	"cmp"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"

	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/testkit/journaltest"
)

// openPage starts headless Chromium, from $CHROMIUM or PATH. The test fails if the page ever shows
// a dialog, throws, breaks its policy, or asks for anything from another place than link's.
func openPage(t *testing.T, link string) *rod.Page {
	t.Helper()
	path, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil {
		t.Fatalf("install Chromium, or name it in $CHROMIUM: %v", err)
	}
	chromium := launcher.New().Bin(path).Leakless(false).NoSandbox(os.Geteuid() == 0).
		Set("disable-gpu").Set("disable-quic").Set("disable-component-update")
	control, err := chromium.Launch()
	if err != nil {
		t.Fatal(err)
	}
	browser := rod.New().ControlURL(control).WithPanic(func(cause any) {
		t.Fatalf("%v\n%s", cause, debug.Stack())
	}).MustConnect()
	page := browser.MustPage()
	origin := strings.Join(strings.SplitAfter(link, "/")[:3], "")
	var listening sync.WaitGroup
	listening.Go(page.Context(t.Context()).EachEvent(
		func(e *proto.NetworkRequestWillBeSent) {
			if to := e.Request.URL; !strings.HasPrefix(to, origin) && !strings.HasPrefix(to, "data:") {
				t.Errorf("the page asked for %s", to)
			}
		},
		func(e *proto.PageJavascriptDialogOpening) { t.Errorf("a dialog opened: %s", e.Message) },
		func(e *proto.RuntimeExceptionThrown) { t.Errorf("the script threw: %+v", e.ExceptionDetails.Exception) },
		func(e *proto.LogEntryAdded) {
			if e.Entry.Source == proto.LogLogEntrySourceSecurity {
				t.Error(e.Entry.Text)
			}
		},
	))
	t.Cleanup(func() {
		listening.Wait()
		_ = browser.Close()
		chromium.Kill()
		chromium.Cleanup()
	})
	return page.Timeout(time.Minute).MustNavigate(link).MustWaitLoad()
}

// tabTo moves the focus to an element as a person with no mouse does.
func tabTo(t *testing.T, page *rod.Page, selector string) {
	t.Helper()
	page.MustElement(selector)
	for range 60 {
		if page.MustEval(`s => document.activeElement.matches(s)`, selector).Bool() {
			return
		}
		page.Keyboard.MustType(input.Tab)
	}
	t.Fatalf("Tab never reaches %s", selector)
}

func TestBrowserWatchesAndSteersARun(t *testing.T) {
	w := newWorld(t)
	w.task(`echo "at work on $FURROW_STEP"; hold $FURROW_STEP; echo "line $FURROW_STEP" >> essay.md
case $FURROW_STEP in
2) echo '{"question": "Which plough?", "options": ["ard", "mouldboard"]}' > .furrow/ask;;
3) echo '{"run": ["touch", "'$OUT'/a; b"], "why": "to publish"}' > .furrow/ask;;
4) echo '{"run": ["touch", "'$OUT'/denied"], "why": "again"}' > .furrow/ask;;
esac`, "")
	run := w.start("loop")
	w.held("1")
	ui, link := w.ui("All tasks")
	page := openPage(t, link)
	tabTo(t, page, ".entry a")
	page.Keyboard.MustType(input.Enter)
	page.MustElementR("#now", "at work on 1")

	// A step arrives with no reload, and what is being typed stays.
	page.MustEval(`() => { window.loadedOnce = true }`)
	page.MustElement("#tell textarea").MustInput("use British")
	w.release("1")
	page.MustElement("#lanes a.cell.kept")
	page.MustElementR("#now", "at work on 2")
	page.MustInsertText(" spelling")
	page.MustElement("#tell button").MustClick()
	page.MustElementR("#message-1", "use British spelling")

	w.release("2")
	page.MustElementR(".ask", "Which plough")
	if title := page.MustInfo().Title; !strings.Contains(title, "needs you") {
		t.Errorf("the title is %q", title)
	}
	page.MustElementR(".ask button", "mouldboard").MustClick()
	w.release("3")
	if command := page.MustElement(".ask .command").MustText(); command != "touch '"+w.out+"/a; b'" {
		t.Errorf("the command is shown as %s", command)
	}
	w.has(w.read("$OUT/prompt.3"), "mouldboard", "use British spelling")

	// The button alone does nothing. The rest is done by keyboard.
	page.MustElementR(".ask button", "Approve").MustClick()
	if w.status().State != state.Asking {
		t.Fatal("one click approved the command")
	}
	tabTo(t, page, ".ask [type=checkbox]")
	page.Keyboard.MustType(input.Space, input.Tab, input.Enter)
	page.MustElementR("#now", "at work on 4")
	w.release("4")
	page.MustElementR(".ask .command", "denied")
	if page.MustElement(".ask [type=checkbox]").MustProperty("checked").Bool() {
		t.Error("the next request came with its box ticked")
	}
	page.MustElementR(".ask button", "Deny").MustClick()
	page.MustElementR("#now", "at work on 5")
	w.has(w.sh("ls $OUT"), "a; b")
	w.lacks(w.sh("ls $OUT"), "denied")

	page.MustElement("#stop-now").MustClick()
	page.MustElementR(".standing", "Run stopped")
	run.exits(0)
	if !page.MustEval(`() => window.loadedOnce === true`).Bool() {
		t.Error("the page was reloaded")
	}

	page.MustElement(`#lanes a[title^="step 2 "]`).MustClick()
	if added := page.MustElement("#diff .added").MustText(); added != "+line 2" {
		t.Errorf("the diff adds %q", added)
	}
	ui.kill()
	page.MustElement("#offline:not([hidden])")
}

func TestBrowserKeepsHostileTextInertAndFitsAPhone(t *testing.T) {
	w := newWorld(t)
	w.task(`cat "$OUT/evil" | tee essay.md page.html '<img src=x onerror=alert(1)>.txt' .furrow/ask
echo '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="alert(1)"><image href="http://127.0.0.1:1/x"/></svg>' > art.svg`, "")
	w.write("$OUT/evil", journaltest.Hostile+"\n\n"+strings.Repeat("w", 500)+"\n\n# A heading\n")
	w.start("loop")
	w.reaches(state.Asking)
	_, link := w.ui("This task")
	report := w.path("$OUT/report.html")
	w.furrow(0, "report", "--output", report)

	check := func(page *rod.Page, where string) {
		t.Helper()
		page.MustSetViewport(360, 700, 1, false)
		if problem := page.MustEval(`() =>
			document.title.includes("owned") && "a script ran" ||
			document.querySelector("body script, img:not([src^='data:']), [onerror], a[href^=javascript]")?.outerHTML ||
			document.documentElement.scrollWidth > innerWidth && "it is wider than the phone" ||
			!document.body.textContent.includes("onerror=") && "the text is missing" || ""`).Str(); problem != "" {
			t.Errorf("%s: %s", where, problem)
		}
	}
	page := openPage(t, link)
	at := func(path, query string) string { return strings.Replace(link, "?", path+"?"+query, 1) }
	for _, to := range []string{link, at("/steps", ""), at("/steps/1", ""), at("/files", "path=page.html&"), at("/files", "path=art.svg&")} {
		check(page.MustNavigate(to).MustWaitLoad(), to)
	}
	if width := page.MustElement("#file img").MustProperty("naturalWidth").Int(); width != 9 {
		t.Errorf("the picture is %d wide", width)
	}
	page.MustElementR("#made a", "essay.md").MustClick()
	page.MustElementR(".markdown h1", "A heading")
	page.MustElementR(".markdown a", "click").MustClick()
	check(page, "the Markdown")
	page.MustElement(".brand").MustClick()
	page.MustElement(".entry")
	check(page, "the list")
	check(openPage(t, "file://"+report), "the report")
}
