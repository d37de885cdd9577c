package weaken

import (
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/text"
)

// inCode pairs each old test with what it has become, and looks for each of its facts there, then
// wherever it may have moved.
func inCode(files []File) (found []Finding) {
	var before, after []*source
	for _, f := range files {
		before, after = append(before, readSource(f.Path, f.Before)), append(after, readSource(f.Path, f.After))
	}
	c := comparison{renamed: renamedNames(before, after), heir: map[*test]*test{}, gained: map[*test]map[string]int{}, holders: map[string][]*test{}, uses: map[string]int{}}
	old, now := testsOf(before), testsOf(after)
	c.pairByName(old, now)
	for _, t := range now {
		c.gained[t] = map[string]int{}
		for _, f := range t.facts {
			key := c.key(f)
			if c.gained[t][key]++; c.gained[t][key] == 1 {
				c.holders[key] = append(c.holders[key], t)
			}
		}
	}
	c.pairByContent(old)
	lost := map[*test][]fact{}
	for _, t := range old {
		for _, f := range t.facts {
			if c.uses[c.key(f)]++; !c.take(c.heir[t], c.key(f)) {
				lost[t] = append(lost[t], f)
			}
		}
	}
	for _, t := range old {
		if what := c.worst(t, c.stillLost(t, lost[t])); what != "" {
			found = append(found, Finding{t.file.path, what})
		}
	}
	return found
}

func testsOf(files []*source) (tests []*test) {
	for _, f := range files {
		tests = append(append(tests, f.tests...), f.rest)
	}
	return tests
}

type comparison struct {
	renamed map[string]bool
	heir    map[*test]*test          // what each old test has become
	gained  map[*test]map[string]int // the facts of each new test that no old one has claimed yet
	holders map[string][]*test       // the new tests that have a fact
	uses    map[string]int           // how often the old tests have a fact
}

func (c *comparison) spelled(f fact) []string {
	words := slices.Clone(f.words)
	for i, word := range words {
		if c.renamed[word] {
			words[i] = "_"
		}
	}
	return words
}

func (c *comparison) key(f fact) string {
	return string(rune('0'+f.kind)) + strings.Join(c.spelled(f), "\x00")
}

func (c *comparison) take(from *test, key string) bool {
	if c.gained[from][key] == 0 {
		return false
	}
	c.gained[from][key]--
	return true
}

// pairByName prefers the same file and group, and then settles for less.
func (c *comparison) pairByName(old, now []*test) {
	taken := map[*test]bool{}
	for _, place := range []func(*test) string{
		func(t *test) string { return t.file.path + "\x00" + t.group },
		func(t *test) string { return t.group },
		func(*test) string { return "" },
	} {
		free := map[[2]string][]*test{}
		for _, t := range now {
			if key := [2]string{place(t), t.name}; !taken[t] {
				free[key] = append(free[key], t)
			}
		}
		for _, t := range old {
			if key := [2]string{place(t), t.name}; c.heir[t] == nil && len(free[key]) > 0 {
				c.heir[t], taken[free[key][0]], free[key] = free[key][0], true, free[key][1:]
			}
		}
	}
}

// maxHolders bounds the search for a fact that very many tests have.
const maxHolders = 200

// pairByContent finds a test under a new name: the one that has the most of it, and over half.
// Tests that were merged share an heir.
func (c *comparison) pairByContent(old []*test) {
	had := map[*test]map[string]bool{} // what a new test said already under its own name
	for t, heir := range c.heir {
		had[heir] = map[string]bool{}
		for _, f := range t.facts {
			had[heir][c.key(f)] = true
		}
	}
	for _, t := range old {
		if c.heir[t] != nil {
			continue
		}
		shared, most := map[*test]int{}, len(t.facts)/2
		for _, f := range t.facts {
			key := c.key(f)
			for _, holder := range c.holders[key][:min(len(c.holders[key]), maxHolders)] {
				if holder.name == "" || had[holder][key] {
					continue
				}
				if shared[holder]++; shared[holder] > most || c.heir[t] == nil && f.kind == assertion && slices.ContainsFunc(f.words, isLiteral) {
					c.heir[t], most = holder, max(most, shared[holder])
				}
			}
		}
	}
}

// stillLost returns the facts that have neither moved nor grown.
func (c *comparison) stillLost(t *test, lost []fact) []fact {
	// A fact that only this test had shows where its parts went. A common one, such as
	// "got != want", is looked for only there and in helpers.
	var homes []*test
	lost = slices.DeleteFunc(lost, func(f fact) bool {
		key := c.key(f)
		return c.uses[key] == 1 && slices.ContainsFunc(c.holders[key], func(holder *test) bool {
			took := c.take(holder, key)
			if took {
				homes = append(homes, holder)
			}
			return took
		})
	})
	grown := c.growable(c.heir[t])
	return slices.DeleteFunc(lost, func(f fact) bool {
		key := c.key(f)
		if f.kind == other || slices.ContainsFunc(homes, func(home *test) bool { return c.take(home, key) }) ||
			slices.ContainsFunc(c.holders[key], func(holder *test) bool { return holder.name == "" && c.gained[holder][key] > 0 }) {
			return true
		}
		words := c.spelled(f)
		at := slices.IndexFunc(grown[:min(len(grown), maxHolders)], func(more []string) bool { return f.kind != assertion && within(words, more) })
		if at >= 0 && f.kind == tableCase {
			grown = slices.Delete(grown, at, at+1)
		}
		return at >= 0
	})
}

// growable returns the words of the facts that are new in a test.
func (c *comparison) growable(t *test) (facts [][]string) {
	if t == nil {
		return nil
	}
	for _, f := range t.facts {
		if c.gained[t][c.key(f)] > 0 {
			facts = append(facts, c.spelled(f))
		}
	}
	return facts
}

// worst says the worst that happened to a test, or nothing.
func (c *comparison) worst(t *test, lost []fact) string {
	heir, name := c.heir[t], text.Line(t.label(), 80)
	switch {
	case heir == nil && len(t.facts) > 0:
		return name + " was removed"
	case heir == nil:
		return ""
	case slices.ContainsFunc(heir.skips, func(skip string) bool { return !slices.Contains(t.skips, skip) }):
		if t.name != "" {
			return name + " is skipped, or can pass without its checks"
		}
		if len(t.statements) > 0 || t.file.lang == golang || name == "conftest.py" { // a new helper may leave as it likes
			return name + " now leaves tests out"
		}
	}
	if len(lost) == 0 {
		return ""
	}
	switch slices.MinFunc(lost, func(a, b fact) int { return int(a.kind - b.kind) }).kind {
	case assertion:
		return "an assertion in " + name + " was removed or changed"
	case tableCase:
		return "a case in " + name + " was removed or changed"
	}
	return "a value that " + name + " checks was changed"
}

var matcher = lazy(`^(?:to[A-Z]|is[A-Z]|has[A-Z]|_?(?i:assert|expect|refute|should|must)|[A-Z]\w*(?:Error|Exception)$)`)

// renamedNames returns the functions and variables that the files name only before the change, or
// only after it. Any of them stands for any other.
func renamedNames(before, after []*source) map[string]bool {
	old, now := namesOf(before), namesOf(after)
	renamed := map[string]bool{}
	for _, sides := range [][2]map[string]bool{{old, now}, {now, old}} {
		for name, renamable := range sides[0] {
			if _, both := sides[1][name]; renamable && !both && !matcher().MatchString(name) {
				renamed[name] = true
			}
		}
	}
	return renamed
}

// namesOf returns every name in the files, and whether it is one that is called or assigned.
// The "Equal" of assert.Equal is not: another word in its place asserts something else.
func namesOf(files []*source) map[string]bool {
	names := map[string]bool{}
	for _, f := range files {
		f.root.walk(func(s *statement) bool {
			isChain := s.asserts && len(s.body) == 0 && f.lang != python
			open := 0
			for i, word := range s.words {
				if open += nesting(word); isWord(word) && !names[word] {
					isCalled := s.word(i+1) == "(" && (!isChain || open > 0)
					names[word] = isCalled || oneOf(s.word(i+1), "= :=") || s.word(i+1) == "," && s.word(i+3) == ":=" || s.word(i-1) == "for"
				}
			}
			return true
		})
	}
	return names
}
