//go:build browser

package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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

// aim waits until a person would have taken in the page, and returns the middle of an element.
func aim(e *rod.Element) proto.Point {
	e.MustScrollIntoView().MustWait(`() => document.getAnimations().length === 0`)
	return *e.MustShape().OnePointInside()
}

// clickAt clicks whatever is at a point. count is 2 for the second half of a double click.
func clickAt(page *rod.Page, at proto.Point, count int) {
	page.Mouse.MustMoveTo(at.X, at.Y)
	if err := page.Mouse.Click(proto.InputMouseButtonLeft, count); err != nil {
		panic(err)
	}
}

// press clicks an element, and again if the page moved it at that very moment. For a link, it waits for the new page.
func press(e *rod.Element) {
	page := e.Page()
	page.MustEval(`e => e.addEventListener("click", (click) => {
		window.press = click.defaultPrevented ? "missed" : e.matches("a:not([href^='#'])") ? "leaving" : "done";
	})`, e.Object)
	for missed := true; missed; {
		page.MustEval(`() => { window.press = "missed" }`)
		clickAt(page, aim(e), 1)
		missed = until(page, `() => window.press !== "leaving" && document.readyState === "complete" && (window.press ?? "done")`) == "missed"
	}
}

// until waits for a script to return anything but false, and returns that. Unlike rod's Wait, it outlasts a change of page.
func until(page *rod.Page, script string, args ...any) string {
	for page.GetContext().Err() == nil {
		if result, err := page.Eval(script, args...); err == nil && result.Value.String() != "false" {
			return result.Value.String()
		}
		_ = page.WaitRepaint()
	}
	return page.MustEval(script, args...).String() // which fails the test, as its time is up
}

// shows waits until an element has each of some words where they can be seen.
func shows(page *rod.Page, selector string, words ...string) {
	until(page, `(selector, words) => [...document.querySelectorAll(selector)].some((e) => words.every((w) => e.innerText.includes(w)))`,
		selector, append([]string{}, words...))
}

// picture checks that the page fits a phone. With -pictures DIR, it saves how the page looks there and on a desktop.
func picture(t *testing.T, page *rod.Page, name string) {
	t.Helper()
	for _, width := range []int{375, 1280} {
		page.MustSetViewport(width, 800, 1, false)
		if page.MustEval(`() => document.documentElement.scrollWidth > innerWidth`).Bool() {
			t.Errorf("%s is wider than %d pixels", name, width)
		}
		if *pictures != "" {
			page.MustWait(`() => document.getAnimations().length === 0`)
			page.MustScreenshotFullPage(filepath.Join(*pictures, fmt.Sprintf("%s-%d.png", name, width)))
		}
	}
}

var pictures = flag.String("pictures", "", "save the browser tests' pages in this directory")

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
	t.Parallel()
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
	press(page.MustElement("#tell button"))
	page.MustElementR("#message-1", "use British spelling")

	w.release("2")
	page.MustElementR(".ask", "Which plough")
	if title := page.MustInfo().Title; !strings.Contains(title, "needs you") {
		t.Errorf("the title is %q", title)
	}
	press(page.MustElementR(".ask button", "mouldboard"))
	w.release("3")
	if command := page.MustElement(".ask .command").MustText(); command != "touch '"+w.out+"/a; b'" {
		t.Errorf("the command is shown as %s", command)
	}
	w.has(w.read("$OUT/prompt.3"), "mouldboard", "use British spelling")

	// The button alone does nothing. The rest is done by keyboard.
	press(page.MustElementR(".ask button", "Approve"))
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
	press(page.MustElementR(".ask button", "Deny"))
	page.MustElementR("#now", "at work on 5")
	w.has(w.sh("ls $OUT"), "a; b")
	w.lacks(w.sh("ls $OUT"), "denied")

	press(page.MustElement("#stop-now"))
	page.MustElementR(".standing", "Run stopped")
	run.exits(0)
	if !page.MustEval(`() => window.loadedOnce === true`).Bool() {
		t.Error("the page was reloaded")
	}

	press(page.MustElement(`#lanes a[title^="step 2 "]`))
	if added := page.MustElement("#diff .added").MustText(); added != "+line 2" {
		t.Errorf("the diff adds %q", added)
	}
	ui.kill()
	page.MustElement("#offline:not([hidden])")
}

func TestBrowserKeepsHostileTextInertAndFitsAPhone(t *testing.T) {
	t.Parallel()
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
