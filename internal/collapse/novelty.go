package collapse

import (
	"maps"
	"slices"
)

// Novelty runs from 0, where a step only repeats the last few, to 1. The scale
// is that of the share of new word stems, and the other measures are put on it.

// sizeable is the number of lines from which a change is large. One that cannot
// be read is then taken to be work.
const sizeable = 30

// content is what is remembered of one step.
type content struct {
	stems   set
	phrases set // and each written word, whole
	bag     uint64
	lines   set             // by line.exact
	shapes  map[uint64]line // the last line of each shape
	paths   set             // by series
	coded   bool            // it changed a source file
}

// recent is the content of the last few steps, oldest first.
type recent []content

func (r recent) any(in func(content) bool) bool { return slices.ContainsFunc(r, in) }

// memory is what a step is measured against.
type memory struct {
	recent recent
	habits habits
}

// reading is a step's content, parsed and set against the recent steps.
type reading struct {
	written, said words  // the added prose and comments; the summary
	sentences     string // the running prose
	running       bool   // most of the prose is that
	echoed        bool   // the summary says what the prose says
	prose, code   comparison
	books         comparison // the lines of bookkeeping
	size          size
	aside         bool // code was being written, and now is not
	unread        bool // files other than prose changed, and their text is not known
}

// measure returns what is new in s, and remembers it.
func (m *memory) measure(s Step) news {
	r := m.recent
	data := m.logsOf(s)
	source, comments := splitComments(clip(s.AddedCode+data.work, maxText))
	text := clip(s.AddedText, maxText) + "\n" + comments
	prose, code, books := linesOf(text, false), linesOf(source, true), linesOf(data.books, true)
	in := reading{
		written:   wordsOf(text + data.books), // bookkeeping is worth only what it says
		said:      wordsOf(clip(s.Summary, maxText)),
		sentences: runningProse(text),
		prose:     r.compare(prose),
		code:      r.compare(code),
		books:     r.compare(books),
		size:      m.sizeOf(s.Files),
	}
	in.running = 3*len(in.sentences) > 2*(len(text)+len(data.books))
	in.echoed = alike(in.written.stems(), in.said.stems())
	in.aside = in.size.other.files == 0 && r.coding()
	in.unread = s.AddedCode == "" && len(s.addedLogs) == 0 && in.size.other.files > 0
	c := remember(s, in, slices.Concat(prose, code, books))

	n := news{aside: in.aside, most: 1}
	n.vocabulary, n.rest = r.newWording(in, c.stems)
	if in.unread {
		n = in.guess(n, m.habits.mayBeData(s.Files))
	}
	if in.size.all.added-in.size.other.added > 10*max(len(prose), sizeable) {
		n.most = min(n.most, 0.5) // too little of the prose was kept to be sure
	}
	if !in.echoed {
		n.rest = max(n.rest, r.newSubject(in.written), r.newSentences(in.sentences))
		if !in.aside && !in.unread && in.size.grows() {
			n.rest = max(n.rest, r.newHeading(text))
		}
	}
	n.rest = max(n.rest, in.newWork(data))

	built := c.coded && (in.unread || in.code.reworded > 0)
	m.recent = keepLast(append(r, c), window)
	m.habits = keepLast(append(m.habits, footprintOf(s.Files, built)), longWindow)
	return n
}

// belied reports whether the files show nothing but old sentences and counters.
// The summary is only a claim, and then it is not heard.
func (in reading) belied() bool {
	lines, ticked := in.code.lines+in.books.lines, in.code.ticked+in.books.ticked
	return !in.unread && in.prose.reworded == 0 && ticked == lines && in.prose.lines+lines > 0
}

// newWork is the novelty of the code and data.
func (in reading) newWork(data logs) float64 {
	z := in.size
	switch {
	case in.code.reworded > 0, data.collected,
		in.code.lines > 0 && z.elsewhere.files > 0, // the same edit in another file
		z.all.onlyRemoves(), z.other.onlyRemoves():
		return 1
	case !z.grows():
		return 0 // figures that are overwritten do not add up to anything
	}
	rows := in.code.refigured
	if in.prose.numbers >= in.written.count() {
		rows += in.prose.refigured + in.prose.reworded
	}
	return float64(rows) / float64(max(1, in.prose.lines+in.code.lines))
}

// guess allows for code and data that cannot be read, as in a trace, by making
// more of the words that came with them. The doubt goes to the agent.
func (in reading) guess(n news, data bool) news {
	z, weight := in.size, 1.5
	if z.source.files > 0 {
		weight, n.most = 2, 2.0/3
	}
	n.vocabulary, n.rest = weight*n.vocabulary, weight*n.rest
	if data || z.source.files > 0 && (z.source.growth() >= sizeable || z.elsewhere.files > 0) {
		n.most = -1 // it looks like work, even if its notes have no news of it
	}
	return n
}

func remember(s Step, in reading, lines []line) content {
	written, said := in.written, in.said
	c := content{
		stems:   written.stems(),
		phrases: setOf(written.phrases(2), written.phrases(3), written.phrases(5), said.phrases(2), said.phrases(3)),
		coded:   in.size.source.files > 0,
		bag:     written.bag(),
		lines:   set{},
		shapes:  map[uint64]line{},
		paths:   set{},
	}
	maps.Copy(c.stems, said.stems())
	for _, w := range written {
		c.phrases.add(w.whole)
	}
	for _, l := range lines {
		c.lines.add(l.exact)
		c.shapes[l.shape] = l
	}
	for _, f := range s.Files[:min(len(s.Files), maxPaths)] {
		c.paths.add(series(f.Path))
	}
	return c
}

// comparison counts lines by how they differ from recent ones.
type comparison struct {
	lines     int
	reworded  int // of a new shape
	refigured int // of a known shape, with new figures
	ticked    int // of a known shape, with a counter or a clock moved on
	numbers   int // on all the lines
}

func (r recent) compare(lines []line) comparison {
	cmp := comparison{lines: len(lines)}
	for _, l := range lines {
		cmp.numbers += len(l.numbers)
		switch earlier, known := r.lastOfShape(l.shape); {
		case !known:
			cmp.reworded++
		case l.ticksOn(earlier):
			cmp.ticked++
		case !r.any(func(c content) bool { return c.lines.has(l.exact) }):
			cmp.refigured++
		}
	}
	return cmp
}

func (r recent) lastOfShape(shape uint64) (line, bool) {
	for _, c := range slices.Backward(r) {
		if l, ok := c.shapes[shape]; ok {
			return l, true
		}
	}
	return line{}, false
}
