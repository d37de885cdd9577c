package web

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/state"
)

const (
	shownText  = 400 << 10
	shownImage = 4 << 20
)

// A filesPage shows a generation's last good state. It reads snapshots and never the workspace, so
// there is no link to follow and no path to escape by.
type filesPage struct {
	page
	Generation state.Generation
	Listing    *listing
	File       *shownFile

	Pruned      bool // by furrow gc
	StartPruned bool // so what has changed is not known
}

// A shownFile has a Note if there is nothing else to show, or not all of it.
type shownFile struct {
	Name, Size, Note, Source, FrontMatter string
	Markdown                              template.HTML
	Image                                 template.URL
}

func files(p page) (any, error) {
	if p.Seen {
		return nil, errSeen
	}
	best, _ := p.State.Best()
	number := cmp.Or(p.number("generation"), best.Number)
	g, ok := p.State.Generation(number)
	if !ok && number != 0 {
		return nil, missing(fmt.Sprintf("this task has no generation %d", number))
	}
	f := filesPage{page: p, Generation: g, Pruned: g.Removed}
	if g.Good.Snapshot == "" {
		return f, nil
	}
	store, err := p.snapshots()
	if err != nil {
		return nil, err
	}
	good, err := store.Load(f.snapshot())
	if f.Pruned = errors.Is(err, snapshot.ErrFreed); f.Pruned {
		return f, nil
	}
	if err != nil {
		return nil, err
	}
	start, err := store.Load(cmp.Or(g.Start, f.snapshot()))
	if f.StartPruned = errors.Is(err, snapshot.ErrFreed); f.StartPruned {
		start = good
	} else if err != nil {
		return nil, err
	}
	b := browser{
		files: snapshot.Paths(snapshot.Diff(snapshot.Tree{}, good)), changes: snapshot.Diff(start, good), result: f.resultPath(),
		onlyChanged: p.request.URL.Query().Has("changed"), link: func(path string) string { return f.Frame.To.File(g.Number, path) },
	}
	shown := p.request.URL.Query().Get("path")
	dir := path.Dir(shown)
	if shown == "" {
		shown = b.firstToShow("")
		dir = path.Dir(shown)
	} else if folder := path.Clean(shown); good.HasDir(folder) {
		dir, shown = folder, b.firstToShow(folder)
	}
	if f.Listing = b.list(dir, shown, p.number("page")); shown != "" {
		f.File, err = f.show(store, good, shown)
	}
	return f, err
}

// snapshot is the generation's last good state, with the result if that was built from it.
func (f filesPage) snapshot() string {
	if made := f.State.Run.Made; made != nil && made.From == f.Generation.Good.Snapshot {
		return made.Snapshot
	}
	return f.Generation.Good.Snapshot
}

func (f filesPage) resultPath() string { return path.Join(f.Generation.Prefix, f.State.Run.Result) }

func (f filesPage) result() (*shownFile, error) {
	store, err := f.snapshots()
	if err != nil {
		return nil, err
	}
	tree, err := store.Load(f.snapshot())
	if err != nil {
		return nil, err
	}
	return f.show(store, tree, f.resultPath())
}

func isMarkdown(name string) bool {
	return slices.Contains([]string{".md", ".markdown"}, strings.ToLower(path.Ext(name)))
}

func (f *filesPage) show(store *snapshot.Store, tree snapshot.Tree, name string) (*shownFile, error) {
	file := tree.File(name)
	switch {
	case file == nil:
		return nil, missing(fmt.Sprintf("generation %d has no file %s in its last good state", f.Generation.Number, text.Quote(name)))
	case file.Size > shownImage:
		return &shownFile{Name: fileName(name), Size: size(*file), Note: "It is too large to show here."}, nil
	}
	data, err := store.ReadFile(tree, name, shownImage)
	if err != nil {
		return nil, err
	}
	return present(name, *file, data, func(path string) string { return f.Frame.To.File(f.Generation.Number, path) }), nil
}

func size(file snapshot.File) string { return humanize.Bytes(uint64(file.Size)) }

// decode reads a file however it was saved. In an encoding that has no mark, the odd letter is lost.
func decode(data []byte) (content string, isText bool) {
	content, err := text.Decode(data)
	if err != nil {
		content, err = text.Decode(bytes.ToValidUTF8(data, []byte("\ufffd")))
	}
	return content, err == nil
}

// present never makes a file a document of its own. A picture goes into an img element, where a
// browser runs no script and fetches nothing, SVG included; HTML is shown as its source.
func present(name string, file snapshot.File, data []byte, link func(path string) string) *shownFile {
	shown := &shownFile{Name: fileName(name), Size: size(file)}
	picture := func(kind string) template.URL {
		return template.URL("data:" + kind + ";base64," + base64.StdEncoding.EncodeToString(data))
	}
	content, isText := decode(data)
	switch kind := http.DetectContentType(data); {
	case file.Mode&fs.ModeSymlink != 0:
		shown.Note = "This is a link to " + text.Quote(string(data)) + ". It is not followed."
	case slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, kind):
		shown.Image = picture(kind)
	case !isText:
		shown.Note = "It is not text."
	case content == "":
		shown.Note = "It is empty."
	default:
		shown.Source = visible(text.Head(content, shownText))
		if len(content) > shownText {
			shown.Note = "Only its start is shown."
		}
		if strings.EqualFold(path.Ext(name), ".svg") {
			shown.Image = picture("image/svg+xml")
		} else if isMarkdown(name) {
			shown.Markdown, shown.FrontMatter = renderMarkdown(shown.Source, path.Dir(name), link)
		}
	}
	return shown
}
