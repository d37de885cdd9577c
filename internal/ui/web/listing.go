package web

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/maruel/natural"

	"github.com/furrow/furrow/internal/files/snapshot"
)

// listedFiles is how many entries a page of a listing has.
const listedFiles = 200

// A browser lists a generation's files: all of them a folder at a time, or only those that it changed.
type browser struct {
	files       []string
	changes     []snapshot.Change
	result      string
	onlyChanged bool
	link        func(path string) string
}

// A listing is one page of a folder, or of the changes.
type listing struct {
	Views, Way, Entries  []listed // Way leads from the top down to the folder
	Previous, Next, Span string
}

type listed struct {
	Name, Note, Link string
	Shown            bool
}

// firstToShow chooses a file in dir or, given "", anywhere. It prefers the result, then what the
// generation made, then a document, and any other to the agent's notes.
func (b browser) firstToShow(dir string) (first string) {
	changed, best := b.changeWords(), 0
	for _, name := range b.files {
		rank := 1
		switch {
		case dir != "" && path.Dir(name) != dir || b.onlyChanged && changed[name] == "":
			continue
		case name == b.result:
			return name
		case name == "NOTES.md" || name == "LESSONS.md":
		case strings.EqualFold(path.Base(name), "README.md"):
			rank = 4
		case isMarkdown(name):
			rank = 3
		default:
			rank = 2
		}
		if changed[name] != "" {
			rank += 10
		}
		if rank > best {
			first, best = name, rank
		}
	}
	return first
}

func (b browser) changeWords() map[string]string {
	words := make(map[string]string, len(b.changes))
	for _, change := range b.changes {
		switch {
		case change.New == nil:
			words[change.Path] = "deleted"
		case change.Old == nil:
			words[change.Path] = "new"
		default:
			words[change.Path] = "changed"
		}
	}
	return words
}

// list returns a page, counted from 1. Page 0 is the one that has the shown file.
func (b browser) list(dir, shown string, page int) *listing {
	l := &listing{Views: []listed{
		{"All", strconv.Itoa(len(b.files)), b.link(shown), !b.onlyChanged},
		{"Changed", strconv.Itoa(len(b.changes)), b.link("") + "&changed", b.onlyChanged},
	}}
	here := b.link(cmp.Or(shown, dir))
	if b.onlyChanged {
		l.Entries, here = b.changed(shown), here+"&changed"
	} else {
		l.Entries, l.Way = b.folder(dir, shown), b.way(dir)
	}
	all := len(l.Entries)
	if page == 0 {
		page = slices.IndexFunc(l.Entries, func(e listed) bool { return e.Shown })/listedFiles + 1
	}
	page = max(1, min(page, (all+listedFiles-1)/listedFiles))
	from, to := (page-1)*listedFiles, min(all, page*listedFiles)
	l.Entries, l.Span = l.Entries[from:to], fmt.Sprintf("%d–%d of %d", from+1, to, all)
	if from > 0 {
		l.Previous = here + "&page=" + strconv.Itoa(page-1)
	}
	if to < all {
		l.Next = here + "&page=" + strconv.Itoa(page+1)
	}
	return l
}

func (b browser) changed(shown string) (entries []listed) {
	words := b.changeWords()
	for _, change := range b.changes {
		entry := listed{Name: fileName(change.Path), Note: words[change.Path], Shown: change.Path == shown}
		if change.New != nil {
			entry.Link = b.link(change.Path) + "&changed"
		}
		entries = append(entries, entry)
	}
	return sorted(entries)
}

// folder lists the folders in dir, and then its files.
func (b browser) folder(dir, shown string) []listed {
	prefix := strings.TrimPrefix(dir+"/", "./")
	words, changedIn := b.changeWords(), map[string]int{}
	var folders, files []listed
	for _, file := range b.files {
		rest, within := strings.CutPrefix(file, prefix)
		switch name, _, deeper := strings.Cut(rest, "/"); {
		case !within:
		case !deeper:
			files = append(files, listed{fileName(name), words[file], b.link(file), file == shown})
		default:
			count := changedIn[name]
			if words[file] != "" {
				count++
			}
			changedIn[name] = count
		}
	}
	for name, count := range changedIn {
		folder := listed{Name: fileName(name) + "/", Link: b.link(prefix + name)}
		if count > 0 {
			folder.Note = fmt.Sprintf("%d changed", count)
		}
		folders = append(folders, folder)
	}
	return append(sorted(folders), sorted(files)...)
}

// sorted puts chapter 9 before chapter 10.
func sorted(entries []listed) []listed {
	slices.SortFunc(entries, func(a, b listed) int { return natural.Compare(a.Name, b.Name) })
	return entries
}

func (b browser) way(dir string) (way []listed) {
	if dir == "." {
		return nil
	}
	for ; dir != "." && dir != "/"; dir = path.Dir(dir) {
		way = append(way, listed{Name: fileName(path.Base(dir)), Link: b.link(dir)})
	}
	way = append(way, listed{Name: "top", Link: b.link(".")})
	slices.Reverse(way)
	return way
}
