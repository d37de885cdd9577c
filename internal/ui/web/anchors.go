package web

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	mdtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// idPrefix keeps a document's IDs apart from the page's own, by which the script finds its forms.
const idPrefix = "md-"

// idOf returns the ID for a heading, or for a link to one. It goes by GitHub's rule, which is the one
// that writers expect; goldmark's own drops every letter outside ASCII.
func idOf(heading string) string {
	return idPrefix + strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-' || r == '_' || unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark):
			return unicode.ToLower(r)
		}
		return -1
	}, strings.TrimSpace(heading))
}

// headingIDs gives each heading an ID of its own, and no other attribute.
type headingIDs struct{}

// Transform implements parser.ASTTransformer.
func (headingIDs) Transform(document *ast.Document, reader mdtext.Reader, _ parser.Context) {
	repeats := map[string]int{}
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if node.Kind() != ast.KindHeading || !entering {
			return ast.WalkContinue, nil
		}
		name := wordsOf(node, reader.Source())
		given, _ := node.AttributeString("id")
		if given, ok := given.([]byte); ok {
			name = string(given)
		}
		first := idOf(name)
		id := first
		for repeats[id] > 0 {
			id = first + "-" + strconv.Itoa(repeats[first])
			repeats[first]++
		}
		repeats[id]++
		node.RemoveAttributes()
		node.SetAttributeString("id", []byte(id))
		return ast.WalkSkipChildren, nil
	})
}

// wordsOf returns a node's text without its markup.
func wordsOf(node ast.Node, source []byte) string {
	var words []byte
	_ = ast.Walk(node, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if part, ok := node.(*ast.Text); ok && entering {
			words = append(words, part.Value(source)...)
		}
		return ast.WalkContinue, nil
	})
	return string(util.ResolveEntityNames(words))
}
