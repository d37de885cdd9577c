package generations

import (
	"bytes"
	"io"
	"os"

	"github.com/furrow/furrow/internal/base/pattern"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
)

// madeByTools are text files that a build or a test run leaves.
var madeByTools = []string{
	"/dist/", "/target/", "/coverage/", "htmlcov/", "*.egg-info/", "*.min.js", "*.js.map", "*.tsbuildinfo",
	"coverage.out", "cover.out", "coverage.xml", "lcov.info", "*.log", "*.orig", "*.rej",
}

// Products lists the first few new files among some changes that are binary, or look like a build's output.
func (res Result) Products(changes []snapshot.Change) (paths []string) {
	const mostRead = 200
	root, err := os.OpenRoot(res.ws.Root)
	if err != nil {
		return nil
	}
	defer root.Close()
	made := pattern.New(madeByTools...)
	for i, c := range only(changes, func(c snapshot.Change) bool { return c.Old == nil && c.New.Mode.IsRegular() }) {
		if made.Covers(c.Path, false) || i < mostRead && isBinary(root, c.Path) {
			paths = append(paths, c.Path)
		}
	}
	return event.Few(paths)
}

// isBinary goes by git's rule: a zero byte near the start.
func isBinary(root *os.Root, path string) bool {
	file, err := root.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 8000))
	return bytes.Contains(start, []byte{0})
}
