package report

import (
	"bytes"
	"encoding/csv"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
	"github.com/furrow/furrow/internal/testkit/journaltest"
)

// render reports on a task in which the agent wrote hostile text wherever it could.
func render(t *testing.T, name string) string {
	t.Helper()
	const evil = journaltest.Hostile
	task := journaltest.New(t, home.Home(t.TempDir()), t.TempDir(), event.RunOpened{Title: evil, Better: "lower"})
	task.Append(task.Step(event.LaunchEnded{Summary: evil}, event.Decided{Score: new(-1.5), Reason: evil})...)
	task.Append(task.Step(event.LaunchEnded{Summary: "two"}, event.Decided{Verdict: event.Discarded, Score: new(2.0), Asks: []event.Ask{
		{ID: "1", Kind: event.Action, Argv: []string{"echo", "```\n" + evil}, Text: evil},
	}})...)
	task.Append(event.GenerationEnded{Generation: 1, Reason: event.Collapse, Detail: evil, Tried: "a\n\n" + evil}, task.Launch())
	u, err := task.Hub.Look(t.Context(), control.Query{Since: &view.Cursor{}})
	format, _ := FormatFor(name, "")
	data, err2 := format.Render(task.Dir, u, time.Now())
	if err := errors.Join(err, err2); err != nil {
		t.Fatal(err)
	}
	if bytes.ContainsAny(data, "\x1b\a\u202e") || bytes.Contains(data, []byte("$0.00")) {
		t.Errorf("it holds a control character, or a cost of zero:\n%s", data)
	}
	return string(data)
}

func TestHTMLNeedsNothingElse(t *testing.T) {
	page := render(t, "html")
	if found := regexp.MustCompile(`<(script|img|link|form)|href="[^#]|url\(|@import`).FindString(page); found != "" {
		t.Errorf("it holds %s", found)
	}
	for _, want := range []string{`href="#step-2"`, `id="step-2"`, "best-line", "asks to run a command", "not reported", "&lt;script&gt;"} {
		if !strings.Contains(page, want) {
			t.Errorf("it lacks %s", want)
		}
	}
}

// trusting reads Markdown as a reader does that allows everything.
func trusting(source string) string {
	var out strings.Builder
	_ = goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe())).Convert([]byte(source), &out)
	return out.String()
}

func TestMarkdownHoldsNoMarkupOfTheAgents(t *testing.T) {
	page := trusting(render(t, "md"))
	if regexp.MustCompile(`<(script|img|a )`).MatchString(page) || strings.Count(page, "<table>") != 3 || !strings.Contains(page, "<td>-1.5</td>") {
		t.Error(page)
	}
}

func FuzzLiteral(f *testing.F) {
	for _, seed := range []string{journaltest.Hostile, "www.example.com a@example.com", `\| &amp; ~~a~~ *b* \`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if page := trusting("a|b\n-|-\n| " + literal(s) + " | end |"); strings.Count(page, "<") != 18 || !strings.Contains(page, "<td>end</td>") {
			t.Errorf("%q gives %s", s, page)
		}
	})
}

func TestTSVHasARowForEachStep(t *testing.T) {
	reader := csv.NewReader(strings.NewReader(render(t, "tsv")))
	reader.Comma, reader.LazyQuotes = '\t', true
	rows, err := reader.ReadAll()
	if err != nil || len(rows) != 3 {
		t.Fatal(rows, err)
	}
	for column, want := range map[string]string{"verdict": "kept", "score": "-1.5", "cost_usd": "", "input": ""} {
		if got := rows[1][slices.Index(rows[0], column)]; got != want {
			t.Errorf("%s is %q, not %q", column, got, want)
		}
	}
}

func FuzzNoCellIsAFormula(f *testing.F) {
	for _, seed := range []string{journaltest.Hostile, "+1", "-1+1", "@SUM(A1)", " \t=1", `"=1"`, "a\t=1", "a\r=1", "a,=1", `a;"=1"`, "\ufeff=1", "＝1"} {
		f.Add(seed)
	}
	formula := regexp.MustCompile(`^[\s\x{feff}]*[-+@="＝]|[\t\r\n]|[,;]\s*["=]`)
	f.Fuzz(func(t *testing.T, s string) {
		if cell := textCell(s); formula.MatchString(cell) {
			t.Errorf("%q gives %q", s, cell)
		}
	})
}

func TestSaveReplacesOnlyReports(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	for _, format := range append(formats(), formats()[0]) {
		if err := Save(path, []byte(format.opening+strings.Repeat("x", 200))); err != nil {
			t.Fatal(err)
		}
	}
	const goal = "<!doctype html>\nmy own page"
	if err := os.WriteFile(path, []byte(goal), 0o600); err != nil {
		t.Fatal(err)
	}
	err := Save(path, []byte("report"))
	if data, _ := os.ReadFile(path); !errors.Is(err, errNotReport) || string(data) != goal {
		t.Errorf("%v; the file holds %q", err, data)
	}
}

func TestFormatFor(t *testing.T) {
	for _, c := range [][3]string{{"", "a.HTML", "html"}, {"", "-", "md"}, {"tsv", "a.md", "tsv"}, {"markdown", "-", "md"}, {"", "a.csv", ""}, {"", "a", ""}, {"pdf", "a.md", ""}} {
		if format, err := FormatFor(c[0], c[1]); (err != nil) != (c[2] == "") || err == nil && format.names[0] != c[2] {
			t.Errorf("%v gives %v, %v", c, format.names, err)
		}
	}
}
