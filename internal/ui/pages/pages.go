// Package pages holds what the dashboard and the HTML report have in common: a task as a page
// sees it, the templates for its sections, and the style sheet.
//
// Everything goes through html/template, and nothing here marks text as trusted HTML. There are no
// style attributes either, so that a page works under a policy that forbids them.
package pages

import (
	_ "embed"
	"fmt"
	"html/template"
	"io/fs"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/view"
)

// Style is the style sheet of every page.
//
//go:embed style.css
var Style string

//go:embed sections.html
var sections string

// Parse returns the shared sections together with a package's own templates, which are part of the
// program: a fault in one panics.
func Parse(own fs.FS, pattern string) *template.Template {
	shared := template.Must(template.New("sections").Funcs(template.FuncMap{
		"line":    text.Line,
		"long":    long,
		"cell":    verdictClass,
		"plain":   text.Plain,
		"quote":   text.Quote,
		"command": func(argv []string) string { return text.Quote(argv...) },
		"count":   text.Count,
		"when":    text.When,
		"usage":   view.Usage,
		"tone":    toneClass,
		"number":  text.Score,
		"seconds": func(s float64) string { return span(time.Duration(s * float64(time.Second))) },
		"percent": func(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) },
		"words":   func(name any) string { return strings.ReplaceAll(fmt.Sprint(name), "_", " ") },
	}).Parse(sections))
	return template.Must(shared.ParseFS(own, pattern))
}

func toneClass(tone view.Tone) string {
	return map[view.Tone]string{view.Faint: "faint", view.Good: "good", view.Bad: "bad", view.Alert: "alert"}[tone]
}

func span(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return text.Span(d)
}
