package configs

import (
	"embed"
	"strings"
	"sync"
	"text/template"

	"github.com/furrow/furrow/internal/base/text"
)

//go:embed prompts/*.tmpl
var promptFiles embed.FS

var prompts = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"join":   func(items []string) string { return strings.Join(items, ", ") },
		"indent": func(s string) string { return "    " + strings.ReplaceAll(s, "\n", "\n    ") },
		"hang":   func(s string) string { return strings.ReplaceAll(s, "\n", "\n  ") },
		"number": func(v *float64) string { return text.Number(*v) },
		"line":   text.Line,
		"head":   text.Head,
	}).ParseFS(promptFiles, "prompts/*.tmpl"))
})

// Prompts returns the templates of the prompts, each named after its file.
func Prompts() *template.Template { return prompts() }
