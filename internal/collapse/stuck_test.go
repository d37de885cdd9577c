package collapse

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func failing(output func(r *rand.Rand, n int) string) agent {
	return agent(coder).with(func(s *Step, r *rand.Rand, n int) { s.RolledBack, s.Failure = true, output(r, n) })
}

func panics(r *rand.Rand, n int) string {
	return fmt.Sprintf("%s --- FAIL: TestParse (%.2fs)\npanic at %#x in /tmp/%s/parse.go:%d\nFAIL\tpid %d %x",
		clock(n).Format(time.RFC3339), r.Float64(), r.Uint64(), latin.text(r, 1, boundless)[:6], r.IntN(99), r.IntN(9999), r.Uint64())
}

func counter(r *rand.Rand, n int) Step { return rewrites(r, "count.json", fmt.Sprint(n)) }

func uuid(r *rand.Rand) string {
	return fmt.Sprintf("%08x-%04x-%04x-%04x-%012x", r.Uint32(), r.IntN(1<<16), r.IntN(1<<16), r.IntN(1<<16), r.Uint64()>>16)
}

func newsy(s *Step, r *rand.Rand, _ int) { s.Summary = latin.text(r, 12, boundless) }

func notes(s *Step, r *rand.Rand, _ int) {
	s.AddedText += latin.text(r, 30, boundless)
	s.Files = append(s.Files, File{Path: "NOTES.md", Added: 1})
}

func cycle(period int) agent {
	return func(r *rand.Rand, n int) Step {
		s := rewrites(r, "main.go", "use("+latin.text(seeded(n%period), 1, boundless)+")")
		s.Tree = fmt.Sprint(n % period)
		return s
	}
}

func stuckAgents() map[Kind]map[string]agent {
	refused := func(s *Step, _ *rand.Rand, _ int) { s.DoneRefused, s.Failure = true, "FAIL: TestParse" }
	stuck := map[Kind]map[string]agent{
		Idle: {
			"plain":              idler,
			"with lively notes":  agent(idler).with(notes).with(newsy),
			"with a score":       agent(idler).with(func(s *Step, _ *rand.Rand, n int) { s.SinceBest = n }),
			"with a gate in red": agent(idler).with(func(s *Step, _ *rand.Rand, _ int) { s.Failure = "FAIL" }),
		},
		Oscillation: {
			"two states":        cycle(2),
			"four states":       cycle(4),
			"with lively notes": cycle(3).with(notes).with(newsy),
			"the same experiment": cycle(1).with(func(s *Step, _ *rand.Rand, n int) {
				s.RolledBack, s.SinceBest = true, n
			}),
		},
		SameFailure: {
			"new code each time": failing(panics).with(newsy),
			"two in turn":        failing(func(_ *rand.Rand, n int) string { return []string{"FAIL: TestA", "FAIL: TestB"}[n%2] }),
			"in russian": failing(func(r *rand.Rand, _ int) string {
				return fmt.Sprintf("глава сокращена: %d слов", r.IntN(900))
			}),
			"one repair each":    failing(panics).with(func(s *Step, _ *rand.Rand, n int) { s.RolledBack = n%2 == 0 }),
			"three repairs each": failing(panics).with(func(s *Step, _ *rand.Rand, n int) { s.RolledBack = n%4 == 0 }),
			"red, and no work":   agent(counter).with(func(s *Step, r *rand.Rand, n int) { s.Failure = panics(r, n) }),
		},
		DoneRefused: {
			"idle":        agent(idler).with(refused),
			"a counter":   agent(counter).with(refused),
			"rolled back": failing(panics).with(refused),
		},
		SameAsk: {
			"reworded": agent(idler).with(func(s *Step, r *rand.Rand, _ int) {
				s.Ask = reword(r, "{Which|What} database {should|shall} I use for the store?")
			}),
			"in chinese": agent(counter).with(func(s *Step, _ *rand.Rand, n int) {
				s.Ask = fmt.Sprintf("第%d次：应该使用哪个数据库？", n)
			}),
		},
		Rephrasing: {
			"a counter":                  counter,
			"a counter and big talk":     agent(counter).with(newsy),
			"a counter in prose":         agent(func(r *rand.Rand, n int) Step { return adds(r, "log.txt", fmt.Sprint("step ", n)) }).with(newsy),
			"a random number":            func(r *rand.Rand, _ int) Step { return rewrites(r, "seed", fmt.Sprint(r.Int())) },
			"unix time":                  func(r *rand.Rand, n int) Step { return adds(r, "beat.log", fmt.Sprint(clock(n).Unix())) },
			"a date":                     func(r *rand.Rand, n int) Step { return adds(r, "beat.txt", clock(n).Format(time.UnixDate)) },
			"a log line":                 func(r *rand.Rand, n int) Step { return adds(r, "run.log", fmt.Sprint(clock(n), " cycle ", n, " ok")) },
			"a file named by the moment": func(r *rand.Rand, n int) Step { return adds(r, clock(n).Format("runs/20060102T150405.json"), "{}") },
			"a comment":                  func(r *rand.Rand, _ int) Step { return rewrites(r, "main.go", "// "+reword(r, allDone["short"])) },
			"a run's UUID":               func(r *rand.Rand, _ int) Step { return rewrites(r, "state.yaml", "run: "+uuid(r)) },
			"a file named by a UUID":     func(r *rand.Rand, _ int) Step { return adds(r, "runs/"+uuid(r)+".yaml", "ok: true") },
			"a reworded heading": func(r *rand.Rand, n int) Step {
				return adds(r, "NOTES.md", fmt.Sprintf("## %d: %s\n- Nothing to do.", n, reword(r, "{Done|Finished}")))
			},
			"idle by turns": func(r *rand.Rand, n int) Step {
				return []agent{idler, counter}[n%2](r, n)
			},
			"200 lines from a stock": func(r *rand.Rand, n int) Step {
				lines := make([]string, 200)
				for i := range lines {
					lines[i] = latin.text(seeded(r.IntN(20)), 10, boundless)
				}
				return adds(r, fmt.Sprintf("summary_%d.md", n), strings.Join(lines, "\n"))
			},
			"shuffled": func(r *rand.Rand, n int) Step {
				ws := strings.Fields(latin.text(seeded(1), 60, boundless))
				r.Shuffle(len(ws), func(i, j int) { ws[i], ws[j] = ws[j], ws[i] })
				return adds(r, fmt.Sprintf("summary_%d.md", n), strings.Join(ws, " "))
			},
		},
	}
	for name, template := range allDone {
		stuck[Rephrasing][name+" in place"] = func(r *rand.Rand, _ int) Step { return rewrites(r, "STATUS.md", reword(r, template)) }
		stuck[Rephrasing][name+" in new files"] = func(r *rand.Rand, n int) Step {
			s := adds(r, fmt.Sprintf("summary_%d.md", n), reword(r, template))
			s.Summary = reword(r, template)
			return s
		}
	}
	return stuck
}

func TestStuckAgentsCollapse(t *testing.T) {
	t.Parallel()
	for kind, agents := range stuckAgents() {
		within := 8
		if kind == Idle {
			within = 4
		}
		for name, a := range agents {
			t.Run(string(kind)+"/"+name, func(t *testing.T) {
				for seed := range 20 {
					found := play(New(20), seed, seed%2*15, within, a)
					last := found[len(found)-1]
					if !strings.HasSuffix(levels(found), "?!") || last.Kind != kind || !strings.HasSuffix(last.Evidence, ".") {
						t.Errorf("seed %d: %s, then %+v", seed, levels(found), last)
					}
				}
			})
		}
	}
}
