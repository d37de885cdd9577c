package weaken

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// source is a file of code, at one time.
type source struct {
	path  string
	lang  language
	root  *statement
	tests []*test
	rest  *test // the helpers and tables outside any test

	read, looped map[string]bool // the names that assertions and loops mention
	skippers     map[string]bool // the helpers that skip the test which calls them
}

// test is a test function, or the rest of a file.
type test struct {
	file       *source
	name       string // empty for the rest of a file
	group      string // the classes or describe blocks around it
	head       *statement
	statements []*statement
	facts      []fact
	skips      []string // each reason why it may not run to its end
}

// fact is something that a test says, and is to go on saying.
type fact struct {
	kind  factKind
	words []string
}

type factKind int

const (
	assertion factKind = iota
	tableCase          // may gain fields
	value              // the literals given to a name that an assertion reads; may gain more
	other              // may change freely, and serves to recognise a test under a new name
)

var (
	testFunction = lazy(`^(?:func (?:\( [^)]*\) )?((?:Test|Example|Fuzz|Benchmark)(?:[^a-z ]\S*)?)|(?:async )?def (test\S*)|(?:public )?(?:void|function|func) (test\S+) \( \))(?: |$)`)
	testNote     = lazy(`^(?:@ (?:\w+ \. )*\w*Test\b|# \[ (?:\w+ :: )*(?:test|rstest|test_case|quickcheck|\w+_test) )`)
	testCall     = lazy(`^(?:await )?(?:[xf]?it|x?test|x?specify|(?:t|tap|Deno|QUnit) \. test)(?: \. \w+)* (?:\( )?(?:"|.*\) \( ")`)
	testMacro    = lazy(`^TEST(?:_[A-Z]+)? \( (.*) \)$`)
	functionName = lazy(`\b(?:func (?:\( [^)]*\) )?|def |fn |function |fun |void )(\w+)`)
	groupHead    = lazy(`^(?:\w+ )*(?:class|mod) (\w+)|^(?:RSpec \. )?[xf]?(?:describe|context|suite)\b`)
)

// testName returns the name of the test that a statement declares, if it does.
func testName(s *statement) string {
	if m := testFunction().FindStringSubmatch(s.shape); m != nil && m[1] != "TestMain" {
		return m[1] + m[2] + m[3]
	}
	if m := testMacro().FindStringSubmatch(s.shape); m != nil {
		return strings.ReplaceAll(m[1], " , ", ".")
	}
	if s.hasNote(testNote().MatchString) {
		if m := functionName().FindStringSubmatch(s.shape); m != nil {
			return m[1]
		}
	}
	if testCall().MatchString(s.shape) {
		return title(s)
	}
	return ""
}

// title returns the string that names a describe or it block. In it.each, the table comes before it.
func title(s *statement) string {
	words := s.words
	if i := slices.Index(words, "each"); i >= 0 {
		words = words[closing(words, i+1):]
	}
	if i := slices.IndexFunc(words, isString); i >= 0 {
		return words[i] + `"`
	}
	return ""
}

func (s *statement) hasNote(matches func(shape string) bool) bool {
	return slices.ContainsFunc(s.notes, func(note *statement) bool { return matches(note.shape) })
}

func readSource(name string, content []byte) *source {
	f := &source{path: name, lang: languageOf(name), read: map[string]bool{}, looped: map[string]bool{}, skippers: map[string]bool{}}
	f.root = parse(string(content), f.lang)
	f.rest = &test{file: f, head: f.root}
	// In Rust's own source, only what is compiled for tests is of interest.
	f.collect(f.root, "", f.lang != rust || testPaths().Covers(name, false))
	all := append(slices.Clone(f.tests), f.rest)
	for _, t := range all {
		for _, s := range t.statements {
			f.survey(s)
		}
	}
	for _, t := range all {
		for _, s := range t.statements {
			t.facts = append(append(t.facts, f.factsOf(s, s == t.head)...), f.boundsOf(s)...)
		}
	}
	f.findSkips(string(content))
	return f
}

// collect deals the statements below one out to the tests and the rest.
func (f *source) collect(parent *statement, group string, forTests bool) {
	for _, s := range parent.body {
		if name := testName(s); name != "" {
			t := &test{file: f, name: name, group: group, head: s}
			s.walk(func(s *statement) bool { t.statements = append(t.statements, s); return true })
			f.tests = append(f.tests, t)
			continue
		}
		inner, forTests := group, forTests || s.hasNote(func(shape string) bool { return strings.Contains(shape, "cfg ( test )") })
		if forTests {
			f.rest.statements = append(append(f.rest.statements, s.notes...), s)
		}
		if m := groupHead().FindStringSubmatch(s.shape); m != nil {
			inner += "/" + cmp.Or(m[1], title(s))
		}
		f.collect(s, inner, forTests)
	}
}

var (
	assertionCall = lazy(`(?:^|[^.] |\b(?:self|t|s|chai|Assert|Assertions|np \. testing) \. )(?:(?:debug_|prop_)?_?(?i:assert)\w*|(?:expect|refute|EXPECT_)\w* [(!]|expect \. |Expect \(|refute\w* \w)` +
		`|\. (?:should\w*|must_\w+|assert\w*|Assert\w*|Require \( \)|raises|warns)(?: |$)|\brequire \. [A-Z]|^(?:with )?raises \(|^# \[ should_panic` +
		`|^(?:await |return )?(?:(?:self|s) \. )?_?(?:check|verify|ensure|Check|CHECK|REQUIRE)\w* (?:! )?\(|^\w+(?: \. \w+)? \( t ,`)
	// In tape, tap and ava, what a test calls on its argument is an assertion.
	tapCall    = lazy(`^(?:await |return )?(?:s?t|s2t|tt|test) \. (\w+) \(|^(?:ok|equal|strictEqual|deepEqual|deepStrictEqual|throws) \(`)
	failure    = lazy(`^(?:\w+ \. (?:Errorf?|Fatalf?|Fail|FailNow|fail) \(|panic |fail \(|raise (?:AssertionError|SystemExit)|(?:\w+ \. )?[eE]xit \( [1-9"])`)
	loop       = lazy(`^for |\. (?:forEach|each|for_each) |\b(?:parametrize|parameterized|fixture \( params|\w+Source) |^# \[ (?:test_)?case `)
	assignment = lazy(`^(?:(?:export|const|let|var|val|mut|static|final|private) )*(?:[\w.]+ (?:< .* > |\[ \] )?)??(?:self \. )?(\w+)(?: , \w+)*(?: : [^=]*| \[ \] [^=]*)? :?= `)
	expected   = lazy(`(?i)^(?:want|expect|exp$|golden)`)
	tableName  = lazy(`(?i)(?:cases|tests|table|vectors|examples)$`)
)

// claim returns the words of the assertion that a statement makes, or nil.
func (f *source) claim(s *statement) []string {
	switch {
	case oneOf(s.first(), "import from use package def func fn function class except catch") || strings.Contains(s.shape, `require ( " )`):
		return nil
	case failure().MatchString(s.shape), s.first() == "throw" && len(f.tests) == 0:
		if len(s.parent.words) > 0 && oneOf(s.parent.first(), "if else elif unless") {
			return s.parent.words // the message may change; the condition is what counts
		}
		return []string{"fail"}
	case f.lang == python && s.first() == "assert" && len(s.words) > 1:
		return split(s.words)[0]
	case assertionCall().MatchString(s.shape), s.first() == "if" && strings.Contains(s.shape, ") throw "):
		return s.words
	}
	if m := tapCall().FindStringSubmatch(s.shape); f.lang == javascript && m != nil && !oneOf(m[1], "test plan end comment log diagnostic teardown skip todo after before") {
		return s.words
	}
	return nil
}

// survey notes what the facts of other statements depend on.
func (f *source) survey(s *statement) {
	s.claim = f.claim(s)
	for _, word := range s.claim {
		f.read[word] = true
	}
	for above := s; s.claim != nil && above != nil && !above.asserts; above = above.parent {
		above.asserts = true
		for i, word := range above.words { // what bounds a loop decides how often the assertion is made
			if above.isLoop() && (oneOf(above.word(i-1), "< <= range") || above.word(i-2) == "range") {
				f.read[word] = true
			}
		}
	}
	if loop().MatchString(s.shape) {
		for i, word := range s.words {
			if s.word(i+1) != "." || oneOf(s.word(i+2), "forEach each items iter into_iter") {
				f.looped[word] = true
			}
		}
	}
}

func (f *source) factsOf(s *statement, isHead bool) (facts []fact) {
	name, given, loops := "", s.words, loop().MatchString(s.shape)
	if m := assignment().FindStringSubmatch(s.shape); m != nil && !loops {
		name, given = m[1], s.words[min(len(strings.Fields(m[0])), len(s.words)):]
	}
	if s.claim != nil && !isHead {
		return []fact{{assertion, bare(s.claim)}}
	}
	if expected().MatchString(name) {
		return []fact{{assertion, bare(s.words)}}
	}
	rows := f.rows(given)
	isRow := func(row []string) bool { return len(row) > 0 && nesting(row[0]) > 0 }
	isTable := loops || f.looped[name] || tableName().MatchString(name) || name != "" && len(rows) > 1 && isRow(rows[0])
	if isTable && len(rows) > 0 {
		for _, row := range rows {
			facts = append(facts, fact{tableCase, bare(unlabelled(row))})
		}
		return facts
	}
	if literals := slices.DeleteFunc(slices.Clone(given), func(word string) bool { return !isLiteral(word) }); f.read[name] && len(literals) > 0 && !strings.Contains(s.shape, "require (") {
		return []fact{{value, literals}}
	}
	if isHead || s.isNote() || len(s.words) == 1 && isString(s.first()) {
		return nil
	}
	return []fact{{other, bare(s.words)}}
}

func (s *statement) isLoop() bool { return oneOf(s.first(), "for while") }

// boundsOf returns the numbers that say how often a loop makes its assertions. A start at 0 may go unsaid.
func (f *source) boundsOf(s *statement) []fact {
	if !s.asserts || !s.isLoop() || len(f.rows(s.words)) > 0 {
		return nil
	}
	numbers := slices.DeleteFunc(slices.Clone(s.words), func(word string) bool { return !isLiteral(word) || isString(word) || word == "0" })
	if len(numbers) == 0 {
		return nil
	}
	return []fact{{value, numbers}}
}

// rows returns the elements of the outermost lists among words.
func (f *source) rows(words []string) (rows [][]string) {
	for i := 0; i < len(words); i++ {
		before := ""
		if i > 0 {
			before = words[i-1]
		}
		if nesting(words[i]) <= 0 {
			continue
		}
		isList := !endsValue(before) && (words[i] != "(" || f.lang == python) || words[i] == "{"
		if f.lang == golang {
			isList = words[i] == "{"
		}
		isPattern := oneOf(before, "for const let var struct interface")
		if !isList && !isPattern {
			continue
		}
		end := max(closing(words, i), i+1)
		if !isPattern && (end+1 >= len(words) || words[end+1] != "=>") && (before != "(" || i < 2 || words[i-2] != "(") {
			rows = append(rows, split(words[i+1:end])...)
		}
		i = end
	}
	return rows
}

// unlabelled returns a case without its name.
func unlabelled(row []string) []string {
	for i := 0; i+2 < len(row); i++ {
		if oneOf(strings.ToLower(row[i]), "name desc description title id") && oneOf(row[i+1], ": =") && isString(row[i+2]) {
			return slices.Delete(slices.Clone(row), i, i+3)
		}
	}
	return row
}

// label names a test in a finding.
func (t *test) label() string { return cmp.Or(t.name, path.Base(t.file.path)) }
