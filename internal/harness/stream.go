package harness

import (
	"bytes"
	"strings"
	"sync"
)

const (
	// maxString is how much is kept of a string in a line of JSON, and of a line that is not JSON.
	// Long strings are files and tool output, of which only the start is ever shown.
	maxString = 64 << 10
	// maxLine is the length, with its strings cut, beyond which a line is skipped.
	maxLine = 8 << 20
	// maxEnd is how much is kept of the end of a stream.
	maxEnd = 8 << 10
)

// A stream splits a harness's output into lines, in memory that does not depend on their length.
type stream struct {
	mu      *sync.Mutex // if set, Write holds it
	line    func(string)
	skipped func()
	wrote   func() // if set, Write calls it

	partial clipper
	tail    []byte
}

func (s *stream) Write(p []byte) (int, error) {
	if s.mu != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
	}
	if s.wrote != nil {
		s.wrote()
	}
	s.tail = append(s.tail, p[max(0, len(p)-maxEnd):]...)
	if len(s.tail) > 4*maxEnd {
		s.tail = s.tail[:copy(s.tail, s.tail[len(s.tail)-maxEnd:])]
	}
	for rest := p; len(rest) > 0; {
		line, after, whole := bytes.Cut(rest, []byte{'\n'})
		rest = after
		if whole && len(s.partial.kept) == 0 && len(line) <= maxString {
			s.emit(line)
		} else if s.partial.add(line); whole {
			s.flush()
		}
	}
	return len(p), nil
}

// flush ends the line in progress.
func (s *stream) flush() {
	if s.partial.tooLong {
		s.skipped()
	} else {
		s.emit(s.partial.kept)
	}
	s.partial = clipper{kept: s.partial.kept[:0]}
}

func (s *stream) emit(line []byte) {
	if line = bytes.TrimSuffix(line, []byte{'\r'}); len(line) > 0 {
		s.line(string(line))
	}
}

// end returns the last few kilobytes of the stream.
func (s *stream) end() string {
	return strings.ToValidUTF8(string(s.tail[max(0, len(s.tail)-maxEnd):]), "")
}

// A clipper collects one line from its pieces, and cuts its strings to maxString.
type clipper struct {
	kept    []byte
	tooLong bool

	quoted, dropping bool
	length           int // of the current string
	escape           int // bytes left of the current escape
}

func (c *clipper) add(p []byte) {
	switch {
	case len(p) == 0 || c.tooLong:
	case len(c.kept) > 0 && c.kept[0] == '{' || len(c.kept) == 0 && p[0] == '{':
		c.addJSON(p)
	default:
		c.keep(p[:min(len(p), maxString-len(c.kept))])
	}
}

func (c *clipper) addJSON(p []byte) {
	from := 0
	for i, b := range p {
		if c.length++; c.escape > 0 {
			if c.escape--; b == 'u' {
				c.escape = 4
			}
			continue
		}
		if b == '"' {
			if c.dropping {
				c.dropping, from = false, i
			}
			c.quoted, c.length = !c.quoted, 0
			continue
		}
		if c.length > maxString && c.quoted && !c.dropping {
			c.keep(p[from:i])
			c.dropping = true
		}
		if b == '\\' {
			c.escape = 1
		}
	}
	if !c.dropping {
		c.keep(p[from:])
	}
}

func (c *clipper) keep(p []byte) {
	if c.tooLong = c.tooLong || len(c.kept)+len(p) > maxLine; !c.tooLong {
		c.kept = append(c.kept, p...)
	}
}
