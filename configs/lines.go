package configs

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/furrow/furrow/internal/base/text"
)

// keyLines maps each key that is set, such as "gate.0.run", to where it is written.
type keyLines map[string]position

type position struct {
	file string
	line int
}

func (l keyLines) has(key string) bool { return l[key].line > 0 }

// errorf blames a key's line or, if the key is not in the file, its table's.
func (l keyLines) errorf(key, format string, args ...any) error {
	for !l.has(key) && strings.Contains(key, ".") {
		key = key[:strings.LastIndex(key, ".")]
	}
	return fmt.Errorf("%s line %d: %s", cmp.Or(l[key].file, FileName), l[key].line, fmt.Sprintf(format, args...))
}

func subKey(table, name string) string { return strings.TrimPrefix(table+"."+name, ".") }

// findLines is the one use of go-toml's unstable parser, since its decoder gives no positions.
func findLines(file string, source []byte) keyLines {
	f := lineFinder{file: file, source: source, lines: keyLines{}, entries: map[string]int{}, line: 1}
	var parser unstable.Parser
	table := ""
	for parser.Reset(source); parser.NextExpression(); {
		switch node := parser.Expression(); node.Kind {
		case unstable.KeyValue:
			f.visit(table, node)
		case unstable.ArrayTable:
			table = f.nextEntry(f.key("", node))
		default:
			table = f.key("", node)
		}
	}
	return f.lines
}

type lineFinder struct {
	file    string
	source  []byte
	lines   keyLines
	entries map[string]int // so far, of each list

	offset, line int // of the last key; the parser would count from the top for each
}

// key notes each part of a dotted key, and returns the whole.
func (f *lineFinder) key(key string, node *unstable.Node) string {
	for parts := node.Key(); parts.Next(); {
		if n := f.entries[key]; n > 0 { // [gate.x] is within the last [[gate]]
			key = subKey(key, strconv.Itoa(n-1))
		}
		at := int(parts.Node().Raw.Offset)
		f.offset, f.line = at, f.line+bytes.Count(f.source[f.offset:at], []byte("\n"))
		key = subKey(key, string(parts.Node().Data))
		f.lines[key] = position{f.file, f.line}
	}
	return key
}

func (f *lineFinder) nextEntry(list string) string {
	entry := subKey(list, strconv.Itoa(f.entries[list]))
	f.entries[list]++
	f.lines[entry] = f.lines[list]
	return entry
}

func (f *lineFinder) visit(key string, node *unstable.Node) {
	if node.Kind == unstable.KeyValue {
		f.visit(f.key(key, node), node.Value())
		return
	}
	for children := node.Children(); children.Next(); {
		if child := children.Node(); child.Kind == unstable.InlineTable {
			f.visit(f.nextEntry(key), child)
		} else if child.Kind == unstable.KeyValue {
			f.visit(key, child)
		}
	}
}

func syntaxError(file, source string, err error) error {
	var at *toml.DecodeError
	if !errors.As(err, &at) {
		return fmt.Errorf("%s: %s", file, strings.TrimPrefix(err.Error(), "toml: "))
	}
	line, _ := at.Position()
	lines := strings.Split(source, "\n")
	// The library names a character by its first byte, which misleads for all but ASCII.
	problem := regexp.MustCompile(`:? U\+00[89A-F].( '.')?`).ReplaceAllString(strings.TrimPrefix(at.Error(), "toml: "), "")
	return fmt.Errorf("%s line %d is not valid TOML (%s); %s", file, line, text.Line(problem, 200), cure(problem, lines[min(line, len(lines))-1]))
}

// cure names the usual causes of a syntax error, some of which cannot be seen in an editor.
func cure(problem, line string) string {
	switch {
	case strings.Contains(problem, "already"):
		return "merge the two, or remove one"
	case strings.Contains(problem, "escape"):
		return "write text that holds a backslash in single quotes"
	case strings.ContainsAny(line, "\u00a0\u202f\u3000\u200b\ufeff"):
		return "it holds a no-break or invisible space, as text from a web page may: type the line afresh"
	case strings.ContainsAny(line, "“”‘’„«»"):
		return `write straight quotes (") in place of its curly ones`
	case strings.HasPrefix(line, "```"):
		return "remove the Markdown fence around the file"
	}
	return "check its quotes and brackets"
}
