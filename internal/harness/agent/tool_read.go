package agent

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/text"
)

// read leaves out line numbers, which weak models copy into their edits.
func (b toolbox) read(_ context.Context, a arguments) (string, error) {
	lines, err := linesOf(b.resolve(a.Path))
	if err != nil {
		return "", err
	}
	if len(lines) == 0 {
		return "(empty)", nil
	}
	first := max(a.Offset, 1) - 1
	if first >= len(lines) {
		return "", fmt.Errorf("%s has only %s", a.Path, text.Count(len(lines), "line"))
	}
	next, size := first+1, len(lines[first])
	for next < len(lines) && size+len(lines[next]) <= b.limit && (a.Limit <= 0 || next-first < a.Limit) {
		size += len(lines[next])
		next++
	}
	page := strings.Join(lines[first:next], "")
	if size > b.limit {
		page = text.Head(page, b.limit) + fmt.Sprintf("\n[line %d has %d bytes; use bash to see the rest]\n", next, size)
	}
	if next < len(lines) {
		page += fmt.Sprintf("[lines %d to %d of %d; go on with offset %d]", first+1, next, len(lines), next+1)
	}
	return page, nil
}

// linesOf returns a file's lines or a directory's entries, each with its line ending.
func linesOf(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		content, err := readText(path)
		return slices.Collect(strings.Lines(content)), err
	}
	entries, err := os.ReadDir(path)
	lines := make([]string, len(entries))
	for i, entry := range entries {
		lines[i] = entry.Name() + "\n"
		if entry.IsDir() {
			lines[i] = entry.Name() + "/\n"
		}
	}
	return lines, err
}
