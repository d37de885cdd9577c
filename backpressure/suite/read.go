package suite

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/furrow/furrow/internal/base/text"
)

// MaxOutput is the size of the largest output or report that is read.
const MaxOutput = 32 << 20

// Names are cut to these limits, since every test repeats the names of its parents.
const (
	maxDepth = 12
	maxName  = 500
)

// Read finds the results in a command's stdout and stderr, interleaved. It returns false if no
// known runner printed them.
func Read(output string) (Results, bool) { return ReadCommand("", output) }

// ReadCommand is Read for a caller that knows the command line. go test itself does not say that
// it ran with -failfast; that line may, or make's echo of it.
func ReadCommand(command, output string) (Results, bool) {
	if len(output) > MaxOutput {
		return Results{}, false
	}
	output = text.Plain(strings.TrimPrefix(output, "\ufeff"))
	lines := strings.Split(output, "\n")
	failFast := strings.Contains(command, "-failfast") || failFastEcho().MatchString(output)

	// Each reader blanks the lines in which its runner quotes what tests printed, so that no later
	// reader takes those for results. The readers that look for errors outside any run come last.
	var results Results
	for _, read := range []func([]string) []Run{
		readPytest, readCargo, readVitest, readJest, readUnittest, readSpec, readTAP,
		func(lines []string) []Run { return readGo(lines, failFast) },
	} {
		results.Runs = append(results.Runs, read(lines)...)
	}
	if len(results.Runs) == 0 {
		results.Runs = readLoadError(lines)
	}
	return results, len(results.Runs) > 0
}

var (
	failFastEcho = lazy(`go test [^\n]*-failfast`)
	pythonError  = lazy(`^(SyntaxError|IndentationError|TabError|ImportError|ModuleNotFoundError): `)
	nodeError    = lazy(`^(SyntaxError\b|Error( \[ERR_MODULE_NOT_FOUND\])?: Cannot find (module|package) |\s+at Module\._compile )`)
	counted      = lazy(`(\d+) ([a-z]+)`)
)

// readLoadError recognises Python or node giving up before the runner has printed anything.
func readLoadError(lines []string) []Run {
	run := newRun(unittest)
	switch {
	case slices.ContainsFunc(lines, hasPrefix("Node.js v")) && slices.ContainsFunc(lines, nodeError().MatchString):
		run.Runner = tap
	case slices.ContainsFunc(lines, hasPrefix(`  File "`)) && slices.ContainsFunc(lines, pythonError().MatchString):
	default:
		return nil
	}
	run.End = stopped
	run.suite("the tests", unbuilt)
	return []Run{run.done()}
}

// builder collects a Run.
type builder struct {
	Run
	suites map[string]Suite
	tests  map[string]Test
	marks  map[string][]byte
	groups map[string]bool // in node's output, the outermost names that have tests below them
}

func newRun(runner Runner) *builder {
	return &builder{Run: Run{Runner: runner}, suites: map[string]Suite{}, tests: map[string]Test{}, marks: map[string][]byte{}, groups: map[string]bool{}}
}

// suite records how a suite ended. Of two reports, the one that is not "finished" stands.
func (b *builder) suite(name string, end End, at ...string) {
	if b.suites[name].End == finished {
		b.suites[name] = Suite{Name: name, End: end, At: shortened(at)}
	}
}

// add records one more result under a name.
func (b *builder) add(mark, suite string, path ...string) {
	test := Test{Suite: text.Head(suite, maxName), Path: shortened(path)}
	key := test.key()
	b.tests[key], b.marks[key] = test, append(b.marks[key], mark...)
}

// set records a result that the runner may report more than once. A failure stands.
func (b *builder) set(mark, suite string, path ...string) {
	key := Test{Suite: text.Head(suite, maxName), Path: shortened(path)}.key()
	if !slices.Contains(b.marks[key], fail[0]) {
		b.marks[key] = nil
		b.add(mark, suite, path...)
	}
}

func shortened(path []string) (short []string) {
	for _, name := range path[:min(len(path), maxDepth)] {
		short = append(short, text.Head(strings.ToValidUTF8(name, "?"), maxName))
	}
	return short
}

// count returns how often a mark was given.
func (b *builder) count(mark string) (n int) {
	for _, marks := range b.marks {
		n += strings.Count(string(marks), mark)
	}
	return n
}

// done returns the run, without the parents of failing tests.
func (b *builder) done() Run {
	run := b.Run
	run.Skipped = max(run.Skipped, b.count(skip))
	run.Named = run.Named || run.End != crashed && run.Passed == b.count(pass)
	parents := map[string]bool{}
	for key, test := range b.tests {
		if slices.Contains(b.marks[key], fail[0]) {
			for _, parent := range test.parents() {
				parents[parent.key()] = true
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(b.tests)) {
		if test := b.tests[key]; !parents[key] {
			test.Marks = string(b.marks[key])
			run.Tests = append(run.Tests, test)
		}
	}
	run.Suites = slices.SortedFunc(maps.Values(b.suites), func(a, b Suite) int { return cmp.Compare(a.Name, b.Name) })
	return run
}

// count reads a figure from a line such as "2 failed, 3 passed".
func count(line string, words ...string) (sum int) {
	for _, m := range counted().FindAllStringSubmatch(line, -1) {
		if slices.Contains(words, m[2]) {
			sum += number(m[1])
		}
	}
	return sum
}

func number(digits string) int {
	n, _ := strconv.ParseInt(digits, 10, 32) // too large gives the largest
	return int(n)
}

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

func hasPrefix(prefix string) func(string) bool {
	return func(line string) bool { return strings.HasPrefix(line, prefix) }
}

// lazy compiles a pattern on first use, so that commands that read no tests start fast.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// outline follows headings that nest by indentation.
type outline struct {
	indents []int
	names   []string
}

// enter returns the path of a line, and makes it the heading of deeper lines that follow.
func (o *outline) enter(indent int, name string) []string {
	depth, _ := slices.BinarySearch(o.indents, indent)
	depth = min(depth, maxDepth-1)
	o.indents, o.names = append(o.indents[:depth], indent), append(o.names[:depth], name)
	return slices.Clone(o.names)
}
