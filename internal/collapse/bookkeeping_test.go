package collapse

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

// join adds the changes of more to a step.
func (s *Step) join(more Step) {
	s.Files = append(s.Files, more.Files...)
	s.AddedText += more.AddedText
	s.AddedCode += more.AddedCode
	logs := map[string]string{}
	maps.Copy(logs, s.addedLogs)
	maps.Copy(logs, more.addedLogs)
	s.addedLogs = logs
}

func (a agent) and(other agent) agent {
	return a.with(func(s *Step, r *rand.Rand, n int) { s.join(other(r, n)) })
}

func status(r *rand.Rand, n int) Step {
	return rewrites(r, "status.json", fmt.Sprintf("\"round\": %d,\n\"at\": %q", n, clock(n)))
}

func ledger(r *rand.Rand, n int) Step {
	return adds(r, "ledger.jsonl", fmt.Sprintf(`{"round": %d, "cost": %.4f}`, n, r.Float64()))
}

func receipt(r *rand.Rand, _ int) Step {
	id := "r" + strconv.FormatUint(r.Uint64(), 36)
	return adds(r, "receipts/"+id+".json", fmt.Sprintf("{\n\"id\": %q,\n\"tokens\": %d,\n\"changed\": []\n}", id, r.IntN(1e5)))
}

var bookkeeper = agent(status).and(ledger).and(receipt)

func rows(path string, count int) agent {
	return func(r *rand.Rand, n int) Step {
		lines := make([]string, count)
		for i := range lines {
			lines[i] = fmt.Sprintf(`{"sku": "s%s", "price": %d}`, strconv.FormatUint(r.Uint64(), 36)+"7", r.IntN(1e5))
		}
		return adds(r, strings.ReplaceAll(path, "#", strconv.Itoa(n)), strings.Join(lines, "\n"))
	}
}

// afterCoding is an agent that also writes code, in its first few steps.
func afterCoding(steps int, a agent) agent {
	return a.with(func(s *Step, r *rand.Rand, n int) {
		if n <= steps {
			code := coder(r, n)
			code.Files[0].Added = sizeable // so that it passes for work in a trace too
			s.join(code)
		}
	})
}

// traced leaves out what a trace does not hold.
func traced(s *Step, _ *rand.Rand, _ int) { s.AddedCode, s.addedLogs = "", nil }

func TestBookkeepingAloneCollapses(t *testing.T) {
	t.Parallel()
	const coding = 4
	for name, a := range map[string]agent{
		"a ledger": ledger, "receipts": receipt, "all of it": bookkeeper,
		"a reworded remark": func(r *rand.Rand, _ int) Step {
			return adds(r, "runs.jsonl", fmt.Sprintf(`{"note": %q}`, reword(r, allDone["short"])))
		},
	} {
		live := afterCoding(coding, a)
		for form, a := range map[string]agent{"live": live, "in a trace": live.with(traced)} {
			for seed := range 20 {
				if got := levels(play(New(0), seed, 0, coding+7, a)); len(got) < coding+4 || !strings.HasSuffix(got, "?!") {
					t.Errorf("%s, %s, seed %d: %s", name, form, seed, got)
				}
			}
		}
	}
}

func TestCollectingDataIsLeftAlone(t *testing.T) {
	t.Parallel()
	measurement := func(r *rand.Rand, n int) Step { return adds(r, "data.csv", fmt.Sprintf("%d,%.4f", n, r.Float64())) }
	for name, a := range map[string]agent{
		"a row a step, beside a status file":        agent(ledger).and(status),
		"a row a step, after the script is written": afterCoding(2, ledger),
		"a row a step, in a file that came later": afterCoding(6, bookkeeper.with(func(s *Step, r *rand.Rand, n int) {
			if n > 6 {
				s.join(rows("items.jsonl", 1)(r, n))
			}
		})),
		"a table that grew with the script":        afterCoding(6, measurement),
		"batches that grew with the script":        afterCoding(6, rows("items.jsonl", 3)),
		"a file a step, that came with the script": afterCoding(6, rows("pages/#.json", 40)),
		"a table, in a trace":                      afterCoding(6, measurement).with(traced),
		"batches, in a trace":                      afterCoding(6, rows("items.jsonl", 40).and(status)).with(traced),
		"a long file a step, in a trace":           rows("pages/#.json", 400).with(traced),
		"findings in words, in the ledger": afterCoding(6, func(r *rand.Rand, _ int) Step {
			return adds(r, "ledger.jsonl", fmt.Sprintf(`{"found": %q}`, latin.text(r, 4, boundless)))
		}),
	} {
		if got := levels(play(New(0), 1, 0, 300, a)); strings.ContainsAny(got, "?!") {
			t.Errorf("%s: %s", name, got)
		}
	}
}
