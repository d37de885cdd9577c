package web

import (
	"bytes"
	"cmp"
	"html/template"
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	mdtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
	"go.abhg.dev/goldmark/frontmatter"
)

// renderMarkdown renders a file that an agent wrote in dir, or returns nothing if it is only fit to be
// shown as text. link gives the page of another file in the same snapshot.
func renderMarkdown(source, dir string, link func(path string) string) (body template.HTML, frontMatter string) {
	if !tame(source) {
		return "", ""
	}
	frontMatter = frontMatterOf(source)
	md := goldmark.New(
		goldmark.WithExtensions(extension.Strikethrough, extension.TaskList, extension.NewFootnote(extension.WithFootnoteIDPrefix(idPrefix)),
			extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))),
		goldmark.WithParserOptions(parser.WithHeadingAttribute(), parser.WithASTTransformers(util.Prioritized(headingIDs{}, 0))),
		goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(inert{dir, link}, 0))),
	)
	if frontMatter != "" {
		(&frontmatter.Extender{}).Extend(md)
	}
	var out bytes.Buffer
	if md.Convert([]byte(source), &out) != nil {
		return "", ""
	}
	return template.HTML(out.String()), frontMatter
}

// frontMatterOf returns the settings at the top of a document as they were written, so a slip in their
// YAML does no harm. A document may also just open with a rule, which is then not closed, or not followed by a key.
func frontMatterOf(source string) string {
	if !strings.HasPrefix(source, "---") && !strings.HasPrefix(source, "+++") {
		return ""
	}
	var raw string
	keep := func(data []byte, _ any) error {
		raw = string(data)
		return nil
	}
	formats := []frontmatter.Format{{Delim: frontmatter.YAML.Delim, Unmarshal: keep}, {Delim: frontmatter.TOML.Delim, Unmarshal: keep}}
	found := parser.NewContext()
	goldmark.New(goldmark.WithExtensions(&frontmatter.Extender{Formats: formats})).Parser().Parse(mdtext.NewReader([]byte(source)), parser.WithContext(found))
	if data := frontmatter.Get(found); data == nil || data.Decode(nil) != nil {
		return ""
	}
	if _, rest, _ := strings.Cut(source, "\n"); raw == rest || !startsWithKey().MatchString(raw) {
		return ""
	}
	return strings.TrimSpace(raw)
}

var startsWithKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\A(#.*\n)*["']?[\pL\d_.-]+["']? ?[:=]`) })

// tame rules out documents whose cost grows with the square of their size: those with a great many
// marks in one paragraph or a great many footnotes, or a table that is both very wide and very long.
func tame(source string) bool {
	const mostMarks, mostCells = 4000, 200_000
	if strings.Count(source, "[^") > mostMarks {
		return false
	}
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
	var fragment string
	if to.Fragment != "" {
		fragment = "#" + url.PathEscape(idOf(to.Fragment))
	}
	if bytes.HasPrefix(destination, []byte("#")) {
		return `<a href="` + template.HTMLEscapeString(cmp.Or(fragment, "#")) + `">`
	}
	file := path.Join(r.dir, to.Path)
	if to.Scheme != "" || to.Host != "" || to.Path == "" || path.IsAbs(to.Path) || file == ".." || strings.HasPrefix(file, "../") {
		return "<a>"
	}
	return `<a href="` + template.HTMLEscapeString(r.link(file)+fragment) + `">`
}
