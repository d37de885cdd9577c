// Package book is the translate template's tool. It cuts a source into parts that fit a step, tells a whole
// translation from an abridged or a copied one, and joins the parts into one book.
package book

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/maruel/natural"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/pattern"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
)

// The directories of a task that translates a book.
const (
	SourceDir = "source"
	TargetDir = "translation"
)

// The limits are several times the longest books.
const (
	maxText  = 32 << 20
	maxEPUB  = 512 << 20
	maxParts = 10_000
)

// A Book is a task directory, with its source cut into parts.
type Book struct {
	Dir    string
	Parts  []Part   // in reading order
	Others []string // files in the source that are not text, such as pictures

	env       proc.Env
	epubs     []string
	unchecked pattern.List
}

// A Part is what one step translates. Its paths are relative to the task directory.
type Part struct {
	Source string // the file that it is, or is cut from
	Target string
	Text   string
	Cut    bool // it is not the whole of Source
}

// Open reads the source of the book in dir. An EPUB needs pandoc, which is looked for in env.
func Open(dir string, env proc.Env) (*Book, error) {
	b := &Book{Dir: dir, env: env}
	if err := b.readDir(SourceDir); err != nil {
		return nil, err
	}
	if len(b.Parts) == 0 {
		return nil, fmt.Errorf("%s/ holds no book: put a .txt, .md or .epub file there, or folders of them", SourceDir)
	}
	patterns, err := b.readOptional(UncheckedName)
	b.unchecked = pattern.New(strings.Split(patterns, "\n")...)
	return b, err
}

func (b *Book) readDir(dir string) error {
	entries, err := os.ReadDir(filepath.Join(b.Dir, dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	slices.SortFunc(entries, func(x, y fs.DirEntry) int { return compareNames(x.Name(), y.Name()) })
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case strings.HasPrefix(entry.Name(), ".") || strings.HasSuffix(entry.Name(), "~") || entry.Name() == "__MACOSX":
		case entry.IsDir():
			err = b.readDir(path)
		default:
			err = b.readFile(path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// compareNames puts "2" before "10", and "1.md" before "1a.md".
func compareNames(x, y string) int {
	stem := func(name string) string { return strings.ToLower(strings.TrimSuffix(name, filepath.Ext(name))) }
	return cmp.Or(natural.Compare(stem(x), stem(y)), natural.Compare(x, y))
}

func (b *Book) readFile(path string) (err error) {
	var content string
	ext := strings.ToLower(filepath.Ext(path))
	switch ext {
	case ".epub":
		b.epubs = append(b.epubs, path)
		content, err = b.readEPUB(path)
	case ".md", ".markdown", ".txt", ".text", ".rst", ".org", ".tex", ".html", ".xhtml", "":
		content, err = b.readText(path)
	case ".docx", ".doc", ".odt", ".rtf", ".pdf", ".fb2", ".mobi", ".azw3", ".pages":
		return fmt.Errorf("%s would be left out of the book: save it as text, Markdown or EPUB, or move it out of %s/", path, SourceDir)
	default:
		b.Others = append(b.Others, path)
	}
	if err != nil || strings.TrimSpace(content) == "" {
		return err
	}
	target := TargetDir + strings.TrimPrefix(path, SourceDir)
	pieces := cut(content)
	if len(pieces) == 1 && ext != ".epub" {
		b.Parts = append(b.Parts, Part{Source: path, Target: target, Text: content})
		pieces = nil
	}
	for i, piece := range pieces {
		b.Parts = append(b.Parts, Part{Source: path, Target: fmt.Sprintf("%s.parts/%03d.md", target, i+1), Text: piece, Cut: true})
	}
	if len(b.Parts) > maxParts {
		return fmt.Errorf("the book has more than %d parts: give each volume a task of its own", maxParts)
	}
	return nil
}

func (b *Book) readText(path string) (string, error) {
	data, err := disk.Read(filepath.Join(b.Dir, path), maxText)
	if err != nil {
		return "", err
	}
	content, err := text.Decode(data)
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w", path, err)
	}
	return content, nil
}

// Translation returns a part's translation, or "" if there is none yet.
func (b *Book) Translation(p Part) (string, error) { return b.readOptional(p.Target) }

func (b *Book) readOptional(path string) (string, error) {
	content, err := b.readText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(content), err
}
