package agenda

import (
	"slices"
	"strings"
)

// An edit puts a mark in a box.
type edit struct {
	span
	mark string
}

func (p *Plan) edited(edits []edit) []byte {
	slices.SortFunc(edits, func(a, b edit) int { return a.from - b.from })
	var b strings.Builder
	b.Grow(len(p.source) + len(edits))
	at := 0
	for _, e := range edits {
		b.WriteString(p.source[at:e.from])
		b.WriteString(e.mark)
		at = e.to
	}
	b.WriteString(p.source[at:])
	return p.encoding.encode(b.String())
}

func (p *Plan) mark(ticked bool) string {
	switch {
	case p.Format == Stories && ticked:
		return "true"
	case p.Format == Stories:
		return "false"
	case ticked:
		return "x"
	}
	return " "
}

// Tick returns the file with the open boxes of some items ticked, and no other byte changed.
func (p *Plan) Tick(indexes ...int) []byte {
	var edits []edit
	for _, i := range indexes {
		for _, b := range p.Items[i].boxes {
			if !b.ticked {
				edits = append(edits, edit{b.span, p.mark(true)})
			}
		}
	}
	return p.edited(edits)
}

// untick returns the edits that take from an item the ticks that it lacked in an earlier plan, where it was was.
func (p *Plan) untick(item Item, earlier *Plan, was Item) (edits []edit) {
	inStep := len(item.boxes) == len(was.boxes) && earlier.Format == p.Format
	tickedBefore := map[string]bool{}
	for _, b := range was.boxes {
		tickedBefore[b.words] = b.ticked
	}
	for j, b := range item.boxes {
		switch {
		case !b.ticked:
		case inStep && !was.boxes[j].ticked:
			edits = append(edits, edit{b.span, earlier.source[was.boxes[j].from:was.boxes[j].to]})
		case !inStep && (!tickedBefore[b.words] || j == 0 && !item.whole):
			edits = append(edits, edit{b.span, p.mark(false)})
		}
	}
	if len(edits) == 0 && item.Done { // its open boxes are gone, or have a ticked twin
		edits = append(edits, edit{item.boxes[len(item.boxes)-1].span, p.mark(false)})
	}
	return edits
}
