package backpressure

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/pattern"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
)

// Limits returns the verdict on a step that is outside the limits, and why. It runs no check.
func (cs Checks) Limits(f Facts) (event.Verdict, string) {
	if why := cs.trespass(f.Paths); why != "" {
		return event.Rejected, why
	}
	if len(f.Shrunk) > 0 {
		return event.Rejected, fmt.Sprintf("it changed or removed lines of %s, which may only gain them (append_only)", text.List(f.Shrunk, len(f.Shrunk)))
	}
	if why := cs.excess(f); why != "" {
		return cs.repairOrReject(f), why
	}
	return "", ""
}

// trespass names the paths that the step had no business changing.
func (cs Checks) trespass(paths []string) string {
	protect := pattern.New(cs.Config.Limits.Protect...).Under(cs.Prefix, true)
	if touched := slices.DeleteFunc(slices.Clone(paths), func(p string) bool { return !protect.Covers(p, false) }); len(touched) > 0 {
		return "it touched the protected " + text.List(touched, len(touched))
	}
	only := pattern.New(cs.Config.Limits.Only...).Under(cs.Prefix, false)
	if plan := cs.Config.Loop.Plan; plan != "" && len(only) > 0 {
		only = append(only, pattern.Paths(plan).Under(cs.Prefix, false)...)
	}
	if outside := slices.DeleteFunc(slices.Clone(paths), func(p string) bool { return only.Covers(p, false) }); len(only) > 0 && len(outside) > 0 {
		return fmt.Sprintf("it changed %s, but only %s may change", text.List(outside, len(outside)), strings.Join(cs.Config.Limits.Only, ", "))
	}
	return ""
}

func (cs Checks) excess(f Facts) string {
	limits := cs.Config.Limits
	switch {
	case f.Plan.Harm != "":
		return f.Plan.Harm
	case len(f.Oversize) > 0:
		return fmt.Sprintf("no file may be over %s (max_file_size); moved aside to %s", limits.MaxFileSize, text.List(f.Oversize, len(f.Oversize)))
	case len(f.Strays) > 0:
		return fmt.Sprintf("%s has been removed: on a worker, a link must be relative and stay inside the project, and no setuid program or nested .git can be kept",
			text.List(f.Strays, len(f.Strays)))
	case limits.MaxLines > 0 && f.Lines > limits.MaxLines:
		return fmt.Sprintf("it changed %d lines, and a step may change %d (max_lines)", f.Lines, limits.MaxLines)
	}
	return ""
}

// KeepsLines reports whether a file still has all of its lines, in their order. New ones may stand
// anywhere. Line endings and a byte order mark, which editors change unasked, do not count.
func KeepsLines(before, after []byte) bool {
	const mark = "\ufeff"
	before, after = bytes.TrimPrefix(before, []byte(mark)), bytes.TrimPrefix(after, []byte(mark))
	for wanted := range bytes.Lines(before) {
		for found := false; !found; {
			if len(after) == 0 {
				return false
			}
			var line []byte
			line, after, _ = bytes.Cut(after, []byte("\n"))
			found = bytes.Equal(bytes.TrimRight(line, "\r"), bytes.TrimRight(wanted, "\r\n"))
		}
	}
	return true
}
