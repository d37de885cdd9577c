package collapse

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// maxFileText is how many added bytes are kept of one file, so that a large
// one leaves room for the others.
const maxFileText = 8 << 10

// maxHeader holds a header that names the longest path twice, quoted.
const maxHeader = 64 << 10

// AddPatch adds to the step the files and lines that it reads in the output of
//
//	git diff-tree -r -p -U0 --no-renames --full-index --no-prefix
//
// It reads to the end and counts every line, but keeps only the first 8 KiB of
// each file's text and 32 KiB in all, of prose and of code.
func (s *Step) AddPatch(patch io.Reader) error {
	p := patchReader{files: s.Files, text: []byte(s.AddedText), code: []byte(s.AddedCode), logs: map[string][]byte{}}
	in := bufio.NewReader(patch)
	var line []byte
	for {
		part, err := in.ReadSlice('\n')
		room := min(len(part), maxHeader-len(line))
		line = append(line, part[:room]...)
		if room < len(part) && line[0] == '+' {
			p.skip(part[room:])
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case err != nil && !errors.Is(err, io.EOF):
			return fmt.Errorf("read patch: %w", err)
		}
		if bad := p.take(bytes.TrimSuffix(line, []byte("\n"))); bad != nil {
			_, _ = io.Copy(io.Discard, in) // git must not be left blocked on its pipe
			return fmt.Errorf("read patch: %w", bad)
		}
		if err != nil {
			break
		}
		line = line[:0]
	}
	if p.skipped != 0 {
		// What was not kept may be all that is new, so a name stands for it.
		p.code = fmt.Appendf(p.code, "more_%x\n", p.skipped)
	}
	s.Files = p.files
	s.AddedText = strings.ToValidUTF8(string(p.text), "")
	s.AddedCode = strings.ToValidUTF8(string(p.code), "")
	s.addedLogs = map[string]string{}
	for path, text := range p.logs {
		s.addedLogs[path] = strings.ToValidUTF8(string(text), "")
	}
	return nil
}

type patchReader struct {
	files      []File
	text, code []byte
	logs       map[string][]byte
	inLogs     int    // bytes
	skipped    uint64 // the hash of the code that was not kept

	// Of the file being read, which is the last in files:
	begun, inHunk, prose, log bool
	blob                      string
	kept                      int
}

func (p *patchReader) take(line []byte) error {
	if names, ok := bytes.CutPrefix(line, []byte("diff --git ")); ok {
		return p.begin(string(names))
	}
	if !p.begun || len(line) == 0 {
		return nil // git may name the commit first
	}
	file := &p.files[len(p.files)-1]
	switch {
	case p.inHunk && line[0] == '+':
		file.Added++
		p.keep(line[1:])
	case p.inHunk && line[0] == '-':
		file.Removed++
	case line[0] == '@':
		p.inHunk = true
	case bytes.HasPrefix(line, []byte("index ")):
		_, after, _ := strings.Cut(string(line), "..")
		p.blob, _, _ = strings.Cut(after, " ")
	case bytes.HasPrefix(line, []byte("Binary files ")) && strings.Trim(p.blob, "0") != "":
		p.prose, p.log = false, false
		p.keep([]byte("binary_" + p.blob))
	}
	return nil
}

// begin starts a file. Its header has the path twice, which is how a path with
// spaces can be told from its twin.
func (p *patchReader) begin(names string) error {
	half := len(names) / 2
	path := names[:half]
	if path == "" || names[half:] != " "+path {
		return fmt.Errorf("%.200q is not one path twice: run git with --no-renames --no-prefix", names)
	}
	if path[0] == '"' {
		var err error
		if path, err = unquote(path); err != nil {
			return fmt.Errorf("unquote %.200q: %w", names[:half], err)
		}
	}
	// A file that becomes a link is shown as deleted and then as added.
	if !p.begun || p.files[len(p.files)-1].Path != path {
		p.files = append(p.files, File{Path: path})
	}
	p.begun, p.inHunk, p.prose, p.blob, p.kept = true, false, isProse(path), "", 0
	p.log = isLog(path)
	return nil
}

// unquote undoes git's quoting. With core.quotePath off, bytes that are not
// UTF-8 stand bare between the quotes, and strconv would replace them.
func unquote(quoted string) (string, error) {
	var escaped []byte
	for _, b := range []byte(quoted) {
		if b < 0x80 {
			escaped = append(escaped, b)
		} else {
			escaped = fmt.Appendf(escaped, `\%o`, b)
		}
	}
	return strconv.Unquote(string(escaped))
}

func (p *patchReader) keep(added []byte) {
	used := len(p.code) + p.inLogs
	if p.prose {
		used = len(p.text)
	}
	// The limit leaves room for the line that stands for what was skipped.
	room := max(0, min(maxFileText-p.kept, maxText-64-used))
	if len(added) > room {
		p.skip(added[room:])
		added = added[:room]
	}
	if len(added) == 0 {
		return
	}
	p.kept += len(added) + 1
	switch path := p.files[len(p.files)-1].Path; {
	case p.prose:
		p.text = append(append(p.text, added...), '\n')
	case p.log:
		p.logs[path] = append(append(p.logs[path], added...), '\n')
		p.inLogs += len(added) + 1
	default:
		p.code = append(append(p.code, added...), '\n')
	}
}

func (p *patchReader) skip(added []byte) {
	if !p.prose {
		p.skipped = hash(p.skipped, added)
	}
}
