package weaken

import (
	"go/ast"
	"go/parser"
	gotoken "go/token"
	"path"
	"strconv"
	"strings"
)

type language int

const (
	unknown language = iota
	golang
	python
	javascript
	rust
	ruby
	java // and the others with C's braces and comments
)

func languageOf(name string) language {
	switch path.Ext(name) {
	case ".go":
		return golang
	case ".py":
		return python
	case ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts":
		return javascript
	case ".rs":
		return rust
	case ".rb":
		return ruby
	case ".java", ".kt", ".scala", ".cs", ".php", ".swift", ".c", ".h", ".cc", ".cpp", ".hpp":
		return java
	}
	return unknown
}

// byIndent reports whether indentation shows a language's blocks, rather than braces.
func (l language) byIndent() bool { return l == python || l == ruby }

// token is a word, a number, a sign, or a string. A string's text is one double quote and its content.
type token struct {
	text   string
	indent int  // its column if it begins a line, else -1
	block  bool // in Go, a brace that opens statements rather than a value
}

func isString(text string) bool { return strings.HasPrefix(text, `"`) }
func isDigit(c byte) bool       { return '0' <= c && c <= '9' }
func isLetter(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || 'a' <= c|0x20 && c|0x20 <= 'z'
}
func isWord(text string) bool { return text != "" && isLetter(text[0]) }

func isLiteral(text string) bool {
	return isString(text) || text != "" && isDigit(text[0]) || len(text) > 1 && text[0] == '-' && isDigit(text[1]) || oneOf(text, "true false True False")
}

// endsValue reports whether a token can be the end of an operand.
func endsValue(text string) bool {
	return isLiteral(text) || oneOf(text, ") ] }") || isWord(text) && !oneOf(text, "return in of assert and or not case yield await")
}

var (
	exampleOutput = lazy(`(?mi)^[ \t]*// ?(?:unordered )?output:.*(?:\n[ \t]*//.*)*`)
	number        = lazy(`^(?:0[xX]\w+|\d[\d_]*(?:\.\d+|\.\B)?(?:[eE][-+]?\d+)?\w*|\.\d+(?:[eE][-+]?\d+)?)`)
	regexLiteral  = lazy(`^/(?:\\.|\[(?:\\.|[^\]\n\\])*\]|[^/\n\\\[])+/[a-z]*`)
	rustCharacter = lazy(`^'(?:\\[^\n][^'\n]{0,8}|[^'\n\\])'`)
	unescape      = strings.NewReplacer(`\\`, `\\`, `\"`, `"`, `\'`, `'`)
)

// tokenize never fails: what it cannot read becomes single signs.
func tokenize(source string, lang language) (tokens []token) {
	var blocks map[int]bool
	if lang == golang {
		// The comment at the end of an example is its assertion.
		source = exampleOutput().ReplaceAllStringFunc(source, func(comment string) string {
			return "expectOutput(" + strconv.Quote(strings.Join(strings.Fields(strings.ReplaceAll(comment, "//", " ")), " ")) + ")"
		})
		blocks = goBlocks(source)
	}
	lineStart, first, last := 0, true, ""
	for at := 0; at < len(source); {
		rest := source[at:]
		if rest[0] == '\n' {
			at, lineStart, first = at+1, at+1, true
			continue
		}
		if n := blank(rest, lang); n > 0 {
			at += n
			continue
		}
		text, n := nextToken(rest, last, lang)
		t := token{text: text, indent: -1, block: blocks[at]}
		if first {
			t.indent = at - lineStart
		}
		tokens, at, first, last = append(tokens, t), at+n, false, text
	}
	return tokens
}

// goBlocks returns the offsets of the braces that open statements, which only the grammar can tell.
func goBlocks(source string) map[int]bool {
	blocks := map[int]bool{}
	file, _ := parser.ParseFile(gotoken.NewFileSet(), "", source, parser.SkipObjectResolution|parser.AllErrors) // a broken file gives what could be read
	ast.Inspect(file, func(n ast.Node) bool {
		if block, ok := n.(*ast.BlockStmt); ok {
			blocks[int(block.Lbrace-file.FileStart)] = true
		}
		return true
	})
	return blocks
}

// blank returns the length of the space or comment that s begins with.
func blank(s string, lang language) int {
	switch {
	case s[0] <= ' ':
		return 1
	case strings.HasPrefix(s, "\\\n"):
		return 2
	case lang.byIndent() && s[0] == '#', !lang.byIndent() && strings.HasPrefix(s, "//"):
		line, _, _ := strings.Cut(s, "\n")
		return len(line)
	case !lang.byIndent() && strings.HasPrefix(s, "/*"):
		return through(s, 2, "*/")
	case lang == ruby && strings.HasPrefix(s, "=begin"):
		return through(s, 0, "\n=end")
	}
	return 0
}

// through returns the length of s up to and with the first end that comes after from.
func through(s string, from int, end string) int {
	if i := strings.Index(s[from:], end); i >= 0 {
		return from + i + len(end)
	}
	return len(s)
}

// longestLiteral bounds the search for the end of a number or a regular expression.
const longestLiteral = 500

func nextToken(s, last string, lang language) (text string, length int) {
	head := s[:min(len(s), longestLiteral)]
	switch c := s[0]; {
	case isLetter(c):
		return word(s, lang)
	case isDigit(c), c == '.' && len(s) > 1 && isDigit(s[1]) && !endsValue(last):
		digits := number().FindString(head)
		return plainNumber(digits), len(digits)
	case c == '-' && len(s) > 1 && isDigit(s[1]) && !endsValue(last):
		digits := number().FindString(head[1:])
		return "-" + plainNumber(digits), 1 + len(digits)
	case c == '\'' && lang == rust && !rustCharacter().MatchString(head): // a lifetime
	case c == '"', c == '\'', c == '`':
		return quoted(s, lang)
	case c == '/' && (lang == javascript || lang == ruby) && !endsValue(last) && last != "<" && !strings.HasPrefix(s, "/>"):
		if literal := regexLiteral().FindString(head); literal != "" {
			return `"` + literal, len(literal)
		}
	case len(s) > 1 && oneOf(s[:2], "== != <= >= := => -> :: && || ++ -- +="):
		return s[:2], 2
	}
	return s[:1], 1
}

// word reads a name, or a string with a prefix such as r or b.
func word(s string, lang language) (text string, length int) {
	n := 1
	for n < len(s) && (isLetter(s[n]) || isDigit(s[n])) {
		n++
	}
	rest := s[n:]
	if hashes := len(rest) - len(strings.TrimLeft(rest, "#")); lang == rust && oneOf(s[:n], "r br") && strings.HasPrefix(rest[hashes:], `"`) {
		closing := `"` + rest[:hashes]
		end := through(s, n+hashes+1, closing)
		return `"` + strings.TrimSuffix(s[n+hashes+1:end], closing), end
	}
	if lang == python && n <= 2 && strings.IndexAny(rest[:min(1, len(rest))], `"'`) == 0 && oneOf(strings.ToLower(s[:n]), "r u b f rb br fr rf") {
		text, length = quoted(rest, lang)
		return text, n + length
	}
	return s[:n], n
}

// plainNumber spells 0XFF, 1_000 and 1.50 the way that any formatter would leave alone.
func plainNumber(digits string) string {
	digits = strings.NewReplacer("_", "", "e+", "e").Replace(strings.ToLower(digits))
	if strings.Contains(digits, ".") && !strings.Contains(digits, "e") {
		digits = strings.TrimRight(digits, "0")
	}
	if digits[0] == '.' {
		return "0" + digits
	}
	return digits
}

func quoted(s string, lang language) (text string, length int) {
	quote := s[:1]
	if triple := strings.Repeat(quote, 3); (lang == python || lang == java) && strings.HasPrefix(s, triple) {
		quote = triple
	}
	spansLines := len(quote) == 3 || quote == "`" || lang == rust
	for i := len(quote); i < len(s) && (spansLines || s[i] != '\n'); i++ {
		if s[i] == '\\' && (lang != golang || quote != "`") {
			i++
		} else if strings.HasPrefix(s[i:], quote) {
			content := unescape.Replace(s[len(quote):i])
			if strings.Contains(content, "\n") { // formatters indent it anew
				content = strings.Join(strings.Fields(content), " ")
			}
			return `"` + content, i + len(quote)
		}
	}
	return "'", 1 // an apostrophe in text, as in JSX
}
