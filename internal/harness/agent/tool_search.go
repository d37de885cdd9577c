package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/furrow/furrow/internal/base/text"
)

const searchTime = 30 * time.Second

var errEnough = errors.New("enough")

func (b toolbox) search(ctx context.Context, a arguments) (string, error) {
	pattern, err := regexp.Compile(a.Pattern)
	if err != nil {
		return "", err
	}
	if !doublestar.ValidatePattern(a.Glob) {
		return "", fmt.Errorf("%q is not a valid glob", a.Glob)
	}
	ctx, cancel := context.WithTimeout(ctx, searchTime)
	defer cancel()

	var found strings.Builder
	report := func(line string) error {
		if found.Len() > 0 && found.Len()+len(line) > b.limit {
			return errEnough
		}
		found.WriteString(line + "\n")
		return nil
	}
	err = b.walk(ctx, a.Path, a.Glob, func(name string) error {
		if a.Pattern == "" {
			return report(name)
		}
		content, _ := readText(b.resolve(name)) // what is not text has no lines to match
		return matchLines(content, pattern, func(number int, line string) error {
			return report(fmt.Sprintf("%s:%d: %s", name, number, text.Head(line, 300)))
		})
	})
	switch {
	case errors.Is(err, errEnough), errors.Is(err, context.DeadlineExceeded):
		return found.String() + "[stopped here; narrow the search to see more]", nil
	case err == nil && found.Len() == 0:
		return "(nothing found)", nil
	}
	return found.String(), err
}

func matchLines(content string, pattern *regexp.Regexp, visit func(number int, line string) error) error {
	number := 0
	for line := range strings.Lines(content) {
		number++
		if line = strings.TrimRight(line, "\r\n"); pattern.MatchString(line) {
			if err := visit(number, line); err != nil {
				return err
			}
		}
	}
	return nil
}

// walk visits the files below start that glob allows, by names that the other tools accept.
func (b toolbox) walk(ctx context.Context, start, glob string, visit func(name string) error) error {
	root, err := filepath.EvalSymlinks(b.resolve(start))
	if err != nil {
		return err
	}
	noise := []string{".git", ".furrow", "node_modules", "__pycache__", ".venv"}
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, unreadable error) error {
		below, _ := filepath.Rel(root, path)
		name := filepath.Join(start, below)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case unreadable != nil, entry.IsDir() && path != root && slices.Contains(noise, entry.Name()):
			return fs.SkipDir
		case entry.IsDir(), glob != "" && !doublestar.MatchUnvalidated("**/"+strings.TrimPrefix(glob, "./"), name):
			return nil
		}
		return visit(name)
	})
}
