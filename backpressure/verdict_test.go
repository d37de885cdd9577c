package backpressure

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/furrow/furrow/backpressure/weaken"
	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

func parse(t *testing.T, source string) configs.Config {
	t.Helper()
	c, err := configs.Parse(source, t.TempDir(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

const (
	gated     = "[[gate]]\nrun = 'test'\n"
	finalGate = "[[gate]]\nrun = 'final'\nwhen = 'done'\n"
	scored    = "[score]\nrun = 'bench'\nbetter = 'higher'\n"
	withSetup = "[loop]\nsetup = 'setup'\n"
	protected = "[limits]\nprotect = ['tests/', '*.lock']\n"
)

// A scenario is a step that changed main.go, unless before says otherwise, in a task whose gate was
// green and whose score was exactly 5.
type scenario struct {
	name, config string
	before       func(*Facts)
	checks       string // every check that is to run, in order, as command=result; ^command is on the last good state
	verdict      event.Verdict
	claim        event.Claim
	says         string
}

func changed(paths ...string) func(*Facts) { return func(f *Facts) { f.Paths = paths } }
func red(f *Facts)                         { f.Good.Gates[0].Passed = false }
func scoreDown(f *Facts)                   { f.Outage = &event.Outage{} }
func figure(name string) func(*Facts)      { return func(f *Facts) { f.Good.Score.Name = name } }
func down(f *Facts)                        { f.Outage = &event.Outage{Gate: "test"} }
func done(f *Facts)                        { f.Signals.Done = true }
func notesOnly(f *Facts)                   { f.Paths, f.Notes = nil, true }
func repaired(f *Facts)                    { f.Repairs = 1 }

func all(changes ...func(*Facts)) func(*Facts) {
	return func(f *Facts) {
		for _, change := range changes {
			change(f)
		}
	}
}

func (s scenario) run(t *testing.T) {
	f := Facts{Paths: []string{"main.go"}, Noise: event.Noise{Freedom: 9}, Good: event.Good{Score: &event.Score{Mean: 5, Readings: 3}}}
	if strings.Contains(s.config, gated) {
		f.Good.Gates = []event.GateResult{{Name: "test", Passed: true}}
	}
	if s.before != nil {
		s.before(&f)
	}
	checks := strings.Fields(s.checks)
	records := Records(t.TempDir())
	if len(f.Good.Red()) > 0 {
		f.Good.Gates[0].Record, _ = records.Save(Record{Output: ranAs("fail").Output})
	}
	r, err := Checks{Config: parse(t, s.config), Records: records, Run: func(_ context.Context, c Check) (Ran, error) {
		if c.Control {
			c.Command = "^" + c.Command
		}
		if len(checks) == 0 || !strings.HasPrefix(checks[0], c.Command+"=") {
			t.Fatalf("ran %s, want %v", c.Command, checks)
		}
		result := checks[0][len(c.Command)+1:]
		checks = checks[1:]
		if result == "tamper" {
			return Ran{}, &Tampered{Label: c.Label, Paths: []string{"tests/a"}}
		}
		return ranAs(result), nil
	}}.Step(t.Context(), f)
	if err != nil || len(checks) > 0 || r.Verdict != s.verdict || r.Claim != s.claim || !strings.Contains(r.Reason+r.Failure+r.Refusal, s.says) {
		t.Errorf("got %+v, %v, with %v not run", r, err, checks)
	}
	if r.Verdict == event.Kept && r.Reading != nil && r.Score.Name == "" {
		t.Errorf("the score does not name its figure: %+v", r.Score)
	}
	if r.Blameless && r.Outage == nil {
		t.Error("a step was put aside outside an outage")
	}
	if r.Verdict != event.Kept && r.Score != f.Good.Score {
		t.Errorf("a step that was not kept moved the bar to %+v", r.Score)
	}
}

func ranAs(result string) Ran {
	switch result {
	case "fail":
		return Ran{Exit: 1, Output: "boom"}
	case "slower":
		return Ran{Exit: 1, Output: "boom 1.5s"}
	case "other":
		return Ran{Exit: 1, Output: "bang"}
	case "hang":
		return Ran{TimedOut: true}
	}
	return Ran{Stdout: result}
}

func TestVerdicts(t *testing.T) {
	for _, s := range []scenario{
		{"no checks", "", nil, "", event.Kept, "", ""},
		{"no change", gated, changed(), "", event.Idle, "", ""},
		{"notes are no change under a gate", gated, notesOnly, "", event.Idle, "", ""},
		{"notes are the work where nothing checks", "", notesOnly, "", event.Kept, "", ""},
		{"green", gated + finalGate, nil, "test=ok", event.Kept, "", ""},
		{"a flake costs nothing", gated, nil, "test=fail test=ok", event.Kept, "", ""},
		{"broken", gated + scored, nil, "test=fail test=fail ^test=ok test=fail", event.Pending, "", "boom"},
		{"not repaired", gated, repaired, "test=hang test=hang ^test=ok", event.Rejected, "", "timed out after 15m"},
		{"repaired", gated, repaired, "test=ok", event.Kept, "", ""},
		{"no repairs", gated + "[loop]\nrepairs = 0", nil, "test=fail test=fail ^test=ok test=fail", event.Rejected, "", "the gate test failed"},
		{"red from the start", gated, red, "test=fail", event.Kept, "", ""},
		{"red in the same way needs no control", gated, red, "test=slower", event.Kept, "", ""},
		{"red in another way", gated, red, "test=other ^test=fail", event.Kept, "", ""},
		{"red, though the last good state is green by now", gated, red, "test=other ^test=ok test=other test=other", event.Pending, "", "the gate test failed"},
		{"idle under a red gate", gated, all(red, changed()), "^test=ok", event.Idle, "", ""},
		{"turning green beats the score", gated + scored, red, "test=ok ^test=fail ^test=fail bench=1", event.Kept, "", "turned green"},
		{"no credit if the last good state is green too", gated + scored, red, "test=ok ^test=ok bench=1", event.Discarded, "", "no better"},

		{"an outage", gated, nil, "test=fail test=fail ^test=fail ^test=fail", event.Rejected, "", "outside the step"},
		{"an outage that ends before the control", gated, nil, "test=fail test=fail ^test=ok test=ok", event.Kept, "", ""},
		{"the setup mends it", gated + withSetup, nil, "test=fail test=fail ^test=fail ^test=fail ^setup=ok ^test=ok test=ok", event.Kept, "", ""},
		{"the setup does not", gated + withSetup, nil, "test=fail test=fail ^test=fail ^test=fail ^setup=ok ^test=fail ^test=fail", event.Rejected, "", "outside the step"},
		{"the step mends it", gated, down, "test=ok ^test=fail ^test=fail", event.Kept, "", "works again"},
		{"the score is down", scored, nil, "bench=fail ^bench=fail ^bench=fail", event.Rejected, "", "the score fails on the last good state too"},
		{"it stays down", scored, scoreDown, "^bench=fail ^bench=fail bench=fail", event.Rejected, "", "outside the step"},
		{"a worse number does not mend it", scored, scoreDown, "^bench=fail ^bench=fail bench=1", event.Rejected, "", "still fails on the last good state"},
		{"nor does one that comes with a green gate", gated + scored, all(red, scoreDown), "test=ok ^test=fail ^test=fail ^bench=fail ^bench=fail bench=1", event.Rejected, "", "still fails"},
		{"a better number does", scored, scoreDown, "^bench=fail ^bench=fail bench=6", event.Kept, "", ""},
		{"the score is back", scored, scoreDown, "^bench=5 bench=1", event.Discarded, "", "no better"},
		{"a green gate does not erase the best in an outage", gated + scored, red, "test=ok ^test=fail ^test=fail bench=fail ^bench=fail ^bench=fail", event.Rejected, "", "outside the step"},

		{"the same figure", scored, figure("acc"), "bench=acc:6", event.Kept, "", ""},
		{"another figure", scored, figure("acc"), "bench=warnings:6 ^bench=acc:5", event.Discarded, "", `"acc", but the output now gives "warnings"`},
		{"a bare number for a named figure", scored, figure("acc"), "bench=6 ^bench=acc:5", event.Discarded, "", `"acc"`},
		{"a named figure for a bare number", scored, figure("score"), "bench=acc:6 ^bench=5", event.Discarded, "", `"acc"`},
		{"a bare number is the score", scored, figure("score"), "bench=6", event.Kept, "", ""},
		{"a best with no name", scored, nil, "bench=acc:6", event.Kept, "", ""},

		{"better", gated + scored, nil, "test=ok bench=6", event.Kept, "", ""},
		{"equal", scored, nil, "bench=5", event.Discarded, "", "no better than the best, 5"},
		{"under min_gain", scored + "min_gain = 0.5", nil, "bench=5.4", event.Discarded, "", "min_gain"},
		{"at min_gain", scored + "min_gain = 0.1", nil, "bench=5.1", event.Kept, "", ""},
		{"in another unit", scored, func(f *Facts) { f.Good.Score.Unit = "s" }, "bench=900ms", event.Discarded, "", "the score 0.9 is no better"},
		{"the first score", scored, func(f *Facts) { f.Good.Score = nil }, "bench=-9", event.Kept, "", ""},
		{"exploring", scored + "explore = 2", func(f *Facts) { f.Explored = 1 }, "bench=4", event.Pending, "", "no better"},
		{"explored", scored + "explore = 2", func(f *Facts) { f.Explored = 2 }, "bench=4", event.Discarded, "", "no better"},
		{"the score fails", scored, nil, "bench=fail ^bench=5", event.Discarded, "", "exit status 1"},
		{"the score hangs", scored, nil, "bench=hang ^bench=5", event.Discarded, "", "timed out after 30m"},
		{"the score is NaN", scored, nil, "bench=NaN ^bench=5", event.Discarded, "", "not a finite number"},

		{"protected", gated + protected, changed("a.go", "pkg/tests/new.py"), "", event.Rejected, "", "protected pkg/tests/new.py"},
		{"outside only", gated + "[limits]\nonly = ['src/']", changed("src/a", "b"), "", event.Rejected, "", "changed b, but only src/"},
		{"inside only", "[limits]\nonly = ['src/']", changed("src/a"), "", event.Kept, "", ""},
		{"at max_lines", "[limits]\nmax_lines = 9", func(f *Facts) { f.Lines = 9 }, "", event.Kept, "", ""},
		{"over max_lines", gated + "[limits]\nmax_lines = 9", func(f *Facts) { f.Lines = 10 }, "", event.Pending, "", "max_lines"},
		{"oversize", gated, func(f *Facts) { f.Paths, f.Oversize, f.Repairs = nil, []string{"big"}, 1 }, "", event.Rejected, "", "moved aside to big"},
		{"append_only", gated, func(f *Facts) { f.Shrunk = []string{"log.csv"} }, "", event.Rejected, "", "log.csv, which may only gain"},
		{"a gate tampers", gated + protected, nil, "test=tamper", event.Rejected, "", "the gate test changed the protected tests/a"},
		{"its second try tampers", gated + protected, nil, "test=fail test=tamper", event.Rejected, "", "protected"},
		{"the score tampers", scored + "explore = 3\n" + protected, nil, "bench=tamper", event.Rejected, "", "protected"},
	} {
		t.Run(s.name, s.run)
	}
}

func TestClaimsOfDone(t *testing.T) {
	edited := func(f *Facts) { f.Weakened = []weaken.Finding{{Path: "a_test.go", What: "TestA was removed"}} }
	for _, s := range []scenario{
		{"green", gated + finalGate, done, "test=ok final=ok", event.Kept, event.Accepted, ""},
		{"idle runs every gate again", gated, all(done, changed()), "^test=fail ^test=fail", event.Idle, event.Refused, "test is red"},
		{"red from the start", gated, all(done, red), "test=fail", event.Kept, event.Refused, "test is red"},
		{"the final gate is red", gated + finalGate, done, "test=ok final=fail final=fail", event.Kept, event.Refused, "final is red"},
		{"the final gate tampers", scored + finalGate, done, "bench=6 final=tamper", event.Rejected, event.Refused, "protected"},
		{"pending", gated, done, "test=fail test=fail ^test=ok test=fail", event.Pending, event.Refused, "the step was pending"},
		{"discarded", scored, done, "bench=4", event.Discarded, event.Refused, "the step was discarded"},
		{"with an ask", gated, all(done, func(f *Facts) { f.Signals.Asks = make([]event.Ask, 1) }), "test=ok", event.Kept, event.Refused, "asked"},
		{"no gate", "", done, "", event.Kept, event.Unproven, "claim it again"},
		{"no gate, twice", "", all(done, changed(), func(f *Facts) { f.LastClaim = event.Unproven }), "", event.Idle, event.Accepted, ""},
		{"no gate, after a refusal", "", all(done, func(f *Facts) { f.LastClaim = event.Refused }), "", event.Kept, event.Unproven, ""},
		{"tests were changed", gated, all(done, edited), "test=ok", event.Kept, event.Contested, "a_test.go"},
		{"an empty reason is none", gated, all(done, edited, func(f *Facts) { f.TestsQueried = true }), "test=ok", event.Kept, event.Contested, "TestA was removed"},
		{"tests were accounted for", gated, all(done, edited, func(f *Facts) { f.TestsQueried, f.Signals.Why = true, "it was wrong" }), "test=ok", event.Kept, event.Accepted, ""},
		{"the target is a claim", scored + "target = 6", nil, "bench=6", event.Kept, event.Accepted, ""},
		{"the target with a red gate", gated + scored + "target = 6", red, "test=fail bench=7", event.Kept, event.Refused, "red"},
		{"short of the target", scored + "target = 7", done, "bench=6", event.Kept, event.Refused, "target of 7"},
		{"a lower target", strings.Replace(scored, "higher", "lower", 1) + "target = -1", nil, "bench=-2", event.Kept, event.Accepted, ""},
	} {
		t.Run(s.name, s.run)
	}
}

func TestGateBindsFromItsFirstPass(t *testing.T) {
	var ran, good Ran
	cs := Checks{Config: parse(t, gated), Records: Records(t.TempDir()), Run: func(_ context.Context, c Check) (Ran, error) {
		if c.Control {
			return good, nil
		}
		return ran, nil
	}}
	f := Facts{Paths: []string{"a"}, Good: event.Good{Gates: []event.GateResult{{Name: "test"}}}}
	for i, want := range []event.Verdict{event.Kept, event.Kept, event.Pending} {
		good, ran = ran, Ran{Exit: 1 - i%2}
		r, err := cs.Step(t.Context(), f)
		if f.Good.Gates = r.Gates; err != nil || r.Verdict != want || r.Progress != (i == 1) {
			t.Errorf("step %d: got %+v, %v", i+1, r, err)
		}
	}
}

func TestInterruptedCheckIsNoVerdict(t *testing.T) {
	for _, config := range []string{gated, scored} {
		cs := Checks{Config: parse(t, config), Run: func(context.Context, Check) (Ran, error) { return Ran{}, context.Canceled }}
		if r, err := cs.Step(t.Context(), Facts{Paths: []string{"a"}}); !errors.Is(err, context.Canceled) || r.Verdict != "" {
			t.Errorf("got %+v, %v", r, err)
		}
	}
}

func TestPatternsStartAtTheTaskDirectory(t *testing.T) {
	cs := Checks{Prefix: "app", Config: parse(t, "[limits]\nprotect = ['/bench.sh', '*.lock']\nonly = ['*.go', '*.sh', '*.lock']")}
	for path, want := range map[string]string{"app/a.go": "", "app/x/bench.sh": "", "app/bench.sh": "protected", "lib/a.lock": "protected", "lib/a.go": "only"} {
		if got := cs.trespass([]string{path}); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestIsTest(t *testing.T) {
	const gates = "[[gate]]\nrun = 'CI=1 bash -e ci/run.sh main.c && ./check.sh data.txt | make'\n"
	isTest := Checks{Prefix: "app", Config: parse(t, gates)}.IsTest()
	for path, want := range map[string]bool{
		"a_test.go": true, "app/tests/x/y.txt": true, "app/ci/run.sh": true, "app/check.sh": true, "app/Makefile": true,
		"app/main.c": false, "app/data.txt": false, "check.sh": false, "contest.go": false,
	} {
		if isTest(path) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
	if (Checks{Config: parse(t, protected)}).IsTest()("a_test.go") {
		t.Error("the guess overrules the person's protect")
	}
}

func TestExcerptKeepsTheFirstTroubleAndTheEnd(t *testing.T) {
	filler := strings.Repeat("ok строка\n", 5000)
	got := Excerpt(filler + "\x1b[31m--- FAIL: TestX\x1b[0m\n" + filler + "1 failed")
	if !strings.HasPrefix(got, "--- FAIL: TestX") || !strings.HasSuffix(got, "1 failed") || len(got) > 3100 {
		t.Errorf("got %d bytes: %.80q", len(got), got)
	}
}

func TestBudgets(t *testing.T) {
	run := state.Run{Steps: 3, Billed: 20, Usage: event.Usage{Cost: 20, Tokens: event.Tokens{Input: 50, Output: 30, CacheWrite: 20, CacheRead: 1e6}}}
	for _, c := range []struct {
		budget string
		billed float64
		payer  event.Payer
		left   Left
		spent  string
	}{
		{budget: "steps = 4", payer: event.Subscription},
		{budget: "steps = 3", left: Left{Cost: 5}, spent: "3 steps"},
		{budget: "tokens = 101", payer: event.Subscription, left: Left{Tokens: 1}},
		{budget: "tokens = 100", payer: event.Subscription, spent: "100 tokens"},
		{budget: "cost = 30", payer: event.Subscription, left: Left{Cost: 10}},
		{budget: "cost = 20", spent: "$20.00"},
		{payer: event.APIKey, left: Left{Cost: 5}},
		{payer: event.APIKey, billed: 25, spent: "--max-cost"},
		{budget: "cost = 0", payer: event.APIKey, billed: 99},
	} {
		s := state.State{Run: run}
		s.Run.Budget, s.Run.Billed = event.BudgetOf(parse(t, "[budget]\n"+c.budget).Budget), cmp.Or(c.billed, run.Billed)
		if left, spent := Remaining(s, c.payer), Spent(s); left != c.left || (spent == "") != (c.spent == "") || !strings.Contains(spent, c.spent) {
			t.Errorf("%+v: got %+v, %q", c, left, spent)
		}
	}

	s := state.State{Run: state.Run{Open: true, Elapsed: 23 * time.Hour, Mark: time.Unix(0, 0)}}
	s.Run.Budget = event.BudgetOf(parse(t, "[budget]\ntime = '1d'").Budget)
	if early, late := OutOfTime(s, time.Unix(3599, 0)), OutOfTime(s, time.Unix(3600, 0)); early != "" || !strings.Contains(late, "1d") {
		t.Errorf("got %q and %q", early, late)
	}
}
