package web

import (
	"errors"
	"strconv"
	"strings"
	"unicode"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/view"
)

// A page shows this much of a diff; furrow log STEP has the rest.
const (
	shownDiff      = 400 << 10
	shownDiffLines = 5000
)

// A diff is what a step did, file by file.
type diff struct {
	Files   []fileDiff
	Cut     bool
	Pruned  bool
	Problem string
	Whole   string // the command that shows all of it
}

type fileDiff struct {
	Name           string
	Added, Removed int
	Lines          []diffLine
}

type diffLine struct{ Class, Text string }

func (p page) diff(step int, from, to string) diff {
	if from == to {
		return diff{}
	}
	patch := head{room: shownDiff}
	store, err := p.snapshots()
	if err == nil {
		err = store.Patch(from, to, &patch)
	}
	if err != nil {
		return diff{Problem: err.Error(), Pruned: errors.Is(err, snapshot.ErrFreed)}
	}
	d := parseDiff(patch.kept.String())
	d.Cut, d.Whole = d.Cut || patch.room < 0, view.Commands{Dir: p.task.Dir}.Line("log", strconv.Itoa(step))
	return d
}

// A head is a writer that keeps only the start. room goes below zero if there was more.
type head struct {
	kept strings.Builder
	room int
}

func (h *head) Write(p []byte) (int, error) {
	h.kept.Write(p[:max(min(len(p), h.room), 0)])
	h.room -= len(p)
	return len(p), nil
}

// parseDiff reads git's unified diff. Every line of a file's content has a mark in front, so none
// can pass for a header.
func parseDiff(patch string) (d diff) {
	count, inHunk := 0, false
	for line := range strings.Lines(patch) {
		line = strings.TrimSuffix(line, "\n")
		if count++; count > shownDiffLines {
			d.Cut = true
			break
		}
		if names, found := strings.CutPrefix(line, "diff --git "); found {
			d.Files, inHunk = append(d.Files, fileDiff{Name: diffName(names)}), false
		} else if len(d.Files) > 0 {
			inHunk = inHunk || strings.HasPrefix(line, "@@")
			d.Files[len(d.Files)-1].add(line, inHunk)
		}
	}
	return d
}

func (f *fileDiff) add(line string, inHunk bool) {
	var class string
	switch word, _, _ := strings.Cut(line, " "); {
	case !inHunk && (word == "index" || word == "---" || word == "+++"):
		return
	case !inHunk || word == "@@" || word == `\`:
		class = "faint"
	case strings.HasPrefix(line, "+"):
		class = "added"
		f.Added++
	case strings.HasPrefix(line, "-"):
		class = "removed"
		f.Removed++
	}
	f.Lines = append(f.Lines, diffLine{class, visible(line)})
}

// diffName finds the path in "a/PATH b/PATH", where either half may be in C quotes.
func diffName(names string) string {
	first := names[:len(names)/2]
	if unquoted, err := strconv.Unquote(first); err == nil {
		first = unquoted
	}
	if path, found := strings.CutPrefix(first, "a/"); found {
		return fileName(path)
	}
	return visible(names)
}

// fileName spells out a name that holds anything invisible, and leaves any other as it is.
func fileName(path string) string {
	if quoted := text.Quote(path); strings.HasPrefix(quoted, "$'") {
		return quoted
	}
	return path
}

// visible shows the control characters in a file, where dropping them would hide part of a change.
func visible(s string) string {
	const controlPictures = 0x2400
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case r < ' ':
			return controlPictures + r
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, s)
}
