package metric

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/perf/benchfmt"
)

func readTools(lines []string) []figure {
	return slices.Concat(readGo(lines), readHyperfine(lines), readCriterion(lines), readPytest(lines))
}

// statistic is one column of a benchmark. A comma in a tool's figure always groups thousands.
func statistic(name, column, digits, unit string, minor bool) figure {
	reading, err := measured(strings.ReplaceAll(digits, ",", ""), unit)
	reading.Name = name
	return figure{Reading: reading, column: column, minor: minor, err: err}
}

// goColumn is a column of one of go test's benchmarks.
type goColumn struct{ pkg, name, unit string }

// goValues returns the columns in the order printed, each with its value in every repeat.
func goValues(lines []string) (columns []goColumn, values map[goColumn][]float64) {
	lines = slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		return len(line) > 1<<15 || !strings.HasPrefix(line, "Benchmark") && !strings.HasPrefix(line, "pkg: ")
	})
	values = map[goColumn][]float64{}
	for reader := benchfmt.NewReader(strings.NewReader(strings.Join(lines, "\n")), ""); reader.Scan(); {
		result, ok := reader.Result().(*benchfmt.Result)
		if !ok {
			continue
		}
		for _, v := range result.Values {
			if v.OrigUnit != "" { // the library turns ns/op into sec/op
				v.Value, v.Unit = v.OrigValue, v.OrigUnit
			}
			column := goColumn{result.GetConfig("pkg"), "Benchmark" + result.Name.String(), v.Unit}
			if values[column] == nil {
				columns = append(columns, column)
			}
			values[column] = append(values[column], v.Value)
		}
	}
	return columns, values
}

var goProcessors = lazy(`-\d+$`)

func readGo(lines []string) (figures []figure) {
	columns, values := goValues(lines)
	suffixes, packages := map[string]bool{}, map[string]string{}
	shared := map[string]bool{} // names that more than one package uses
	for _, c := range columns {
		suffixes[goProcessors().FindString(c.name)] = true
		if pkg, seen := packages[c.name]; seen && pkg != c.pkg {
			shared[c.name] = true
		}
		packages[c.name] = c.pkg
	}
	for i, c := range columns {
		sum := 0.0
		for _, value := range values[c] {
			sum += value
		}
		short := goProcessors().ReplaceAllString(c.name, "")
		name := c.name
		if len(suffixes) == 1 {
			name = short
		}
		if shared[c.name] {
			name = c.pkg + "." + name
		}
		first := i == 0 || columns[i-1].name != c.name || columns[i-1].pkg != c.pkg
		f := statistic(name, c.unit, rounded(sum/float64(len(values[c]))), c.unit, !first)
		f.aliases = []string{c.name, short, strings.TrimPrefix(short, "Benchmark"), c.pkg + "." + short, path.Base(c.pkg) + "." + short}
		figures = append(figures, f)
	}
	return figures
}

var (
	hyperfineName  = lazy(`^Benchmark #?(\d+): (.*)$`)
	hyperfineTime  = lazy(`^ +Time \((?:mean ± σ|abs ≡)\): +(\S+) (\S+)(?:.*\[User: (\S+) (\S+), System: (\S+) (\S+)\])?`)
	hyperfineRange = lazy(`^ +Range \(min … max\): +(\S+) (\S+) … +(\S+) (\S+)`)
)

func readHyperfine(lines []string) (figures []figure) {
	name := "time"
	add := func(m []string, columns ...string) {
		for i, column := range columns {
			if m[1+2*i] != "" {
				figures = append(figures, statistic(name, column, m[1+2*i], m[2+2*i], column != "mean"))
			}
		}
	}
	for _, line := range lines {
		if m := hyperfineName().FindStringSubmatch(line); m != nil {
			name = m[2]
		} else if m := hyperfineTime().FindStringSubmatch(line); m != nil {
			add(m, "mean", "user", "system")
		} else if m := hyperfineRange().FindStringSubmatch(line); m != nil {
			add(m, "min", "max")
		}
	}
	return figures
}

var (
	criterionLine = lazy(`^(.*?) *(time|thrpt): +\[\S+ \S+ ([\d.]+) (\S+) \S+ \S+\]$`)
	bencherLine   = lazy(`^test (.+?) +\.\.\. bench: +([\d,.]+) (\S+/iter)`)
)

// readCriterion also reads the format of Rust's own benchmarks, which criterion can print.
func readCriterion(lines []string) (figures []figure) {
	name := ""
	for i, line := range lines {
		if !strings.Contains(line, ": ") {
			continue
		}
		if m := bencherLine().FindStringSubmatch(line); m != nil {
			figures = append(figures, statistic(m[1], "time", m[2], m[3], false))
		} else if m := criterionLine().FindStringSubmatch(line); m != nil {
			if m[1] != "" {
				name = m[1]
			} else if m[2] == "time" && i > 0 {
				name = strings.TrimSpace(lines[i-1]) // a long name has a line of its own
			}
			figures = append(figures, statistic(name, m[2], m[3], m[4], m[2] != "time"))
		}
	}
	return figures
}

var (
	pytestHeader = lazy(`^Name \(time in (\S+)\) +(.*)$`)
	pytestOPS    = lazy(`OPS \((\S+)\)`)
	pytestRatio  = lazy(` \((?:>?[\d.]+|inf)\) *`)
)

// readPytest reads pytest-benchmark's tables, each of which has a unit of its own.
func readPytest(lines []string) (figures []figure) {
	var columns []string
	var unit, rate string
	rules := 0
	for _, line := range lines {
		if m := pytestHeader().FindStringSubmatch(line); m != nil {
			unit, rate, rules = m[1], "ops/s", 0
			if ops := pytestOPS().FindStringSubmatch(line); ops != nil {
				rate = ops[1]
			}
			columns = strings.Fields(strings.ToLower(pytestOPS().ReplaceAllString(m[2], "OPS")))
		} else if strings.HasPrefix(line, "---") {
			rules++
		} else if len(columns) > 0 && rules == 1 {
			figures = append(figures, pytestRow(line, columns, unit, rate)...)
		}
	}
	return figures
}

func pytestRow(line string, columns []string, unit, rate string) (figures []figure) {
	cells := strings.Fields(pytestRatio().ReplaceAllString(line, " "))
	start := len(cells) - len(columns)
	if start < 1 {
		return nil
	}
	name, main := strings.Join(cells[:start], " "), max(slices.Index(columns, "mean"), 0)
	for i, column := range columns {
		switch column {
		case "min", "max", "mean", "median":
			figures = append(figures, statistic(name, column, cells[start+i], unit, i != main))
		case "ops":
			figures = append(figures, statistic(name, column, cells[start+i], rate, i != main))
		}
	}
	return figures
}

// readToolJSON reads what hyperfine and pytest-benchmark export. Both give times in seconds.
func readToolJSON(object []byte) (figures []figure) {
	add := func(name string, stats gjson.Result) {
		for _, column := range []string{"mean", "median", "min", "max", "user", "system", "ops"} {
			unit := "s"
			if column == "ops" {
				unit = "ops/s"
			}
			if value := stats.Get(column); value.Type == gjson.Number {
				figures = append(figures, statistic(name, column, strconv.FormatFloat(value.Num, 'g', -1, 64), unit, column != "mean"))
			}
		}
	}
	for _, result := range gjson.GetBytes(object, "results").Array() {
		if result.Get("command").Exists() && result.Get("mean").Exists() {
			add(result.Get("command").Str, result)
		}
	}
	benchmarks, uses := gjson.GetBytes(object, "benchmarks").Array(), map[string]int{}
	for _, benchmark := range benchmarks {
		uses[benchmark.Get("name").Str]++
	}
	for _, benchmark := range benchmarks {
		name := benchmark.Get("name").Str
		if uses[name] > 1 {
			name = benchmark.Get("fullname").Str
		}
		add(name, benchmark.Get("stats"))
	}
	return figures
}
