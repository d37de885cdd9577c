package agenda

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	mdtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// An outline is what matters to a plan in a Markdown file, whichever format that turns out to be.
type outline struct {
	start    int // after any front matter
	headings []heading
	entries  []entry
	legends  []entry // in the notes on the file's own format
	commands []string

	source string
}

type heading struct {
	at, level int
	words     string
	task      bool // it is like "Task 1: name"
	name      string
	legend    bool // it heads the file's notes on its own format
}

// An entry is a list item that starts with a box.
type entry struct {
	box
	text    span // with all that is nested under it
	parent  int  // the nearest entry around it, or -1
	heading int  // the last one before it, or -1
}

// readOutline parses blocks only: inline markup does not matter here, and would double the time.
func readOutline(source string) *outline {
	o := &outline{source: source}
	if matter := patterns().frontMatter.FindStringIndex(source); matter != nil {
		o.start = matter[1]
	}
	// This has the same length, so that positions in it hold for the source. Pasted text brings no-break spaces.
	masked := []byte(strings.ReplaceAll(source, "\u00a0", "  "))
	for i, c := range masked {
		if i < o.start || c == '\r' && (i+1 == len(masked) || masked[i+1] != '\n') {
			masked[i] = '\n'
		}
	}
	blocks := parser.NewParser(parser.WithBlockParsers(
		util.Prioritized(parser.NewSetextHeadingParser(), 1), util.Prioritized(parser.NewThematicBreakParser(), 2),
		util.Prioritized(parser.NewListParser(), 3), util.Prioritized(parser.NewListItemParser(), 4),
		util.Prioritized(parser.NewCodeBlockParser(), 5), util.Prioritized(parser.NewATXHeadingParser(), 6),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 7), util.Prioritized(parser.NewBlockquoteParser(), 8),
		util.Prioritized(hiddenHTML{parser.NewHTMLBlockParser()}, 9), util.Prioritized(parser.NewParagraphParser(), 10),
	))
	o.walk(blocks.Parse(mdtext.NewReader(masked)), len(source), -1)
	if len(o.entries) == 0 && !slices.ContainsFunc(o.legends, func(e entry) bool { return e.parent >= 0 || !explainsMark(e.words) }) { // a legend to nothing is none
		o.entries, o.legends = o.legends, nil
	}
	return o
}

// hiddenHTML takes only comments and <pre> for HTML. A list straight after <details> is still meant as a list.
type hiddenHTML struct{ parser.BlockParser }

func (h hiddenHTML) Open(parent ast.Node, reader mdtext.Reader, pc parser.Context) (ast.Node, parser.State) {
	line, _ := reader.PeekLine()
	if line = bytes.TrimSpace(line); !bytes.HasPrefix(line, []byte("<!--")) && !bytes.HasPrefix(line, []byte("<pre")) {
		return nil, parser.NoChildren
	}
	return h.BlockParser.Open(parent, reader, pc)
}

// walk takes in the children of a node that ends at end, and that lies in the entry parent.
func (o *outline) walk(node ast.Node, end, parent int) {
	for n := node.FirstChild(); n != nil; n = n.NextSibling() {
		until := end
		if next := n.NextSibling(); next != nil {
			until = o.startOf(next)
		}
		switch n.Kind() {
		case ast.KindHeading:
			if parent < 0 {
				o.addHeading(n)
			}
		case ast.KindList:
			first := len(o.entries)
			if o.walk(n, until, parent); parent < 0 && o.isLegend(n, first) {
				o.legends, o.entries = append(o.legends, o.entries[first:]...), o.entries[:first]
			}
		case ast.KindListItem:
			o.walk(n, until, o.addEntry(n, until, parent))
		case ast.KindFencedCodeBlock, ast.KindCodeBlock, ast.KindTextBlock, ast.KindParagraph:
			o.addCommands(n)
		}
	}
}

// startOf returns the start of a block's first line.
func (o *outline) startOf(n ast.Node) int {
	at := n.Pos()
	if n.Kind() != ast.KindFencedCodeBlock && n.Lines().Len() > 0 { // an underlined heading's Pos is that of the line under it
		at = n.Lines().At(0).Start
	}
	return strings.LastIndexAny(o.source[:min(max(at, 0), len(o.source))], "\r\n") + 1
}

func (o *outline) line(n ast.Node, i int) string {
	if n == nil || i < 0 || i >= n.Lines().Len() {
		return ""
	}
	segment := n.Lines().At(i)
	return strings.TrimSpace(o.source[segment.Start:segment.Stop])
}

func (o *outline) addHeading(n ast.Node) {
	h := heading{at: o.startOf(n), level: n.(*ast.Heading).Level, words: o.line(n, 0)}
	if prefix := patterns().task.FindString(h.words); prefix != "" {
		h.task, h.name = true, h.words[len(prefix):]
	} else {
		h.legend = patterns().legend.MatchString(h.words)
	}
	o.headings = append(o.headings, h)
}

// isLegend reports whether a list, whose entries start at first, only explains the marks: by what it stands
// under or, at the top of the file, by holding nothing but words such as "not started" and "done".
func (o *outline) isLegend(list ast.Node, first int) bool {
	if first == len(o.entries) || len(o.headings) > 0 && o.headings[len(o.headings)-1].task {
		return false
	}
	if first == 0 && len(o.entries) > 1 && !slices.ContainsFunc(o.entries, func(e entry) bool { return !explainsMark(e.words) }) {
		return true
	}
	if before := list.PreviousSibling(); before != nil && before.Kind() == ast.KindParagraph {
		if label := o.line(before, before.Lines().Len()-1); len(label) < 60 && patterns().legend.MatchString(label) {
			return true
		}
	}
	return len(o.headings) > 0 && o.headings[len(o.headings)-1].legend
}

// addEntry returns the entry that a list item's children lie in: a new one, if it starts with a box.
func (o *outline) addEntry(item ast.Node, end, parent int) int {
	first := item.FirstChild()
	if first == nil || first.Lines().Len() == 0 || first.Kind() == ast.KindCodeBlock || first.Kind() == ast.KindFencedCodeBlock {
		return parent
	}
	b, ok := readBox(o.line(first, 0), first.Lines().At(0).Start)
	if b.words == "" {
		b.words = o.line(first, 1)
	}
	if !ok || b.words == "" || b.words[0] == '=' { // as in "[x] = done"
		return parent
	}
	o.entries = append(o.entries, entry{box: b, text: span{o.startOf(first), end}, parent: parent, heading: len(o.headings) - 1})
	return len(o.entries) - 1
}

// readBox reads the box at the start of a line that begins at a position. Marks such as ~ and ! are
// people's own ways of saying "under way" or "stuck", and so are open.
func readBox(line string, at int) (b box, ok bool) {
	inside, opens := strings.CutPrefix(line, "[")
	mark, rest, closes := strings.Cut(inside, "]")
	if !opens || !closes || strings.HasPrefix(rest, "(") { // a link
		return b, false
	}
	b = box{span: span{at + 1, at + 1 + len(mark)}, words: strings.TrimSpace(rest)}
	switch strings.TrimSpace(mark) {
	case "x", "X", "х", "✓", "✔", "✔\ufe0f", "✅": // the third is Cyrillic
		b.ticked = true
		return b, true
	case "", "~", "-", "/", "!", "?", ">":
		return b, true
	}
	return b, false
}

// explainsMark reports whether the words after a box only say what its mark means.
func explainsMark(words string) bool {
	return len(words) < 24 && patterns().status.MatchString(words)
}

// addCommands takes the commands from a block, if that stands under a heading for them.
func (o *outline) addCommands(n ast.Node) {
	if len(o.headings) == 0 || !isForCommands(o.headings[len(o.headings)-1].words) {
		return
	}
	if n.Kind() == ast.KindTextBlock || n.Kind() == ast.KindParagraph {
		if parts := strings.Split(o.line(n, 0), "`"); len(parts) > 2 && n.Parent().Kind() == ast.KindListItem {
			o.commands = append(o.commands, parts[1])
		}
		return
	}
	command := ""
	for i := range n.Lines().Len() {
		line, continues := strings.CutSuffix(strings.TrimPrefix(o.line(n, i), "$ "), `\`)
		if command += line; continues {
			continue
		}
		if command != "" && command[0] != '#' {
			o.commands = append(o.commands, command)
		}
		command = ""
	}
}

func isForCommands(heading string) bool {
	const words = "validation commands"
	return len(heading) >= len(words) && strings.EqualFold(heading[:len(words)], words)
}

type expressions struct{ frontMatter, legend, status, task, dependency, taskID *regexp.Regexp }

var patterns = sync.OnceValue(func() expressions {
	const through = ` ?(?:[-–—…]|\.\.\.?) ?| through | to ` // between the ends of a range
	return expressions{
		frontMatter: regexp.MustCompile(`(?s)\A\s*(?:---|\+\+\+)[ \t]*[\r\n]\s*[\w-]+ ?[:=].*?[\r\n](?:---|\+\+\+)[ \t]*(?:[\r\n]|\z)`),
		legend: regexp.MustCompile(`(?i)^\PL*(?:(?:(?:task|item|checklist|checkbox|status|progress) )*(?:format|legend|key|notation|markers)(?: legend)?` +
			`|how to (?:use|read) this (?:file|plan|list|document|checklist)|l[eé]gende|leyenda|legenda|легенда|凡例|图例|범례)(?:\PL*$|\W*: *[\x60\[])`),
		status: regexp.MustCompile(`(?i)^\W*(?:not (?:started|done)|to ?do|open|pending|incomplete|in progress|done|completed?|blocked|skipped|cancell?ed)` +
			`(?: (?:task|item))?\W*$`),
		task:       regexp.MustCompile(`(?i)^\PL*(?:task|iteration)[\s\p{Zs}]+#?(?:\d[\w.]*|N(?:[-+]\d+)?)[\s\p{Zs}*]*(?:[:：—–-]|$)`),
		dependency: regexp.MustCompile(`(?i)depends(?: on)?:? (?:T\d+[a-z]?(?:,? and |,? & |, ?|` + through + `)?)+`),
		taskID:     regexp.MustCompile(`(T\d+[a-z]?)(?:(?:` + through + `)(T\d+[a-z]?))?`),
	}
})
