package agenda

import (
	"slices"
	"strings"
)

// readMarkdown finds the items of whichever format the file is in.
func (p *Plan) readMarkdown() {
	o := readOutline(p.source)
	var top, labelled int
	for _, e := range o.entries {
		if labelOf(e.words) != "" {
			labelled++
		} else if e.parent < 0 {
			top++
		}
	}
	sections, boxless := o.sections()
	switch {
	case len(sections) > 0 && labelled <= boxCount(sections):
		p.Format, p.Items, p.Boxless = Sections, sections, boxless
	case labelled > 0 && 2*labelled >= top: // the rest are a checklist about the plan itself
		p.Format, p.Items = SpecKit, o.lines(func(e entry) bool { return labelOf(e.words) != "" })
		p.linkTasks()
	default:
		p.Format, p.Items = Checklist, o.lines(func(e entry) bool { return e.parent < 0 })
	}
	if len(p.Items) == 0 {
		return
	}
	if i := slices.IndexFunc(o.headings, func(h heading) bool { return h.level == 1 }); i >= 0 && o.headings[i].at < p.Items[0].text.from {
		p.Title = o.headings[i].words
	}
	end := p.Items[0].text.from
	if section := p.Items[0].section; section.to > 0 && section.from > o.headings[0].at {
		end = section.from
	}
	p.preamble, p.Commands, p.Strays = p.source[o.start:end], o.commands, o.strays(p.Items)
	for i := range p.Items {
		if p.Items[i].section.from < end { // the preamble has it
			p.Items[i].section = span{}
		}
	}
}

func boxCount(items []Item) (n int) {
	for _, item := range items {
		n += len(item.boxes)
	}
	return n
}

// strays lists the open boxes that no step will be given: those in no item, and those under a ticked one.
func (o *outline) strays(items []Item) (words []string) {
	due := make(map[int]bool, len(o.entries))
	for i := range items {
		if !items[i].allTicked() {
			for _, b := range items[i].boxes {
				due[b.from] = true
			}
		}
	}
	for _, e := range o.entries {
		if !e.ticked && !due[e.from] {
			words = append(words, e.words)
		}
	}
	for _, e := range o.legends { // one of these may be a real item under an unlucky heading
		if !e.ticked && !explainsMark(e.words) {
			words = append(words, e.words)
		}
	}
	return words
}

// sections returns an item for each section that is headed as a task, and the headings of those with no box.
func (o *outline) sections() (items []Item, boxless []string) {
	owner := make([]int, len(o.headings)) // for each heading, the item whose section it is in, or -1
	open, level := -1, 0
	for i, h := range o.headings {
		if open >= 0 && (h.task || h.level <= level) {
			items[open].text.to, open = h.at, -1
		}
		if h.task {
			open, level = len(items), h.level
			// Its number is no part of its name, since a task that is put in between changes that.
			items = append(items, Item{Title: h.words, name: plainWords(h.name), whole: true, text: span{h.at, len(o.source)}})
		}
		owner[i] = open
	}
	for _, e := range o.entries {
		if e.heading >= 0 && owner[e.heading] >= 0 {
			item := &items[owner[e.heading]]
			item.boxes, item.criteria = append(item.boxes, e.box), item.criteria+1
		}
	}
	return slices.DeleteFunc(items, func(item Item) bool {
		if len(item.boxes) == 0 {
			boxless = append(boxless, item.Title)
		}
		return len(item.boxes) == 0
	}), boxless
}

// lines returns an item for each entry of some kind, with the other entries that are nested under it.
func (o *outline) lines(isItem func(entry) bool) []Item {
	items, owner := make([]Item, 0, len(o.entries)), make([]int, len(o.entries))
	heading, section := -1, span{}
	for i, e := range o.entries {
		if e.heading != heading {
			heading, section = e.heading, span{o.headings[e.heading].at, e.text.from}
		}
		switch owner[i] = -1; {
		case isItem(e):
			owner[i] = len(items)
			items = append(items, Item{Title: e.words, name: plainWords(e.words), text: e.text, section: section})
		case e.parent >= 0:
			owner[i] = owner[e.parent]
		}
		if owner[i] >= 0 {
			item := &items[owner[i]]
			item.boxes, item.criteria = append(item.boxes, e.box), item.criteria+1
		}
	}
	return items
}

// labelOf returns the T012 that a spec-kit task starts with, or "".
func labelOf(words string) string {
	words = strings.TrimLeft(words, "*_~`[ ")
	if len(words) < 3 || words[0] != 'T' || strings.Trim(words[1:3], "0123456789") != "" {
		return ""
	}
	if end := strings.IndexAny(words, "*_~`]: \t\u00a0"); end >= 0 {
		words = words[:end]
	}
	return strings.TrimRight(words, ".,")
}

// linkTasks gives spec-kit's tasks their labels, and reads "(depends on T012, T013)". Only earlier tasks
// count, so that the order stays as written.
func (p *Plan) linkTasks() {
	earlier := make(map[string]int, len(p.Items))
	for i := range p.Items {
		item := &p.Items[i]
		item.label = labelOf(item.Title)
		if written := p.source[item.text.from:item.text.to]; strings.Contains(written, "epends") {
			item.needs = needsOf(plainWords(strings.Join(strings.Fields(written), " ")), earlier)
		}
		earlier[item.label] = i
	}
}

// needsOf returns the indexes of the earlier tasks that some words depend on, singly or as in "T001-T003".
func needsOf(words string, earlier map[string]int) (needs []int) {
	for _, named := range patterns().taskID.FindAllStringSubmatch(strings.Join(patterns().dependency.FindAllString(words, -1), ";"), -1) {
		first, hasFirst := earlier[named[1]]
		last, hasLast := earlier[named[2]]
		switch {
		case hasFirst && hasLast:
			for j := min(first, last); j <= max(first, last); j++ {
				needs = append(needs, j)
			}
		case hasFirst:
			needs = append(needs, first)
		case hasLast:
			needs = append(needs, last)
		}
	}
	return needs
}

// plainWords leaves out the emphasis and the spacing, which an editor or an agent may change in passing.
func plainWords(words string) string {
	if !strings.ContainsAny(words, "*_~`\t\u00a0") && !strings.Contains(words, "  ") {
		return strings.TrimSpace(words)
	}
	return strings.Join(strings.Fields(strings.Map(func(r rune) rune {
		if strings.ContainsRune("*_~`", r) {
			return -1
		}
		return r
	}, words)), " ")
}
