package suite

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

// Sources searches the files of the two states for a literal word. Without it, a failure that the
// output cannot explain counts as a broken test.
type Sources struct {
	Before, After func(word string) []Place
}

// Place is a line of a file.
type Place struct {
	File string
	Line int
}

// maxWords is how many words one comparison looks up, each in both states.
const maxWords = 40

// finder answers what ordinary output leaves open: whether a test is new, and which of two runs first.
type finder struct {
	Sources
	found map[string]places
}

type places struct{ before, after []Place }

func (f *finder) spent() bool { return len(f.found) >= maxWords }

// find returns nothing if it cannot search.
func (f *finder) find(word string) places {
	found, known := f.found[word]
	if known || f.Before == nil || f.After == nil || f.spent() || word == "" {
		return found
	}
	if f.found == nil {
		f.found = map[string]places{}
	}
	f.found[word] = places{f.Before(word), f.After(word)}
	return f.found[word]
}

// findAny finds a word in any of its spellings.
func (f *finder) findAny(spellings []string) (all places) {
	for _, word := range spellings {
		found := f.find(word)
		all = places{append(all.before, found.before...), append(all.after, found.after...)}
	}
	return all
}

// scriptHas reports whether the last good state has a word outside its Go code, its prose and its CI.
func (f *finder) scriptHas(word string) bool {
	return slices.ContainsFunc(f.find(word).before, func(place Place) bool {
		return !slices.Contains([]string{".go", ".md", ".rst", ".txt"}, path.Ext(place.File)) && !strings.HasPrefix(place.File, ".git")
	})
}

// words returns the text that declares a test, and then whatever else may tell it from its namesakes,
// each in all its spellings.
func words(runner Runner, test Test) (declaration string, others [][]string) {
	if len(test.Path) == 0 {
		return "", nil
	}
	last := test.Path[len(test.Path)-1]
	switch runner {
	case goTest:
		for _, name := range test.Path[1:] {
			spaced := strings.ReplaceAll(name, "_", " ")
			others = append(others, slices.Compact([]string{`"` + name + `"`, `"` + spaced + `"`}))
		}
		return "func " + test.Path[0] + "(", others
	case pytest, unittest:
		names := test.Path
		for len(names) > 1 && strings.IndexAny(names[len(names)-1], "[(") == 0 {
			names = names[:len(names)-1]
		}
		if len(names) > 1 {
			others = append(others, []string{"class " + names[len(names)-2]})
		}
		if id := strings.Trim(last, "[]"); id != last {
			others = append(others, []string{`"` + id + `"`, "'" + id + "'"})
		}
		return "def " + names[len(names)-1] + "(", others
	case cargo:
		return "fn " + last[strings.LastIndexByte(last, ':')+1:] + "(", nil
	case junitXML:
		last, _, _ = strings.Cut(last, "[")
		return last[strings.LastIndexByte(last, '>')+1:], nil
	}
	return last, [][]string{{"'" + last + "'", `"` + last + `"`, "`" + last + "`"}}
}

// within keeps the places that belong to the test's suite, or all of them if none does.
func (p places) within(runner Runner, test Test) places {
	outside := func(place Place) bool {
		file, suite := "/"+place.File, "/"+test.Suite
		switch runner {
		case goTest:
			file = strings.TrimSuffix(path.Dir(file), "/")
		case unittest:
			suite = strings.ReplaceAll(suite, ".", "/") + ".py"
		}
		return !strings.HasSuffix(file, suite) && !strings.HasSuffix(suite, file)
	}
	kept := places{slices.DeleteFunc(slices.Clone(p.before), outside), slices.DeleteFunc(slices.Clone(p.after), outside)}
	if len(kept.before)+len(kept.after) == 0 {
		return p
	}
	return kept
}

// isNew reports whether the step wrote the test. One that it only moved is not new.
func (f *finder) isNew(runner Runner, test Test) bool {
	declaration, others := words(runner, test)
	return slices.ContainsFunc(append([][]string{{declaration}}, others...), func(spellings []string) bool {
		all := f.findAny(spellings)
		own := all.within(runner, test)
		return len(own.before) == 0 && len(own.after) > 0 && len(all.after) > len(all.before)
	})
}

var (
	anyValue    = lazy(`[\pL\d_.]+`)
	numberValue = lazy(`\d+(?:\.\d+)?`)
)

// rows counts the lines that could be a case's row in its table, in each state: those of the test's
// file with all the values in its name. Only pytest's names are all values; in others, the numbers are.
func (f *finder) rows(runner Runner, test Test) (before, after int) {
	const mostValues = 3
	var values, homes []string
	switch last := len(test.Path) - 1; {
	case runner == pytest && last > 0 && strings.HasPrefix(test.Path[last], "["):
		values = anyValue().FindAllString(test.Path[last], mostValues)
	case runner == goTest && last > 0, (runner == jest || runner == vitest) && last >= 0:
		values = numberValue().FindAllString(test.Path[last], mostValues)
	}
	if len(values) == 0 {
		return 0, 0
	}
	if homes = []string{test.Suite}; runner == goTest {
		declaration, _ := words(runner, test)
		homes = files(f.find(declaration).within(runner, test).after)
	}
	count := func(side func(places) []Place) int {
		held := map[Place]int{} // how many of the values a line has, from the first on
		for i, value := range values {
			for _, place := range side(f.find(value)) {
				if held[place] == i && slices.ContainsFunc(homes, func(home string) bool { return strings.HasSuffix("/"+place.File, "/"+home) }) {
					held[place]++
				}
			}
		}
		maps.DeleteFunc(held, func(_ Place, n int) bool { return n < len(values) })
		return len(held)
	}
	return count(func(p places) []Place { return p.before }), count(func(p places) []Place { return p.after })
}

// isGone reports whether the step removed the test from the file that it was in.
func (f *finder) isGone(runner Runner, test Test) bool {
	declaration, _ := words(runner, test)
	own := f.find(declaration).within(runner, test)
	return len(own.after) < len(own.before) || len(own.before) > 0 && !slices.Equal(files(own.before), files(own.after)) && len(own.after) == len(own.before)
}

// moved reports whether tests of this name are in other files than they were.
func (f *finder) moved(runner Runner, test Test) bool {
	declaration, _ := words(runner, test)
	all := f.find(declaration)
	return len(all.before) == len(all.after) && !slices.Equal(files(all.before), files(all.after))
}

func files(places []Place) (names []string) {
	for _, place := range places {
		names = append(names, place.File)
	}
	return sorted(names)
}

// order is negative if a runs before b, positive if after it, and 0 if that is not known.
func (f *finder) order(runner Runner, a, b Test) int {
	switch {
	case len(a.Path) == 0 || len(b.Path) == 0:
		return 0
	case runner == unittest:
		return cmp.Compare(a.key(), b.key())
	case a.Suite != b.Suite || runner != goTest && runner != pytest:
		return 0
	}
	wordA, othersA := words(runner, a)
	wordB, othersB := words(runner, b)
	if wordA == wordB && runner == goTest && len(othersA) > 0 && len(othersB) > 0 { // rows of one table
		wordA, wordB = f.spelling(othersA[0]), f.spelling(othersB[0])
	}
	placesA, placesB := f.find(wordA).within(runner, a).after, f.find(wordB).within(runner, b).after
	if len(placesA) != 1 || len(placesB) != 1 {
		return 0
	}
	x, y := placesA[0], placesB[0]
	order := cmp.Or(cmp.Compare(x.File, y.File), cmp.Compare(x.Line, y.Line))
	if runner == pytest {
		return order
	}
	// Go runs the package's own tests, then those of package NAME_test, and parallel ones last.
	parallel, external := f.find(".Parallel()").after, f.find("package "+path.Base(a.Suite)+"_test").after
	isParallel := func(test Place) bool {
		return slices.ContainsFunc(parallel, func(p Place) bool { return p.File == test.File && p.Line >= test.Line && p.Line <= test.Line+3 })
	}
	isExternal := func(test Place) bool {
		return slices.ContainsFunc(external, func(p Place) bool { return p.File == test.File })
	}
	if isParallel(x) && isParallel(y) {
		return 0
	}
	return cmp.Or(falseFirst(isParallel(x), isParallel(y)), falseFirst(isExternal(x), isExternal(y)), order)
}

// spelling picks the first of some words that the files hold.
func (f *finder) spelling(words []string) string {
	return words[max(0, slices.IndexFunc(words, func(word string) bool { return len(f.find(word).after) > 0 }))]
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
