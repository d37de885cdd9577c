package book

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
)

// markdown is the dialect that parts of an EPUB are in. It has footnotes and tables, and no clutter of HTML.
const markdown = "gfm-raw_html"

func (b *Book) readEPUB(path string) (string, error) {
	if info, err := os.Stat(filepath.Join(b.Dir, path)); err == nil && info.Size() > maxEPUB {
		return "", fmt.Errorf("%s is larger than %d MiB: take its pictures out", path, maxEPUB>>20)
	}
	// Notes stay beside their paragraphs, so that a part has its own.
	content, err := b.pandoc("", "--from=epub", "--to="+markdown, "--wrap=none", "--reference-location=block", "./"+path)
	if err == nil && len(content) > maxText {
		err = fmt.Errorf("it has more than %d MiB of text", maxText>>20)
	}
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w", path, err)
	}
	return content, nil
}

// writeEPUB makes an EPUB of the translation, with the source's pictures.
func (b *Book) writeEPUB(content, name string) error {
	pictures, err := os.MkdirTemp("", "furrow-book-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(pictures)
	for _, path := range b.epubs {
		if _, err := b.pandoc("", "--from=epub", "--to=plain", "--extract-media="+pictures, "./"+path); err != nil {
			return err
		}
	}
	_, err = b.pandoc(content, "--from="+markdown, "--to=epub", "--resource-path="+pictures, "--metadata=title:"+titleOf(content), "--output=./"+name)
	return err
}

func titleOf(content string) string {
	for line := range strings.Lines(content) {
		if !strings.HasPrefix(line, "!") && strings.ContainsFunc(line, isLetter) {
			return text.Line(strings.Trim(line, "#*_ \n"), 200)
		}
	}
	return "Translation"
}

func (b *Book) pandoc(stdin string, args ...string) (string, error) {
	program, err := b.env.LookPath("pandoc")
	if err != nil {
		return "", errors.New("an EPUB needs pandoc, which is not on PATH: install it (apt install pandoc), or save the book as text")
	}
	var stdout, stderr strings.Builder
	result, err := proc.Direct(context.Background(), proc.Cmd{
		Argv: append([]string{program}, args...), Dir: b.Dir, Env: b.env, Stdin: strings.NewReader(stdin), Stdout: &stdout, Stderr: &stderr,
	})
	if err == nil && !result.OK() {
		err = fmt.Errorf("pandoc says: %s", text.Line(stderr.String(), 300))
	}
	return stdout.String(), err
}
