package collapse

import (
	"slices"
	"strings"
)

// maxPaths is how many of a step's paths are looked at.
const maxPaths = 1000

// footprint is where a step wrote. It is remembered for longer than what it wrote.
type footprint struct {
	paths set  // each file by itself, by its series and by its place
	built bool // it wrote new code
}

func footprintOf(files []File, built bool) footprint {
	p := footprint{paths: set{}, built: built}
	for _, f := range files[:min(len(files), maxPaths)] {
		p.paths.add(itself(f.Path))
		p.paths.add(series(f.Path))
		p.paths.add(place(f.Path))
	}
	return p
}

// habits is the footprints of the last longWindow steps, oldest first.
type habits []footprint

func (h habits) touched(key uint64) bool {
	return slices.ContainsFunc(h, func(p footprint) bool { return p.paths.has(key) })
}

// isBookkeeping reports whether a log has been changing along with the code,
// whatever the code was about: then it tells of the steps, and is not their
// work. A file with a new name is judged by its neighbours, as a receipt must be.
func (h habits) isBookkeeping(name string) bool {
	const fewest = 3
	if !isLog(name) {
		return false
	}
	key := series(name)
	if !h.touched(key) {
		key = place(name)
	}
	built, along := 0, 0
	for _, p := range h {
		if p.built {
			if built++; p.paths.has(key) {
				along++
			}
		}
	}
	return along >= fewest && 2*along >= built
}

// logs is what a step added to the files for which isLog is true.
type logs struct {
	work, books string // the lines of those that may be work, and of bookkeeping
	collected   bool   // one of them gained data
}

func (m *memory) logsOf(s Step) logs {
	const batch = 3 // lines in one step, where a ledger gains one
	var work, books strings.Builder
	collected := false
	for _, f := range s.Files {
		text, ok := s.addedLogs[f.Path]
		if !ok {
			continue
		}
		into, fewest := &work, 1
		if m.habits.isBookkeeping(f.Path) {
			into, fewest = &books, batch
		}
		into.WriteString(text)
		lines := m.recent.compare(linesOf(text, true))
		gained := min(f.growth(), lines.refigured+lines.reworded)
		appended := gained >= fewest && m.habits.touched(itself(f.Path))
		collected = collected || appended || min(gained, lines.numbers) >= sizeable
	}
	return logs{work.String(), books.String(), collected}
}

// mayBeData reports whether changes to records that cannot be read may be work.
// A loop that keeps books writes several logs at each step, or one more short
// one beside others like it. A job that collects data fills one or two.
func (h habits) mayBeData(files []File) bool {
	const several, longestReceipt = 4, 300
	logs := 0
	for _, f := range files {
		if isLog(f.Path) {
			logs++
		}
	}
	return slices.ContainsFunc(files, func(f File) bool {
		familiar := isLog(f.Path) && h.touched(place(f.Path))
		switch {
		case isProse(f.Path) || !isRecord(f.Path), familiar && logs >= several:
			return false
		case familiar && f.Removed == 0 && !h.touched(itself(f.Path)):
			return f.Added > longestReceipt
		}
		return !h.touched(series(f.Path)) || f.growth() >= sizeable || isTable(f.Path) && f.growth() > 0
	})
}
