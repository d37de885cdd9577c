package web

import (
	"bytes"
	"html/template"
	"net/url"
	"path"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"
)

// renderMarkdown renders a file that an agent wrote in dir, or returns "" if it is only fit to be
// shown as text. link gives the page of another file in the same snapshot.
func renderMarkdown(source, dir string, link func(path string) string) template.HTML {
	if !tame(source) {
		return ""
	}
	md := goldmark.New(
		goldmark.WithExtensions(extension.Strikethrough, extension.TaskList,
			extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))),
		goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(inert{dir, link}, 0))),
	)
	var out bytes.Buffer
	if md.Convert([]byte(source), &out) != nil {
		return ""
	}
	return template.HTML(out.String())
}

// tame rules out documents whose cost grows with the square of their size: those with a great many
// marks in one paragraph, or a table that is both very wide and very long.
func tame(source string) bool {
	const mostMarks, mostCells = 4000, 200_000
	widest, lines, marks := 0, 0, 0
	for line := range strings.Lines(source) {
		if strings.TrimSpace(line) == "" {
			marks = 0
		}
		for _, c := range []byte(line) {
			if strings.IndexByte("[<>*_~`", c) >= 0 {
				marks++
			}
		}
		widest, lines = max(widest, strings.Count(line, "|")), lines+1
		nesting := len(line) - len(strings.TrimLeft(line, " \t>-+*.)0123456789"))
		if marks > mostMarks || widest*lines > mostCells || nesting > 400 {
			return false
		}
	}
	return true
}

// inert renders the nodes through which a document could act: HTML becomes text, a picture becomes
// a link, and a link leads only to the web or to a file in the snapshot.
type inert struct {
	dir  string
	link func(path string) string
}

// RegisterFuncs implements renderer.NodeRenderer.
func (r inert) RegisterFuncs(registry renderer.NodeRendererFuncRegisterer) {
	for _, kind := range []ast.NodeKind{ast.KindHTMLBlock, ast.KindRawHTML, ast.KindLink, ast.KindImage, ast.KindAutoLink} {
		registry.Register(kind, r.render)
	}
}

func (r inert) render(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	escaped := func(raw []byte) string { return template.HTMLEscapeString(string(raw)) }
	var opening, closing string
	switch n := node.(type) {
	case *ast.HTMLBlock:
		opening, closing = "<pre>"+escaped(n.Lines().Value(source)), "</pre>"
		if n.HasClosure() {
			opening += escaped(n.ClosureLine.Value(source))
		}
	case *ast.RawHTML:
		opening = escaped(n.Segments.Value(source))
	case *ast.Link:
		opening, closing = r.anchor(n.Destination), "</a>"
	case *ast.Image:
		opening, closing = r.anchor(n.Destination)+"[picture: ", "]</a>"
	case *ast.AutoLink:
		opening, closing = r.anchor(n.URL(source))+escaped(n.Label(source)), "</a>"
		if n.AutoLinkType == ast.AutoLinkEmail {
			opening = "<a>" + escaped(n.Label(source))
		}
	}
	if !entering {
		opening = closing
	}
	_, err := w.WriteString(opening)
	return ast.WalkContinue, err
}

// anchor opens an a element, which has no address unless the destination is harmless.
func (r inert) anchor(destination []byte) string {
	to, err := url.Parse(string(destination))
	if err != nil {
		return "<a>"
	}
	// With no host, a browser would take "http:/task" for a page of the dashboard.
	if (to.Scheme == "http" || to.Scheme == "https") && to.Host != "" {
		return `<a rel="noreferrer" href="` + template.HTMLEscapeString(to.String()) + `">`
	}
	file := path.Join(r.dir, to.Path)
	if to.Scheme != "" || to.Host != "" || to.Path == "" || path.IsAbs(to.Path) || file == ".." || strings.HasPrefix(file, "../") {
		return "<a>"
	}
	return `<a href="` + template.HTMLEscapeString(r.link(file)) + `">`
}
