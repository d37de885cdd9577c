// Package agenda reads the plans that people already have, and ticks their items. It is pure: bytes in,
// bytes out.
package agenda

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	"github.com/furrow/furrow/internal/base/text"
)

// MaxSize bounds a plan file, at about ten times a plan of 5,000 items.
const MaxSize = 4 << 20

// A Plan is a parsed file. It is never changed: an edit gives the bytes of a new file.
type Plan struct {
	Format   Format
	Title    string
	Items    []Item   // as written
	Commands []string // that it names for validation
	Strays   []string // the words of open boxes that belong to no open item
	Boxless  []string // the headings of tasks that have no box, and so are no items

	source   string // as UTF-8, with its own line endings
	encoding encoding
	preamble string // what comes before the first item
}

// Format is a kind of plan.
type Format string

// The formats.
const (
	Sections  Format = "ralphex"
	SpecKit   Format = "spec-kit"
	Checklist Format = "checklist"
	Stories   Format = "prd.json"
)

// An Item is one piece of work.
type Item struct {
	ID    string // unique in the plan: its own, such as T012, or else one made from its wording
	Title string // as written
	Done  bool

	label    string // its own ID, if it has one
	name     string // its wording, by which it is known if it has no label
	priority float64
	needs    []int // indexes in Items
	criteria int   // how many it has, boxes included
	boxes    []box
	whole    bool // it is done only when all of its boxes are, and not when the first is
	text     span
	section  span // the heading that it stands under, and the prose after that
}

type span struct{ from, to int }

// A box is the mark between a pair of brackets, or the value of passes.
type box struct {
	span
	ticked bool
	words  string // that follow it
}

// ErrNoItems is for a file in which there is nothing to tick.
var ErrNoItems = errors.New(`it has no items; an item is a line like "- [ ] write the parser", a section "### Task 1: ..." ` +
	`with such lines, or in JSON an entry like {"userStories": [{"id": "US-1", "title": "...", "passes": false}]}`)

// Parse reads a plan in any of the formats. The file's name says only whether it is JSON.
func Parse(name string, data []byte) (*Plan, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("it is over %d MiB; split it", MaxSize>>20)
	}
	source, encoding, err := decode(data)
	if err != nil {
		return nil, err
	}
	p := &Plan{source: source, encoding: encoding}
	if strings.HasSuffix(strings.ToLower(name), ".json") {
		err = p.readStories()
	} else {
		p.readMarkdown()
	}
	if err == nil && len(p.Items) == 0 {
		err = ErrNoItems
	}
	if err != nil {
		return nil, err
	}
	p.identify()
	return p, nil
}

// identify gives each item its ID, and says whether it is done.
func (p *Plan) identify() {
	seen := make(map[string]int, len(p.Items))
	for i := range p.Items {
		item := &p.Items[i]
		if item.ID = item.label; item.ID == "" {
			h := fnv.New64a()
			_, _ = h.Write([]byte(item.name))
			item.ID = strconv.FormatUint(h.Sum64(), 36)
		}
		if seen[item.ID]++; seen[item.ID] > 1 {
			item.ID += "#" + strconv.Itoa(seen[item.ID])
		}
		item.Done = item.allTicked()
	}
}

func (item Item) allTicked() bool {
	if !item.whole {
		return item.boxes[0].ticked
	}
	return !slices.ContainsFunc(item.boxes, func(b box) bool { return !b.ticked })
}

// Find returns the index of the item with an ID, or -1.
func (p *Plan) Find(id string) int {
	for i := range p.Items {
		if p.Items[i].ID == id {
			return i
		}
	}
	return -1
}

// Done counts the items that are.
func (p *Plan) Done() (n int) {
	for i := range p.Items {
		if p.Items[i].Done {
			n++
		}
	}
	return n
}

// Ready lists the indexes of the open items that depend on no other open one, in the order in which to do them.
func (p *Plan) Ready() (ready []int) {
	for i := range p.Items {
		if item := &p.Items[i]; !item.Done && !slices.ContainsFunc(item.needs, func(j int) bool { return !p.Items[j].Done }) {
			ready = append(ready, i)
		}
	}
	slices.SortStableFunc(ready, func(a, b int) int { return cmp.Compare(p.Items[a].priority, p.Items[b].priority) })
	return ready
}

// A Brief is what a model is told of one item. Its size does not depend on the number of items.
type Brief struct {
	Text    string // the item as written
	Context string // the plan's opening, and that of the item's section
}

// Brief describes an item.
func (p *Plan) Brief(i int) Brief {
	const mostText, mostPreamble, mostSection = 16_000, 8000, 1500
	item := p.Items[i]
	context := shown(p.preamble, mostPreamble) + "\n\n" + shown(p.source[item.section.from:item.section.to], mostSection)
	return Brief{Text: shown(p.source[item.text.from:item.text.to], mostText), Context: strings.TrimSpace(context)}
}

// shown gives the same text whatever the file's line endings.
func shown(s string, limit int) string {
	s = strings.TrimSpace(text.Plain(text.Head(s, 2*limit)))
	if len(s) > limit {
		return text.Head(s, limit) + "\n(The rest is in the file.)"
	}
	return s
}

// Bytes returns the file.
func (p *Plan) Bytes() []byte { return p.encoding.encode(p.source) }

// Reread is Parse for a later version of the file. That is quick where only ticks have changed.
func (p *Plan) Reread(name string, data []byte) (*Plan, error) {
	if source, encoding, err := decode(data); err == nil && bytes.Equal(encoding.mark, p.encoding.mark) {
		update := p.withTicksOf
		if p.Format == Stories {
			update = p.withPassesOf
		}
		if next := update(source); next != nil {
			return next, nil
		}
	}
	return Parse(name, data)
}

// withTicksOf returns the plan with another source, or nil unless the two differ in ticks alone.
func (p *Plan) withTicksOf(source string) *Plan {
	if len(source) != len(p.source) {
		return nil
	}
	next, patched := *p, []byte(p.source)
	next.source, next.Items = source, slices.Clone(p.Items)
	for i := range next.Items {
		item := &next.Items[i]
		for j, b := range item.boxes {
			if mark := source[b.from:b.to]; mark != p.source[b.from:b.to] && (mark == " " || mark == "x" || mark == "X") {
				item.boxes = slices.Clone(item.boxes)
				item.boxes[j].ticked, patched[b.from] = mark != " ", mark[0]
				item.Done = item.allTicked()
			}
		}
	}
	if string(patched) != source {
		return nil
	}
	return &next
}
