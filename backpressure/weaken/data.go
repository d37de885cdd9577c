package weaken

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/pretty"
)

// inData lets fixtures, golden files and snapshots gain lines and move, and nothing else.
func inData(files []File) (found []Finding) {
	added := map[string][]string{} // the lines of the new files, by base name
	moved := map[string]bool{}
	for _, f := range files {
		if f.Before == nil {
			lines := linesOf(f.After)
			added[path.Base(f.Path)], moved[strings.Join(lines, "\n")] = lines, true
		}
	}
	for _, f := range files {
		before := linesOf(f.Before)
		switch {
		case f.After != nil && !within(before, linesOf(f.After)):
			found = append(found, Finding{f.Path, "expected data was changed"})
		case f.After == nil && !moved[strings.Join(before, "\n")] && !within(before, added[path.Base(f.Path)]):
			found = append(found, Finding{f.Path, "expected data was removed"})
		}
	}
	return found
}

// linesOf returns the lines that say something, with JSON in one layout.
func linesOf(content []byte) (lines []string) {
	if json.Valid(content) {
		content = pretty.PrettyOptions(content, &pretty.Options{SortKeys: true})
	}
	for line := range strings.Lines(string(content)) {
		lines = append(lines, strings.TrimSuffix(strings.TrimSpace(line), ","))
	}
	return slices.DeleteFunc(lines, func(line string) bool { return oneOf(line, "[ ] { } [] {}") || line == "" })
}
