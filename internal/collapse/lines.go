package collapse

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// line is an added line, split into what it says and the numbers it says it with.
type line struct {
	shape   uint64 // the line less its spaces, clocks and numbers
	exact   uint64 // the line less its spaces and clocks
	numbers []string
	dated   bool
}

// linesOf splits text into lines that are not blank. In code, digits that
// follow a letter are part of a name: parse2 is not parse1 renumbered.
func linesOf(text string, code bool) []line {
	var out []line
	for raw := range strings.Lines(text) {
		if raw = strings.TrimSpace(raw); raw != "" {
			out = append(out, lineOf(raw, code))
		}
	}
	return out
}

func lineOf(raw string, code bool) line {
	raw = joinUUIDs(raw)
	rest := withoutClocks(raw)
	l := line{shape: hashStart, exact: hashStart, dated: rest != raw}
	for rest != "" {
		token := firstToken(rest)
		rest = rest[len(token):]
		if strings.TrimSpace(token) == "" {
			continue
		}
		l.exact = hash(l.exact, token)
		if hasDigit(token) && (!code || !isName(token)) {
			l.numbers = append(l.numbers, token)
			token = "0"
		}
		l.shape = hash(l.shape, token)
	}
	return l
}

var uuids = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)([\da-f]{8})-([\da-f]{4})-([\da-f]{4})-([\da-f]{4})-([\da-f]{12})`)
})

// joinUUIDs makes one hash of each UUID, whose short parts would pass for new names.
func joinUUIDs(text string) string {
	if strings.Count(text, "-") < 4 {
		return text
	}
	return uuids().ReplaceAllString(text, "$1$2$3$4$5")
}

// firstToken returns the name, number or single other character that text begins with.
func firstToken(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	end := strings.IndexFunc(text, func(r rune) bool {
		return charWidth(r) > 0 || !inWord(r) && r != '_' && (r != '.' || !unicode.IsDigit(first))
	})
	if end < 0 {
		return text
	}
	return text[:max(end, size)]
}

// isName tells an identifier from a number or a hash.
func isName(token string) bool {
	first, _ := utf8.DecodeRuneInString(token)
	const shortestHash = 7
	isHash := len(token) >= shortestHash && strings.Trim(token, "0123456789abcdefABCDEF") == ""
	return !unicode.IsDigit(first) && !isHash
}

// ticksOn reports whether l, of the same shape as earlier, differs from it
// only by a clock or by counters that went up by one.
func (l line) ticksOn(earlier line) bool {
	if len(l.numbers) != len(earlier.numbers) {
		return false
	}
	ticked := l.dated
	for i, now := range l.numbers {
		if now == earlier.numbers[i] {
			continue
		}
		if valueOf(now) != valueOf(earlier.numbers[i])+1 {
			return false
		}
		ticked = true
	}
	return ticked
}

// valueOf is the whole number in a token such as "12" or "run12", or else -1.
func valueOf(token string) int {
	n, err := strconv.Atoi(strings.TrimFunc(token, func(r rune) bool { return !unicode.IsDigit(r) }))
	if err != nil {
		return -1
	}
	return n
}

// splitComments parts code from its whole-line comments, which are prose.
func splitComments(text string) (code, comments string) {
	var c, p strings.Builder
	for raw := range strings.Lines(text) {
		switch marker, rest, _ := strings.Cut(strings.TrimSpace(raw), " "); marker {
		case "#", "//", "--", "/*", "<!--":
			p.WriteString(rest + "\n")
		default:
			c.WriteString(raw)
		}
	}
	return c.String(), p.String()
}

// runningProse returns the lines of text that are sentences, as in a chapter,
// and not the headings, lists and tables of a report.
func runningProse(text string) string {
	const longestItem = 120 // bytes; a longer one is a verse, or a line of dialogue
	var b strings.Builder
	for raw := range strings.Lines(text) {
		first, _ := utf8.DecodeRuneInString(strings.TrimSpace(raw))
		item := strings.ContainsRune("#-*+|=`", first) || unicode.IsDigit(first) || unicode.Is(unicode.So, first)
		if !item || len(raw) >= longestItem {
			b.WriteString(raw)
		}
	}
	return b.String()
}
