package book

import (
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
)

// Assemble joins the translated parts into one book, and returns the names of the files that it wrote.
// A part that is missing leaves a mark.
func (b *Book) Assemble() (written []string, err error) {
	var whole strings.Builder
	files := 0
	for i, part := range b.Parts {
		translation, err := b.Translation(part)
		if err != nil {
			return nil, err
		}
		if translation == "" {
			translation = fmt.Sprintf("*[%s is missing]*", part.Target)
		}
		if i == 0 || part.Source != b.Parts[i-1].Source {
			files++
		}
		pictures := path.Dir(part.Source)
		if n := slices.Index(b.epubs, part.Source); n >= 0 {
			pictures = picturesOf(n)
		}
		whole.WriteString(fitIn(translation, files, pictures) + "\n\n")
	}
	content := strings.TrimSuffix(whole.String(), "\n")
	if err := disk.Replace(filepath.Join(b.Dir, BookName), []byte(content), 0o644); err != nil || len(b.epubs) == 0 {
		return []string{BookName}, err
	}
	return []string{BookName, EPUBName}, b.writeEPUB(content)
}

var (
	noteLabel = regexp.MustCompile(`\[\^([^\]\s]+)\]`)
	// localPicture matches the start of a picture whose address is a relative path.
	localPicture = regexp.MustCompile(`(!\[[^\]]*\]\(<?)([^/):#][^):]*\))`)
)

// fitIn makes a file's text hold as a part of the book: its notes get labels that no other file has, and its
// pictures are looked for in a directory.
func fitIn(content string, file int, pictures string) string {
	all := paragraphs(content)
	dir := (&url.URL{Path: pictures}).EscapedPath()
	for i, paragraph := range all {
		if !strings.HasPrefix(paragraph, "```") {
			paragraph = noteLabel.ReplaceAllString(paragraph, fmt.Sprintf("[^%d-${1}]", file))
			all[i] = localPicture.ReplaceAllString(paragraph, "${1}"+strings.ReplaceAll(dir, "$", "$$")+"/${2}")
		}
	}
	return strings.Join(all, "")
}
