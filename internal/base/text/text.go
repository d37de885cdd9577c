// Package text keeps text from a person or an agent harmless and short, and writes numbers the
// same way everywhere.
package text

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode reads a file as editors save it: UTF-8 with or without a byte-order mark, or UTF-16 with
// one, with any line ending. The result has LF line endings.
func Decode(data []byte) (string, error) {
	// Without a mark the bytes pass as they are, so that a bad one is reported below and not replaced.
	data, _, err := transform.Bytes(xunicode.BOMOverride(transform.Nop), bytes.TrimPrefix(data, []byte("\ufeff")))
	if err != nil {
		return "", err
	}
	content := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	number := 0
	for line := range strings.Lines(content) {
		switch number++; {
		case !utf8.ValidString(line):
			return "", fmt.Errorf("line %d is not UTF-8 text; save it as UTF-8", number)
		case strings.Contains(line, "\x00"):
			return "", fmt.Errorf("line %d holds a NUL byte; remove that, and save it as UTF-8", number)
		}
	}
	return content, nil
}

var escapeCodes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|[\]P_^X][^\x07\x1b\n]*(\x07|\x1b\\)?|[ -/]*[0-~])`)
})

// Plain drops whatever a terminal would obey: escape codes, control characters other than
// newline and tab, and the marks that reorder text.
func Plain(s string) string {
	if strings.Contains(s, "\x1b") {
		s = escapeCodes().ReplaceAllString(s, "")
	}
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case r == '\r':
			return '\n'
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return -1
		}
		return r
	}, strings.ReplaceAll(s, "\r\n", "\n"))
}

// Line makes s one plain line of at most limit characters.
func Line(s string, limit int) string {
	s = strings.Join(strings.Fields(Plain(Head(s, 16*limit))), " ")
	if runes := []rune(s); len(runes) > limit {
		return string(runes[:max(limit-1, 0)]) + "…"
	}
	return s
}

// Head returns the start of s, at most limit bytes of it, and marks a cut.
func Head(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}

// Tail returns the end of s, at most limit bytes of it, and marks a cut.
func Tail(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return "…" + strings.ToValidUTF8(s[len(s)-limit:], "")
}

// Quote writes argv as a shell would read it back. Anything invisible is spelt out, so that no
// argument can pass for another.
func Quote(argv ...string) string {
	words := make([]string, len(argv))
	for i, arg := range argv {
		words[i] = quoteWord(arg)
	}
	return strings.Join(words, " ")
}

func quoteWord(word string) string {
	const brailleBlank = '\u2800'
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./:=@%+,", r)
	}
	invisible := func(r rune) bool {
		return !unicode.IsPrint(r) || r == utf8.RuneError || r == brailleBlank || unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
	}
	switch {
	case strings.ContainsFunc(word, invisible):
		var b strings.Builder
		for _, c := range []byte(word) {
			if c < ' ' || c > '~' || c == '\'' || c == '\\' {
				fmt.Fprintf(&b, `\x%02x`, c)
			} else {
				b.WriteByte(c)
			}
		}
		return "$'" + b.String() + "'"
	case word == "" || strings.ContainsFunc(word, special):
		return ShellWord(word)
	}
	return word
}

// ShellWord quotes a word for any sh to read. For a person to read, use Quote.
func ShellWord(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// List names the first few items and counts the rest. total may exceed len(items).
func List(items []string, total int) string {
	const most = 5
	shown := make([]string, min(len(items), most))
	for i := range shown {
		shown[i] = Quote(items[i])
	}
	list := strings.Join(shown, ", ")
	if total > len(shown) {
		list += " and " + strconv.Itoa(total-len(shown)) + " more"
	}
	return list
}
