package collapse

import (
	"maps"
	"slices"
	"strings"
)

const (
	// templateSteps is how many steps running a stem must appear in to be
	// taken for part of a fixed template.
	templateSteps = 3
	// page is about the number of stems on a page. The longer a text, the
	// smaller its share of new stems, so they are counted against no more than this.
	page = 150
)

// newWording is the novelty of the stems and of the phrases in the prose and the
// summary, whose stems together are all.
func (r recent) newWording(in reading, all set) (vocabulary, phrases float64) {
	vocabulary, phrased := r.newStems(in.written.stems()), in.written
	if !in.belied() {
		vocabulary = max(vocabulary, r.newStems(all))
		if len(in.written) == 0 {
			phrased = in.said
		}
	}
	// Prose about the work has to say more than prose that is the work. It is
	// about the work if it is an aside, or if the summary says the same.
	return vocabulary, r.newPhrases(phrased, in.unread || in.size.grows(), in.running && !in.aside && !in.echoed)
}

// coding reports whether several recent steps changed source files.
func (r recent) coding() bool {
	n := 0
	for _, c := range r {
		if c.coded {
			n++
		}
	}
	return n >= 3
}

// newStems is the share of stems that no recent step used. Those of a fixed
// template count half, so that one with something new filled in is new.
func (r recent) newStems(stems set) float64 {
	var fresh, reused, fixed float64
	last := r[max(0, len(r)-templateSteps):]
	for h := range stems {
		switch {
		case !r.any(func(c content) bool { return c.stems.has(h) }):
			fresh++
		case last.any(func(c content) bool { return !c.stems.has(h) }):
			reused++
		default:
			fixed++
		}
	}
	return min(1, fresh/min(page, max(1, fresh+reused+fixed/2)))
}

// newPhrases credits known words in a new order, which is all that the later
// chapters of a book are. Even a rewording has many new phrases, and more the
// longer they are, so only a share close to the whole counts.
func (r recent) newPhrases(ws words, grows, running bool) float64 {
	const fewest, passage = 6, 20
	count, novelty := ws.count(), 0.0
	if count < fewest || r.any(func(c content) bool { return c.bag == ws.bag() }) {
		return 0
	}
	if grows { // short phrases in place of others are just what rewording makes
		novelty = max(0, 1-3*r.oldPhrases(ws, 2), 1-12*r.oldPhrases(ws, 3))
	}
	if running && count >= passage { // a long text meets short phrases again by chance
		novelty = max(novelty, 1-max(3, 120/float64(count))*r.oldPhrases(ws, 5))
	}
	return novelty
}

// oldPhrases is the share of n-word phrases that a recent step, or this one, has used.
func (r recent) oldPhrases(ws words, n int) float64 {
	phrases := ws.phrases(n)
	return 1 - float64(r.countNew(phrases))/(float64(len(phrases))+0.5) // a handful may all be new by luck
}

// newSubject credits new stems that a text keeps coming back to. The next page
// of a manual has several, whereas the synonyms of a rewording come once each.
func (r recent) newSubject(ws words) float64 {
	const often = 3
	uses, subjects := map[uint64]int{}, 0
	for _, h := range ws.phrases(1) {
		if uses[h]++; uses[h] == often && !r.any(func(c content) bool { return c.stems.has(h) }) {
			subjects++
		}
	}
	return ramp(subjects, 2, 7)
}

// newHeading credits a heading with a word that no recent step wrote. The entries
// of a reference may differ in little else, and their names often share a stem.
// One word is thin proof, so it makes up for only one empty step.
func (r recent) newHeading(text string) float64 {
	for line := range strings.Lines(text) {
		title := strings.TrimLeft(line, "#")
		if title != line && strings.HasPrefix(title, " ") && slices.ContainsFunc(wordsOf(title), r.neverWrote) {
			return 0.55
		}
	}
	return 0
}

func (r recent) neverWrote(w word) bool {
	return !r.any(func(c content) bool { return c.phrases.has(w.whole) })
}

// newSentences credits the sheer amount of new running prose, however much
// boilerplate stands around it.
func (r recent) newSentences(text string) float64 {
	var phrases []uint64
	for line := range strings.Lines(text) { // old lines in a new order are not new
		phrases = append(phrases, wordsOf(line).phrases(5)...)
	}
	return ramp(r.countNew(phrases), 120, 240)
}

// ramp rises from 0, where n is none, to 1, where it is plenty.
func ramp(n, none, plenty int) float64 {
	return min(1, max(0, float64(n-none)/float64(plenty-none)))
}

func (r recent) countNew(phrases []uint64) int {
	fresh := setOf(phrases)
	maps.DeleteFunc(fresh, func(h uint64, _ struct{}) bool {
		return r.any(func(c content) bool { return c.phrases.has(h) })
	})
	return len(fresh)
}
