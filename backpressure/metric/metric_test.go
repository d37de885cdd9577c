package metric

import (
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

type example struct {
	stdout, stderr, pattern, metric string
	want                            float64
	unit, problem                   string
}

var examples = []example{
	{stdout: "0.93", want: 0.93},
	{stdout: "-1.2e-3\n", want: -1.2e-3},
	{stdout: "\u22121.5", want: -1.5},
	{stdout: "93%", want: 0.93},
	{stdout: "93.7 %", want: 0.937},
	{stdout: "score: 0.93", want: 0.93},
	{stdout: "Score = 93%", want: 0.93},
	{stdout: "\ufeff0.93\r\n\r\n", want: 0.93},
	{stdout: "epoch 3\r\n\x1b[1;32mscore:\x1b[0m \x1b[1m0.93\x1b[0m\r\n", want: 0.93},
	{stdout: "10%\r50%\r0.93", want: 0.93},
	{stdout: "0.93", stderr: "7", want: 0.93},
	{stderr: "0.93", want: 0.93},
	{stdout: "", problem: "no number"},
	{stdout: "1,234", problem: "ambiguous"},
	{stdout: "score: 0,93", problem: "ambiguous"},
	{stdout: "score: 0.93\ndepth: 8", problem: `one of "score", "depth"`},
	{stdout: "1 234", problem: "not a bare number"},
	{stdout: "0x10", problem: "not a bare number"},
	{stdout: "1_000", problem: "not a bare number"},
	{stdout: "score: 9/10", problem: "not a number"},
	{stdout: "NaN", problem: "not a finite"},
	{stdout: "-nan", problem: "not a finite"},
	{stdout: "score: -inf", problem: "not a finite"},
	{stdout: "1e999", problem: "not a finite"},

	{stdout: "loss: 3\nloss: 2.5\ndone", pattern: `loss:\s+(\S+)`, want: 2.5},
	{stdout: "loss: 2.5, depth: 8", pattern: `loss:\s+(\S+)`, want: 2.5},
	{stdout: "The loss: 2.5.", pattern: `loss:\s+(\S+)`, want: 2.5},
	{stdout: "done", stderr: "loss: 2.5", pattern: `loss:\s+(\S+)`, want: 2.5},
	{stdout: "took 12ms\r\n", pattern: `(\d+)ms$`, want: 12, unit: "ms"},
	{stdout: "run 7", pattern: `\d+`, want: 7},
	{stdout: "acc,0.93,100", pattern: `acc,([\d.]+)`, want: 0.93},
	{stdout: "hits,93,100", pattern: `hits,(\d+),`, want: 93},
	{stdout: "loss: 1,234", pattern: `loss: (\S+)`, problem: "ambiguous"},
	{stdout: "loss: 1,234", pattern: `loss: ([\d.]+)`, problem: `only "1" of "1,234"`},
	{stdout: "loss: 1.2e-3", pattern: `loss: ([\d.]+)`, problem: `only "1.2" of "1.2e-3"`},
	{stdout: "loss: 0.93", pattern: `loss: (\d+)`, problem: `only "0" of "0.93"`},
	{stdout: "loss: nan", pattern: `loss: (\S+)`, problem: "not a finite"},
	{stdout: "loss: ", pattern: `loss:(\d)?`, problem: "nothing matches"},
	{stdout: "0.93", pattern: `loss: (\S+)`, problem: "nothing matches"},

	{stdout: "1.2 s", want: 1.2, unit: "s"},
	{stdout: "METRIC a=1\nloss: 2\n3", want: 3},
	{stdout: "loss: 2\n3", metric: "loss", want: 2},
	{stdout: "3", metric: "loss", problem: "no line names a figure"},
	{stdout: "3 passed", problem: "not a bare number"},
	{stdout: "started: 12:30\n12:31", problem: "not a bare number"},
	{stdout: "epoch: 3\nMETRIC time=1.5ms\ndone", want: 1.5, unit: "ms"},
	{stdout: "METRIC a=1 b=2 KiB", metric: "b", want: 2, unit: "KiB"},
	{stdout: "METRIC a=1\nMETRIC b=2", problem: `one of "a", "b"`},
	{stdout: "n: 1\nMETRIC a=", problem: "not a number"},
	{stdout: "a: 1", metric: "b", problem: `no figure called "b"; set metric under [score] to one of "a"`},
	{stdout: "loss: 3\nloss: 2\nstatus: fine", want: 2},
	{stdout: "loss: 3\nloss: nan", problem: "not a finite"},
	{stdout: "loss: 3\nloss: diverged", problem: "not a number"},
	{stdout: "Mean time: 1m30s", metric: "mean time", want: 90, unit: "s"},
	{stdout: "time = 12.5 ± 0.3 ms", want: 12.5, unit: "ms"},
	{stdout: "reward: 12 points", want: 12, unit: "points"},
	{stdout: "failed", stderr: "warnings: 3", problem: "not a bare number"},
	{stdout: "done", stderr: "loss: 3", metric: "loss", want: 3},
	{stdout: "{oops\n{\n \"eval\": {\"acc\": 0.5, \"name\": \"x\"}\n}\nbye", want: 0.5},
	{stdout: `{"a": {"loss": 1}, "b": {"loss": 2}}`, metric: "loss", problem: `one of "a.loss", "b.loss"`},
	{stdout: `{"runs": [{"loss": 1}, {"loss": 2}]}`, metric: "runs.1.loss", want: 2},
	{stdout: "{\"loss\": 1}\n{\"loss\": NaN}", problem: "not a finite"},
	{stdout: "{\"loss\": 1}\n{\"loss\": null}", problem: "not a number"},
	{stdout: `{"value": 3, "unit": "ms"}`, want: 3, unit: "ms"},
	{stdout: "pkg: m/a\nBenchmarkX-2 1 5 ns/op\npkg: m/b\nBenchmarkX-2 1 7 ns/op", metric: "BenchmarkX", problem: `"m/a.BenchmarkX", "m/b.BenchmarkX"`},

	{stdout: "1000  91.58 ns/op", pattern: `(\d+) ns/op`, problem: `only "58" of "91.58"`},
	{stdout: "Parse 3566 ns/op", pattern: `Parse.*(\d+) ns/op`, problem: `only "6" of "3566"`},
	{stdout: "bench: 1,234.50 ns/iter", pattern: `([\d.]+) ns/iter`, problem: `only "234.50" of "1,234.50"`},
	{stdout: "reward -12.5 each", pattern: `([\d.]+) each`, problem: `only "12.5" of "-12.5"`},
	{stdout: "reward=\u221212.5 each", pattern: `([\d.]+) each`, problem: "takes only"},
	{stdout: "loss 1.2e-3 each", pattern: `([\d.]+) each`, problem: `only "3" of "1.2e-3"`},
	{stdout: "loss 1.2e-3 each", pattern: `(-?[\d.]+) each`, problem: `only "-3" of "1.2e-3"`},
	{stdout: "loss .5 each", pattern: `(\d+) each`, problem: `only "5" of ".5"`},
	{stdout: "took 91.58 ns", pattern: `took (\d+).*ns`, problem: `only "91" of "91.58"`},
	{stdout: "took 1,234 ns", pattern: `took (\d+).*ns`, problem: `only "1" of "1,234"`},
	{stdout: "epoch-3", pattern: `(\d+)$`, want: 3},
	{stdout: "rows 10-20", pattern: `(\d+)$`, want: 20},
	{stdout: "passed.....20", pattern: `(\d+)$`, want: 20},
	{stdout: "hits,93,100", pattern: `,(\d+)$`, want: 100},
	{stdout: "mean: 1.200 s", pattern: `mean: ([\d.]+)`, want: 1.2, unit: "s"},
	{stdout: "mean: 800ms.", pattern: `mean: (\S+)`, want: 800, unit: "ms"},
	{stdout: "mean: 8 \u03bcs", pattern: `mean: (\d+) (\S+)`, want: 8, unit: "\u03bcs"},
	{stdout: "mean: 8ns/op", pattern: `mean: (\d+ns)`, want: 8, unit: "ns/op"},
	{stdout: "mean: 8 +/- 1 ms", pattern: `mean: (\d+)`, want: 8, unit: "ms"},
	{stdout: "rate 1.2k req/s", pattern: `rate ([\d.]+)`, want: 1.2, unit: "k req/s"},
	{stdout: "got 8 samples", pattern: `got (\d+)`, want: 8},
	{stdout: "got 8 and/or more", pattern: `got (\d+)`, want: 8},
	{stdout: "got 8 min=3", pattern: `got (\d+)`, want: 8},
	{stdout: "got 8\ns", pattern: `got (\d+)`, want: 8},
	{stdout: "cover 93.5%", pattern: `cover ([\d.]+)`, want: 93.5},
	{stdout: "cover 93.5%", pattern: `cover (\S+)`, want: 0.935},
	{stdout: "took 1m30s", pattern: `took (\d+)`, want: 90, unit: "s"},
	{stdout: "real\t1m1.234s", pattern: `([\d.]+)s`, want: 61.234, unit: "s"},
	{stdout: "took 1h2m3s", pattern: `took (\S+)`, want: 3723, unit: "s"},
	{stdout: "wall 1:02.5", pattern: `wall (\S+)`, want: 62.5, unit: "s"},
}

func (e example) check(t *testing.T, name string) {
	t.Helper()
	got, err := Read(e.stdout, e.stderr, Query{e.pattern, e.metric})
	if got.Value != e.want || got.Unit != e.unit || (err == nil) != (e.problem == "") || err != nil && !strings.Contains(err.Error(), e.problem) {
		t.Errorf("%q with %q: got %+v, %v; want %v %s%s", name, e.pattern+e.metric, got, err, e.want, e.unit, e.problem)
	}
}

func TestScoreIsReadRightOrNotAtAll(t *testing.T) {
	for _, e := range examples {
		e.check(t, e.stdout)
	}
}

func TestRecordedTools(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/tools.txtar")
	if err != nil {
		t.Fatal(err)
	}
	recorded := map[string]string{}
	for _, file := range archive.Files {
		recorded[file.Name] = string(file.Data)
	}
	for _, e := range []example{
		{stdout: "go-one", want: 187.3, unit: "ns/op"},
		{stdout: "go-one", metric: "BenchmarkParse B/op", want: 64, unit: "B/op"},
		{stdout: "go-one", metric: "allocs/op", want: 1, unit: "allocs/op"},
		{stdout: "go-one", metric: "BenchmarkLex", problem: `"BenchmarkParse", "BenchmarkParse MB/s"`},
		{stdout: "go-many", problem: `one of "BenchmarkParse", "BenchmarkSize/n-10", "BenchmarkSize/n-20"`},
		{stdout: "go-many", metric: "BenchmarkParse-2", want: 150.3, unit: "ns/op"},
		{stdout: "go-many", metric: "BenchmarkSize/n-20 hits/op", want: 0.5, unit: "hits/op"},
		{stdout: "go-cpu1", metric: "BenchmarkSize/n-20", want: 62.99, unit: "ns/op"},
		{stdout: "go-cpus", problem: `"BenchmarkParse", "BenchmarkParse-2"`},
		{stdout: "hyperfine-ms", want: 806.5, unit: "ms"},
		{stdout: "hyperfine-ms", metric: "min", want: 802.8, unit: "ms"},
		{stdout: "hyperfine-s", want: 1.205, unit: "s"},
		{stdout: "hyperfine-once", want: 7.8, unit: "ms"},
		{stdout: "hyperfine-two", problem: `one of "slow", "sleep 0.02"`},
		{stdout: "hyperfine-two", metric: "sleep 0.02", want: 22.3, unit: "ms"},
		{stdout: "hyperfine-both", want: 0.017199300860000002, unit: "s"},
		{stdout: "pytest-one", want: 2.6207, unit: "us"},
		{stdout: "pytest-one", metric: "test_sum ops", want: 381.5823, unit: "Kops/s"},
		{stdout: "pytest-many", problem: `one of "test_sum", "test_sort", "test_sleep[a b]"`},
		{stdout: "pytest-many", metric: "test_sort", want: 12646, unit: "ns"},
		{stdout: "pytest-many", metric: "test_sleep[a b] median", want: 2.136, unit: "ms"},
		{stdout: "pytest-json", want: 1.13999999484804e-06, unit: "s"},
		{stdout: "criterion-many", problem: `one of "fib 20", "a rather long name for a benchmark", "parse/small"`},
		{stdout: "criterion-many", metric: "a rather long name for a benchmark", want: 81.879, unit: "ns"},
		{stdout: "criterion-many", metric: "parse/small thrpt", want: 2.7131, unit: "GiB/s"},
		{stdout: "criterion-again", want: 55.172, unit: "µs"},
		{stdout: "criterion-bencher", want: 37025, unit: "ns/iter"},
		{stdout: "time", pattern: `real\s+(\S+)`, want: 0.113, unit: "s"},
	} {
		name := e.stdout
		e.stdout = recorded[name]
		e.check(t, name)
		e.stdout = strings.ReplaceAll(e.stdout, "\n", "\r\n")
		e.check(t, name+" with CRLF")
	}
}

func TestUnitsConvertWithinAKind(t *testing.T) {
	for _, c := range []struct {
		from, to string
		want     float64 // of 1.2; 0 for an error
	}{
		{"s", "ms", 1200}, {"\u00b5s", "\u03bcs", 1.2}, {"min", "s", 72}, {"MiB", "KiB", 1228.8}, {"GB", "MB", 1200},
		{"ms/op", "us/iter", 1200}, {"Mops/s", "Kops/s", 1200}, {"k req/s", "req/sec", 1200}, {"GiB/s", "MiB/s", 1228.8},
		{"Gbps", "Mbit/s", 1200}, {"M", "k", 1200}, {"", "", 1.2}, {"error", "errors", 1.2},
		{"s", "", 0}, {"", "s", 0}, {"k", "", 0}, {"s", "B", 0}, {"ns/op", "ns", 0}, {"it/s", "s/it", 0}, {"apples", "pears", 0}, {"m", "ms", 0},
	} {
		if got, err := (Reading{Value: 1.2, Unit: c.from}).In(c.to); got != c.want || (err == nil) != (c.want != 0) {
			t.Errorf("1.2 %s in %s: got %v, %v", c.from, c.to, got, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, e := range examples {
		f.Add(e.stdout, e.pattern, e.want)
	}
	f.Fuzz(func(t *testing.T, output, pattern string, score float64) {
		for _, q := range []Query{{Pattern: pattern}, {Metric: pattern}} {
			if got, err := Read(output, "", q); math.IsNaN(got.Value) || math.IsInf(got.Value, 0) || err != nil && got.Value != 0 {
				t.Fatalf("got %v, %v", got, err)
			}
		}
		if !(math.Abs(score) < largest) {
			return
		}
		// Whatever came before, a last line that holds a number is that number.
		printed := strconv.FormatFloat(score, 'g', -1, 64)
		if got, err := Read(output+"\nscore: "+printed+"\n", "", Query{}); err != nil || got.Value != score {
			t.Fatalf("%q: got %v, %v", output, got, err)
		}
		// However careless the pattern, it gives the whole number or an error.
		for _, careless := range []string{`(\d+)`, `([\d.]+) x`, `is.*(\d+)`, `(-?\d+) x`, `is (\d+).*x`, `(\.\d+)`, `is (-?[\d.]+)`} {
			if got, err := Read("is "+printed+" x", "", Query{Pattern: careless}); err == nil && got.Value != score {
				t.Fatalf("%s on %s: got %v", careless, printed, got)
			}
		}
	})
}
