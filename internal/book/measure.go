package book

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// What a whole translation has of its source, at the least. docs/book.md says how these were tried.
const (
	leastLength     = 0.6
	leastSentences  = 0.7
	leastParagraphs = 0.9
	mostCopied      = 0.5

	// Below these, as on a title page, a ratio says nothing.
	fewLetters, fewSentences = 150, 10
)

// denseScripts says how many letters of an alphabet one character is worth.
var denseScripts = []struct {
	script *unicode.RangeTable
	worth  float64
}{
	{unicode.Han, 3.4}, {unicode.Yi, 3.4}, {unicode.Hangul, 2.5}, {unicode.Ethiopic, 2}, {unicode.Vai, 1.5},
	{unicode.Hiragana, 1.5}, {unicode.Katakana, 1.5}, {unicode.Cherokee, 1.5}, {unicode.Canadian_Aboriginal, 1.5},
	{unicode.Hebrew, 1.4}, {unicode.Syriac, 1.4}, {unicode.Arabic, 1.2},
}

// length counts letters, so that the same thing said in any script has about the same length.
func length(s string) (n float64) {
	for _, r := range s {
		if isLetter(r) {
			n += worth(r)
		}
	}
	return n
}

// isLetter includes the vowel signs of Indic scripts.
func isLetter(r rune) bool { return unicode.IsLetter(r) || unicode.IsMark(r) }

func worth(r rune) float64 {
	for _, dense := range denseScripts {
		if r > unicode.MaxLatin1 && unicode.Is(dense.script, r) {
			return dense.worth
		}
	}
	return 1
}

// notProse matches what a translation leaves as it is: code, tags and addresses.
var notProse = regexp.MustCompile("(?ms)^```.*?^```|`[^`\n]+`|</?[a-zA-Z][^<>\n]*>|\\]\\([^)\n]*\\)|https?://\\S+")

// A measure is the size of a text's prose.
type measure struct {
	length                float64
	sentences, paragraphs int
	unpunctuated          bool   // its script has no full stop
	letters               []rune // in lower case
}

func measureOf(content string) (m measure) {
	prose, unpunctuated := notProse.ReplaceAllString(content, " "), 0
	for _, r := range prose {
		if isLetter(r) {
			m.letters = append(m.letters, unicode.ToLower(r))
		}
		if unicode.In(r, unicode.Thai, unicode.Lao, unicode.Tibetan, unicode.Tai_Tham, unicode.Tai_Viet) {
			unpunctuated++
		}
	}
	m.length, m.unpunctuated = length(prose), 2*unpunctuated > len(m.letters)
	for _, paragraph := range paragraphs(prose) {
		if strings.ContainsFunc(paragraph, isLetter) {
			m.paragraphs++
		}
		for _, sentence := range sentencesOf(strings.ReplaceAll(paragraph, "\n", " ")) { // lines may be wrapped
			if length(sentence) > 3 { // and so not "Mr."
				m.sentences++
			}
		}
	}
	return m
}

// copied returns the share of a source's runs of letters that a translation has unchanged. A run is
// longer than most names.
func copied(source, translation []rune) float64 {
	const run = 24
	has := map[[run]rune]bool{}
	for i := 0; i+run <= len(translation); i++ {
		has[[run]rune(translation[i:])] = true
	}
	found, all := 0, max(1, len(source)-run+1)
	for i := 0; i+run <= len(source); i++ {
		if has[[run]rune(source[i:])] {
			found++
		}
	}
	return float64(found) / float64(all)
}

// Fault says what keeps a translation from being a whole one, or returns "".
func Fault(source, translation string) string {
	s, t := measureOf(source), measureOf(translation)
	switch {
	case s.length < fewLetters:
	case t.length < leastLength*s.length:
		return fmt.Sprintf("is abridged: it has %.0f%% of the source's length", 100*t.length/s.length)
	case t.paragraphs < int(leastParagraphs*float64(s.paragraphs)):
		return fmt.Sprintf("is abridged: %d paragraphs for the source's %d", t.paragraphs, s.paragraphs)
	case s.sentences >= fewSentences && !t.unpunctuated && float64(t.sentences) < leastSentences*float64(s.sentences):
		return fmt.Sprintf("is abridged: %d sentences for the source's %d", t.sentences, s.sentences)
	case copied(s.letters, t.letters) > mostCopied:
		return "is not translated: more than half of the source stands in it unchanged"
	}
	return ""
}
