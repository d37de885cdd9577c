package suite

import (
	"path"
	"slices"
	"strings"
)

var (
	tapPlan   = lazy(`^1\.\.\d+\b`)
	tapResult = lazy(`^ *(not )?ok\b(?: \d+)?(?: -)? ?(.*?)(?: ?# ((?i:skip|todo))\b.*| # time=.*)?$`)
	specLine  = lazy(`^ *([▶✔✖﹣⚠]) (.*?)(?:( \([\d.]+ms\))( # .*)?)?$`)
	specTotal = lazy(`^ℹ tests \d+$`)
	nodeFile  = lazy(`^(/.*|\S+)\.[cm]?[jt]sx?$`)
)

// readTAP reads each stream, which starts at its version or its plan.
func readTAP(lines []string) (runs []Run) {
	for i := 0; i < len(lines); i++ {
		planned := tapPlan().MatchString(lines[i])
		if !planned && !strings.HasPrefix(lines[i], "TAP version ") {
			continue
		}
		run, length := tapStream(lines[i+1:], planned, number(strings.TrimPrefix(lines[i], "1..")))
		if !planned || slices.ContainsFunc(run.Tests, func(t Test) bool { return len(t.Path) > 0 }) {
			runs = append(runs, run)
		}
		i += length
	}
	return runs
}

// tapStream reads one stream, and says how many lines it took.
func tapStream(lines []string, planFirst bool, planned int) (Run, int) {
	s := tapReader{builder: newRun(tap), planFirst: planFirst, yaml: -1}
	s.End = crashed
	length := 0
	for ; length < len(lines); length++ {
		line := lines[length]
		if strings.HasPrefix(line, "TAP version ") {
			break
		}
		if !tapPlan().MatchString(line) {
			s.read(line)
			continue
		}
		if s.planFirst {
			break // the next stream's
		}
		if s.results > 0 || line == "1..0" {
			s.End, length = finished, length+1
			break
		}
		s.planFirst, planned = true, number(line[len("1.."):])
	}
	if s.planFirst && s.results >= planned {
		s.End = finished
	}
	if s.End == crashed {
		s.add(fail, "", s.heading...)
	}
	s.Passed, s.Named, s.Loaded = s.count(pass), true, true
	return s.done(), length
}

type tapReader struct {
	*builder
	planFirst bool
	results   int
	yaml      int // the indentation of the block of details that this line is in, or -1
	subtests  outline
	heading   []string // tape's test, whose assertions the results are
}

func (s *tapReader) read(line string) {
	depth := indent(line)
	switch body := line[depth:]; {
	case s.yaml >= 0 && (depth >= s.yaml || body == ""):
		if depth == s.yaml && body == "..." {
			s.yaml = -1
		}
	case body == "---" && depth > 0:
		s.yaml = depth
	case strings.HasPrefix(body, "# Subtest: "):
		s.subtests.enter(depth, tapName(body[len("# Subtest: "):]))
	case strings.HasPrefix(line, "# ") && !s.planFirst:
		s.heading = []string{line[2:]}
	case strings.HasPrefix(body, "ok"), strings.HasPrefix(body, "not ok"):
		if m := tapResult().FindStringSubmatch(line); m != nil {
			s.yaml = -1
			s.result(depth, m[1] != "", tapName(m[2]), m[3] != "")
		}
	}
}

func (s *tapReader) result(depth int, failed bool, name string, skipped bool) {
	mark := pass
	if skipped {
		mark = skip
	} else if failed {
		mark = fail
	}
	if depth == 0 {
		s.results++
	}
	switch {
	case len(s.subtests.names) > 0:
		s.heading = nil
		s.addNode(mark, s.subtests.enter(depth, name))
	case depth > 0:
	case s.heading != nil:
		s.add(mark, "", s.heading...)
	default:
		s.add(mark, "", name)
	}
}

func tapName(escaped string) string {
	return strings.ReplaceAll(strings.ReplaceAll(escaped, `\#`, "#"), `\\`, `\`)
}

// addNode records a result of node --test, which reports a file that does not load, or that exits,
// as a test with the file's name. Node 20 gives the whole path, which differs between workspaces.
func (b *builder) addNode(mark string, names []string) {
	if nodeFile().MatchString(names[0]) && path.IsAbs(names[0]) {
		names[0] = path.Base(names[0])
	}
	if len(names) == 1 && mark == fail && nodeFile().MatchString(names[0]) && !b.groups[names[0]] {
		b.suite(names[0], unbuilt)
		return
	}
	if len(names) > 1 {
		b.groups[names[0]] = true
	}
	b.add(mark, "", names...)
}

// readSpec reads node's spec reporter. Each run ends in totals, and then repeats its failures.
func readSpec(lines []string) (runs []Run) {
	if !slices.ContainsFunc(lines, specTotal().MatchString) {
		return nil
	}
	run, groups, repeating := newRun(tap), outline{}, false
	for i, line := range lines {
		m := specLine().FindStringSubmatch(line)
		switch {
		case specTotal().MatchString(line):
			run.Passed, run.Named, run.Loaded = run.count(pass), true, true
			runs = append(runs, run.done())
			run, groups, repeating = newRun(tap), outline{}, false
		case line == "✖ failing tests:":
			repeating = true
		case m == nil, repeating && (indent(line) > 0 || strings.HasPrefix(lines[i-1], "test at ")):
		case m[1] == "▶":
			repeating = false
			groups.enter(indent(line), m[2])
		case m[3] != "" || m[1] == "✖" && indent(line) <= 2*len(groups.names):
			repeating = false
			mark := map[string]string{"✔": pass, "✖": fail}[m[1]]
			if mark == "" || m[4] != "" {
				mark = skip
			}
			run.addNode(mark, groups.enter(indent(line), m[2]))
		}
	}
	return runs
}
