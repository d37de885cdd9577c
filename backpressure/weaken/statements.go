package weaken

import (
	"slices"
	"strings"
)

// statement is a statement or a declaration, however it was wrapped.
type statement struct {
	words  []string // its tokens, without the blocks that it opens
	parent *statement
	body   []*statement
	notes  []*statement // the decorators, attributes or annotations before it
	indent int
	shape  string // its words in a line, each string as one ", for patterns to match

	claim   []string // the words of the assertion that it makes, if any
	asserts bool     // it, or a statement below it, can fail a test
}

// maxDepth bounds how deep statements nest, and so the work on a generated file.
const maxDepth = 100

// parse returns a file as one statement, whose body is the file's.
func parse(source string, lang language) *statement {
	root := &statement{indent: -1}
	r := reader{tokens: tokenize(source, lang), lang: lang}
	for len(r.tokens) > 0 { // again after a stray brace
		r.block(root, 0)
	}
	return root
}

type reader struct {
	tokens []token
	lang   language
}

func (r *reader) peek(n int) string {
	if n >= len(r.tokens) {
		return ""
	}
	return r.tokens[n].text
}

// block reads statements up to and with the brace that closes them.
func (r *reader) block(owner *statement, depth int) {
	var notes []*statement
	previous := owner
	for len(r.tokens) > 0 {
		if r.peek(0) == "}" {
			r.tokens = r.tokens[1:]
			return
		}
		s := &statement{parent: owner, indent: r.tokens[0].indent}
		if r.lang.byIndent() {
			s.nestBelow(previous)
		}
		r.statement(s, depth)
		switch {
		case s.isNote():
			notes = append(notes, s)
		case len(s.words) > 0 || len(s.body) > 0:
			s.notes, notes, previous = notes, nil, s
			s.parent.body = append(s.parent.body, s)
		}
	}
}

// nestBelow finds a statement's parent by its indentation.
func (s *statement) nestBelow(previous *statement) {
	if s.indent < 0 { // on the same line
		s.indent = max(previous.indent, 0)
		if previous.last() == ":" {
			s.indent++
		}
	}
	s.indent = min(s.indent, 4*maxDepth)
	for s.parent = previous; s.parent.indent >= s.indent; {
		s.parent = s.parent.parent
	}
}

func (r *reader) statement(s *statement, depth int) {
	defer s.finish()
	open := 0 // brackets
	for len(r.tokens) > 0 {
		t := r.tokens[0]
		if open == 0 && len(s.words) > 0 && (t.text == "}" || r.endsBefore(s, t)) {
			return
		}
		r.tokens = r.tokens[1:]
		switch {
		case t.text == "{" && depth < maxDepth && r.opensBlock(s, t):
			r.block(s, depth+1)
			if open == 0 && !oneOf(r.peek(0), ". ( ,") {
				return
			}
			continue
		case t.text == ";" && open == 0 && (r.lang != golang || !oneOf(s.first(), "if else for switch")):
			return
		case oneOf(t.text, "( [ {"):
			open++
		case oneOf(t.text, ") ] }"):
			open = max(open-1, 0)
		case r.lang == javascript && r.peek(0) == ":" && oneOf(s.last(), "{ ,"): // a key, with or without quotes
			t.text = strings.TrimPrefix(t.text, `"`)
		}
		s.words = append(s.words, t.text)
		if open == 0 && t.text == ":" && r.lang == python && oneOf(s.first(), "def async class if elif else for while with try except finally") {
			return
		}
	}
}

// endsBefore reports whether a token outside all brackets begins the next statement.
func (r *reader) endsBefore(s *statement, next token) bool {
	switch {
	case s.isNote() && !r.lang.byIndent() && endsValue(s.last()):
		return !oneOf(next.text, "( .")
	case next.indent < 0:
		return false
	case r.lang == python:
		return true
	case r.lang == javascript && s.first() == "if" && s.last() == ")" && closing(s.words, 1) == len(s.words)-1:
		return false
	}
	continues := oneOf(next.text, ". ? : && || + == != = => -> { where") || r.lang == rust || r.lang == java && s.first() != "#" && s.last() != ")"
	return !continues && (endsValue(s.last()) || oneOf(s.last(), "++ -- > ! | : ? return"))
}

func (r *reader) opensBlock(s *statement, brace token) bool {
	switch {
	case r.lang == golang || r.lang.byIndent():
		return brace.block
	case oneOf(s.last(), "( [ { , : = == ? ] && return import const let var"):
		return false
	}
	return r.lang != rust || r.peek(1) != ":" // Point { x: 1 }
}

func (s *statement) finish() {
	shape := slices.Clone(s.words)
	for i, word := range shape {
		if isString(word) {
			shape[i] = `"`
		}
	}
	s.shape = strings.Join(shape, " ")
}

func (s *statement) word(i int) string {
	if i < 0 || i >= len(s.words) {
		return ""
	}
	return s.words[i]
}

func (s *statement) first() string { return s.word(0) }
func (s *statement) last() string  { return s.word(len(s.words) - 1) }
func (s *statement) isNote() bool {
	return s.first() == "@" && s.word(2) != "=" || s.first() == "#" && s.word(1) == "["
}

// walk visits a statement's notes, then itself, then its body unless visit returns false.
func (s *statement) walk(visit func(*statement) bool) {
	for _, note := range s.notes {
		visit(note)
	}
	if visit(s) {
		for _, child := range s.body {
			child.walk(visit)
		}
	}
}

// closing returns the index of the bracket that closes the one at start, or the last index.
func closing(words []string, start int) int {
	open := 0
	for i := start; i < len(words); i++ {
		open += nesting(words[i])
		if open <= 0 {
			return i
		}
	}
	return len(words) - 1
}

func nesting(word string) int {
	switch word {
	case "(", "[", "{":
		return 1
	case ")", "]", "}":
		return -1
	}
	return 0
}

// split cuts words at the commas outside all brackets.
func split(words []string) (parts [][]string) {
	open, start := 0, 0
	for i, word := range words {
		if open += nesting(word); open == 0 && word == "," {
			parts, start = append(parts, words[start:i]), i+1
		}
	}
	if start < len(words) {
		parts = append(parts, words[start:])
	}
	return parts
}

// bare leaves out the signs that formatters add and take away.
func bare(words []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return oneOf(word, "( ) , ;") })
}
