package book

import (
	"regexp"
	"slices"
	"strings"

	"github.com/clipperhouse/uax29/v2/sentences"
)

// Sizes of parts, as length gives them. A translation under way depends on where the cuts fall, so
// these must never change.
const (
	longestFile = 20_000 // that is left in one piece
	usualPart   = 10_000 // a part ends at the first paragraph past this
	leastPart   = 1_500  // a heading starts a part, unless the one before is shorter than this
)

// chapterHeading matches a Markdown heading of the first two levels, and the likes of "CHAPTER XII".
var chapterHeading = regexp.MustCompile(`\A\s*(#{1,2} |\pL+\.? (\d+|[IVXLC]+)\.?\s*(\n|\z))`)

// cut divides a text into parts, which joined are the text.
func cut(content string) (parts []string) {
	if length(content) <= longestFile {
		return []string{content}
	}
	var part strings.Builder
	var size float64
	for _, block := range blocks(content) {
		if size >= usualPart || size >= leastPart && chapterHeading.MatchString(block) {
			parts, size = append(parts, part.String()), 0
			part.Reset()
		}
		part.WriteString(block)
		size += length(block)
	}
	return append(parts, part.String())
}

// blocks returns a text's paragraphs. One that is too long for a part comes as its lines, and such a line
// as its sentences.
func blocks(content string) (all []string) {
	for _, paragraph := range paragraphs(content) {
		if length(paragraph) <= usualPart {
			all = append(all, paragraph)
			continue
		}
		for line := range strings.Lines(paragraph) {
			if length(line) <= usualPart {
				all = append(all, line)
			} else {
				all = append(all, sentencesOf(line)...)
			}
		}
	}
	return all
}

// paragraphs splits a text after blank lines, other than those in fenced code.
func paragraphs(content string) (all []string) {
	start, at, afterBlank, fenced := 0, 0, false, false
	for line := range strings.Lines(content) {
		blank := strings.TrimSpace(line) == ""
		if afterBlank && !blank && !fenced && strings.TrimSpace(content[start:at]) != "" {
			all, start = append(all, content[start:at]), at
		}
		fenced = fenced != strings.HasPrefix(line, "```")
		at, afterBlank = at+len(line), blank
	}
	return slices.DeleteFunc(append(all, content[start:]), func(p string) bool { return p == "" })
}

func sentencesOf(s string) (all []string) {
	for each := sentences.FromString(s); each.Next(); {
		all = append(all, each.Value())
	}
	return all
}
