package snapshot

import (
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
)

// A Match is a line of a saved file.
type Match struct {
	File string
	Line int
}

// Search lists the first lines of a snapshot's text files that hold a literal string.
func (s *Store) Search(id, literal string) (matches []Match, err error) {
	found := &text.Ends{HeadSize: 1 << 20}
	_, err = s.run(nil, found, "grep", "-I", "-z", "-n", "-o", "-F", "-e", literal, id, "--")
	if failure := new(proc.Failure); errors.As(err, &failure) && failure.Exit == 1 {
		return nil, nil
	}
	for line := range strings.Lines(found.String()) {
		if fields := strings.Split(strings.TrimPrefix(line, id+":"), "\x00"); len(fields) == 3 {
			number, _ := strconv.Atoi(fields[1])
			matches = append(matches, Match{fields[0], number})
		}
	}
	return matches, err
}

// EachChange calls use with the first limit bytes of both sides of each change. An absent side is nil.
func (s *Store) EachChange(changes []Change, limit int64, use func(c Change, before, after []byte)) error {
	var files []File
	var owners []Change
	for _, c := range changes {
		for _, file := range []*File{c.Old, c.New} {
			if file != nil {
				files, owners = append(files, *file), append(owners, c)
			}
		}
	}
	var before []byte
	return s.eachContent(files, func(i int, r io.Reader) error {
		content, err := io.ReadAll(io.LimitReader(r, limit))
		switch c := owners[i]; {
		case err != nil:
		case c.New == nil:
			use(c, content, nil)
		case c.Old != nil && before == nil:
			before = content
		default:
			use(c, before, content)
			before = nil
		}
		return err
	})
}
