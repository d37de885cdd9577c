package book

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
)

// markdown is the dialect that parts of an EPUB are in. It has footnotes and tables, and no clutter of HTML.
const markdown = "gfm-raw_html"

// epub is how one is read. With pandoc's own handling of notes, their marks can vanish from the text.
const epub = "--from=epub-epub_html_exts-native_divs-native_spans-raw_html"

func (b *Book) readEPUB(path string) (string, error) {
	if info, err := os.Stat(filepath.Join(b.Dir, path)); err == nil && info.Size() > maxEPUB {
		return "", fmt.Errorf("%s is larger than %d MiB: take its pictures out", path, maxEPUB>>20)
	}
	content, err := b.pandoc("", epub, "--to="+markdown, "--wrap=none", "./"+path)
	if err == nil && len(content) > maxText {
		err = fmt.Errorf("it has more than %d MiB of text", maxText>>20)
	}
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w", path, err)
	}
	return content, nil
}

// picturesOf is the directory into which the pictures of the source's nth EPUB are unpacked.
func picturesOf(n int) string { return fmt.Sprint("pictures/", n+1) }

// writeEPUB makes an EPUB of the translation, with the source's pictures, title and authors.
func (b *Book) writeEPUB(content string) error {
	for n, path := range b.epubs {
		if _, err := b.pandoc("", epub, "--to=plain", "--extract-media="+picturesOf(n), "./"+path); err != nil {
			return err
		}
	}
	source, err := b.pandoc("", epub, "--to=json", "./"+b.epubs[0])
	if err != nil {
		return err
	}
	// The template of plain text is a title block, and then the text.
	front, err := b.pandoc(`{"pandoc-api-version":`+gjson.Get(source, "pandoc-api-version").Raw+`,"blocks":[],"meta":`+gjson.Get(source, `meta.{title,author}`).Raw+`}`,
		"--from=json", "--to=plain", "--standalone", "--wrap=none")
	if err != nil {
		return err
	}
	title, authors, _ := strings.Cut(strings.TrimSpace(front), "\n")
	_, err = b.pandoc(content, "--from="+markdown, "--to=epub", "--output=./"+EPUBName, "--metadata=lang:und", // which is "undetermined"
		"--metadata=title:"+cmp.Or(title, "Translation"), "--metadata=author:"+authors)
	return err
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
