package agenda

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	mdtext "github.com/yuin/goldmark/text"
)

// frontMatter matches the block of settings that some editors put at the top of a file.
var frontMatter = regexp.MustCompile(`(?s)\A(?:---\n.*?\n(?:---|\.\.\.)|\+\+\+\n.*?\n\+\+\+)(?:\n|\z)`)

// Opening says what a goal is about. The title is for people. The opening, its headings down to its first
// words, tells it from another goal; it is "" for a goal that starts with those words.
func Opening(goal string) (title, opening string) {
	body := []byte(frontMatter.ReplaceAllString(goal, ""))
	var headings []string
	var words string
	preceded := len(body) < len(goal)
	_ = ast.Walk(goldmark.DefaultParser().Parse(mdtext.NewReader(body)), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering || n.Type() != ast.TypeBlock || n.Lines().Len() == 0 {
			return ast.WalkContinue, nil
		}
		said := strings.TrimSpace(string(n.Lines().Value(body)))
		switch {
		case n.Kind() == ast.KindHeading:
			headings, preceded = append(headings, said), true
		case strings.HasPrefix(said, "<!--"):
			preceded = true
		case len(headings) > 0 && len(strings.Fields(said)) == 1 && len(said) < 16: // a form's field, such as "Mode" and then "research"
			headings = append(headings, said)
		default:
			words = said
			return ast.WalkStop, nil
		}
		return ast.WalkSkipChildren, nil
	})
	title, _, _ = strings.Cut(cmp.Or(words, goal), "\n")
	switch {
	case len(headings) > 0 && len(strings.Fields(headings[0])) > 2: // a shorter one is a label, such as "Main Goal"
		title = headings[0]
	case len(headings) > 0 && words == "":
		title = headings[len(headings)-1]
	}
	if preceded {
		opening = strings.Join(strings.Fields(strings.Join(append(headings, words), " ")), " ")
	}
	return title, opening
}
