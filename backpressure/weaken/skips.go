package weaken

import (
	"path"
	"slices"
	"strings"
)

var (
	skipping = lazy(`\b(?:it|test|describe|context|suite|this|ctx|pytest|mark|unittest|self|concurrent|serial|s?t) \. (?:skip\w*|todo|xfail|importorskip|expectedFailure|fails|failing|fixme|runIf)\b` +
		`|\. Skip(?:f|Now)? \(|^x(?:it|test|describe|context|specify)\b|^(?:@ )?(?:skip|xfail|pending|expectedFailure)(?:[A-Z_i]\w*)?(?:$| [("]| if )|\bSkipTest\b|\b(?:skip|todo) : (?:true|"|!|process )` +
		`|^# (?:! )?\[ (?:ignore|should_panic|cfg_attr .*\bignore|cfg \( (?:[^t]|t[^e]))|^@ (?:\w+ \. )*(?:Disabled\w*|Ignore|Enabled\w+)\b|\bassume(?:True|False|That) \(|\bmarkTestSkipped\b|\bGTEST_SKIP\b|__test__ = False` +
		`|^(?:if|while) (?:\( )?(?:false|False|0)(?: \))?(?: :| &&| and|$)|^for .*(?:\brange (?:\( )?0(?: \))?(?: :)?$|\[ : \w|\[ \w+ : \w* ?\]|\. (?:slice|take|skip) \( \d)|\. slice \( [^)]*\) \. forEach|suppress \( (?:AssertionError|Exception)`)
	focusing = lazy(`^(?:(?:it|test|describe|context|suite)(?: \. \w+)? \. only\b|f(?:it|describe|context) (?:\( )?")`)
	// What pytest's hooks and Go's TestMain can do to the tests of other files.
	deselecting = lazy(`^collect_ignore|^def pytest_ignore_collect|^items (?:\[ : \] =|\. (?:remove|pop|clear))|^del items|\. (?:exitstatus|outcome) = |force_result|^(?:os|sys|process) \. _?[eE]xit \( 0 \)`)
	hook        = lazy(`^(?:(?:async )?def (?i:set_?up\w*|pytest_\w+)|func (?:TestMain|init|\( [^)]*\) Setup\w*) |before(?:Each|All)?\b)|^@ Before|autouse = True`)
	leaving     = lazy(`^(?:if .* )?(?:return(?: \w+| Ok \( \( \) \)| (?:s?t \. end|done) \( \))?|continue|break|(?:\w+ \. )?_?[eE]xit \( (?:0 )?\))$|^return (?:if|unless) `)
	function    = lazy(`\b(?:func|def|fn|function|fun|void)\b|=>|->|\|$`)
	buildTag    = lazy(`(?m)^//(?:go:| \+)build (.*)`)
	tagName     = lazy(`!?[\w.]+`)
)

// The paths that each language's runners pick up, and the directories that they pass over.
var (
	goFiles      = lazy(`(?:^|/)[^_./][^/]*_test\.go$`)
	goHidden     = lazy(`(?:^|/)(?:[_.][^/]*|vendor)/`)
	goPlatform   = lazy(`_(?:aix|android|darwin|\w+bsd|dragonfly|illumos|ios|js|linux|plan9|solaris|wasip1|windows|386|amd64|arm|arm64|loong64|mips\w*|ppc64\w*|riscv64|s390x|wasm)_test\.go$`)
	pythonFiles  = lazy(`(?:^|/)(?:test_[^/]*|[^/]*_test|tests?)\.py$`)
	pythonHidden = lazy(`(?:^|/)(?:\.[^/]*|[^/]*\.egg|_darcs|build|CVS|dist|venv)/`)
	otherFiles   = lazy(`(?:^|/)test[^/]*$|[.-](?:test|spec)\.\w+$|__tests__/`)
	jsFiles      = lazy(`(?:^|/)test\.\w+$|\.(?:test|spec)\.\w+$|__tests__/`)
)

// skipsOfPath returns the reasons why a runner may pass over a file where it lies.
func (f *source) skipsOfPath() (skips []string) {
	collected, hidden := otherFiles(), false
	switch f.lang {
	case rust:
		return nil
	case golang:
		collected, hidden, skips = goFiles(), goHidden().MatchString(f.path), goPlatform().FindAllString(f.path, 1)
	case python:
		collected, hidden = pythonFiles(), pythonHidden().MatchString(f.path)
	case javascript:
		collected = jsFiles()
	}
	if hidden {
		skips = append(skips, "the runner does not look in this directory")
	}
	if !collected.MatchString(f.path) {
		skips = append(skips, "the runner does not pick up a file of this name")
	}
	return skips
}

// findSkips gives every test the reasons why it may not run. Those of the rest of a file are the
// ones that reach beyond it; in a script with no tests, they are the script's own.
func (f *source) findSkips(content string) {
	for _, s := range f.rest.statements {
		if m := functionName().FindStringSubmatch(s.shape); m != nil && len(f.skipsIn(s, false)) > 0 {
			f.skippers[m[1]] = true
		}
	}
	var ofFile []string
	if m := buildTag().FindStringSubmatch(content); m != nil && f.lang == golang {
		ofFile = slices.DeleteFunc(tagName().FindAllString(m[1], -1), func(tag string) bool { return strings.HasPrefix(tag, "go1.") })
	}
	ofFile = append(ofFile, f.skipsOfPath()...)
	around := map[*statement][]string{}
	latest := map[string]*test{}
	for _, t := range f.tests {
		t.skips = slices.Concat(ofFile, f.skipsIn(t.head, true))
		for group := t.head.parent; group != nil; group = group.parent {
			if _, known := around[group]; !known {
				around[group] = f.skipsOfGroup(group)
			}
			t.skips = append(t.skips, around[group]...)
		}
		if earlier := latest[t.group+t.name]; earlier != nil && f.lang.byIndent() {
			earlier.skips = append(earlier.skips, "a later function takes its name")
		}
		latest[t.group+t.name] = t
	}
	f.findFocus()
	f.rest.skips = f.skipsOfRest()
}

func (f *source) skipsOfRest() (skips []string) {
	switch {
	case path.Base(f.path) == "conftest.py":
		return f.skipsOfGroup(f.root)
	case f.lang == golang:
		for _, s := range f.root.body {
			if strings.HasPrefix(s.shape, "func TestMain ") && skipsAll(s) {
				skips = append(skips, "TestMain")
			} else if strings.HasPrefix(s.shape, "func init ") {
				skips = append(skips, f.skipsIn(s, false)...)
			}
		}
	case len(f.tests) == 0 && f.lang != rust:
		f.root.walk(func(s *statement) bool {
			if leaving().MatchString(s.shape) && leavesEarly(s) {
				skips = append(skips, reason(s))
			}
			return true
		})
	}
	return skips
}

// skipsAll reports whether a TestMain never runs the tests, or throws their result away.
func skipsAll(main *statement) bool {
	runs, discards := false, false
	main.walk(func(s *statement) bool {
		runs = runs || s != main && slices.Contains(s.words, main.word(3))
		discards = discards || s.parent == main && deselecting().MatchString(s.shape)
		return true
	})
	return !runs || discards
}

// findFocus marks the tests that an .only elsewhere in the file leaves out.
func (f *source) findFocus() {
	focused := map[*statement]bool{}
	f.root.walk(func(s *statement) bool {
		if focusing().MatchString(s.shape) {
			s.walk(func(s *statement) bool { focused[s] = true; return true })
		}
		return !focused[s]
	})
	for _, t := range f.tests {
		if len(focused) > 0 && !focused[t.head] {
			t.skips = append(t.skips, "another test has the focus")
		}
	}
}

// skipsOfGroup returns what a file, class or describe block does to all the tests in it.
func (f *source) skipsOfGroup(group *statement) (skips []string) {
	for _, s := range append(slices.Clone(group.notes), group) {
		if skipping().MatchString(s.shape) {
			skips = append(skips, reason(s))
		}
	}
	if f.lang == python && group.first() == "class" && !strings.Contains(group.shape, "Test") && !strings.Contains(group.shape, "(") {
		skips = append(skips, "the runner does not pick up a class of this name")
	}
	for _, s := range group.body {
		isHook := hook().MatchString(s.shape) || s.hasNote(hook().MatchString)
		isDefinition := testName(s) != "" || groupHead().MatchString(s.shape) || function().MatchString(s.shape) ||
			assignment().MatchString(s.shape) && !oneOf(s.first(), "pytestmark __test__ collect_ignore collect_ignore_glob")
		if isHook || !isDefinition && !oneOf(s.first(), "import from use for") {
			skips = append(skips, f.skipsIn(s, false)...)
		}
	}
	return skips
}

// skipsIn returns the reasons for skipping that a statement and those below it give.
func (f *source) skipsIn(top *statement, inTest bool) (skips []string) {
	top.walk(func(s *statement) bool {
		if s != top && !s.isNote() && testName(s) != "" && !inTest {
			return false
		}
		switch {
		case skipping().MatchString(s.shape) && (inTest || s.first() != "for" && s.first() != "#" || s.word(1) == "!"),
			!inTest && deselecting().MatchString(s.shape),
			inTest && slices.ContainsFunc(s.words, func(word string) bool { return f.skippers[word] }),
			inTest && leaving().MatchString(s.shape) && leavesEarly(s),
			inTest && swallows(s):
			skips = append(skips, reason(s))
		}
		return true
	})
	return skips
}

// reason spells a statement that skips, with its condition and without its message.
func reason(s *statement) string {
	words := s.words
	if s.parent != nil && s.parent.first() == "if" {
		words = slices.Concat(s.parent.words, words)
	}
	if testCall().MatchString(s.shape) || groupHead().MatchString(s.shape) {
		return skipping().FindString(s.shape)
	}
	return strings.Join(slices.DeleteFunc(bare(words), func(word string) bool { return isString(word) && strings.Contains(word, " ") }), " ")
}

// leavesEarly reports whether a return comes before an assertion of its function. A branch that has
// made an assertion of its own may end so.
func leavesEarly(s *statement) bool {
	if s.first() != "if" && oneOf(s.parent.first(), "if else elif except catch") && s.parent.asserts {
		return false
	}
	for ; s.parent != nil; s = s.parent {
		later := s.parent.body[slices.Index(s.parent.body, s)+1:]
		if slices.ContainsFunc(later, func(s *statement) bool { return s.asserts }) {
			return true
		}
		if function().MatchString(s.parent.shape) || oneOf(s.parent.first(), "for while switch select") {
			break
		}
	}
	return false
}

// swallows reports whether a statement catches the failure of assertions, and lets the test pass.
func swallows(s *statement) bool {
	if s.first() != "catch" && (s.first() != "except" || !oneOf(s.word(1), ": Exception BaseException AssertionError")) || s.asserts {
		return false
	}
	at := slices.Index(s.parent.body, s)
	return at > 0 && s.parent.body[at-1].asserts &&
		!slices.ContainsFunc(s.body, func(s *statement) bool { return oneOf(s.first(), "raise throw done reject") })
}
