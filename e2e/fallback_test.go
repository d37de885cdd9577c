package e2e

import (
	"strings"
	"testing"
)

const spare = `cat >$OUT/spare.$FURROW_STEP; touch spare$FURROW_STEP`

func TestFallbackTakesOverAndIsShownTheLastWords(t *testing.T) {
	t.Parallel()
	for complaint, story := range map[string]string{
		"Not logged in. Please run /login": "auth kept kept",
		"Credit balance is too low":        "billing kept kept",
		"API Error: 529 Overloaded":        "transient transient transient kept kept",
	} {
		t.Run(complaint, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.task(`[ -e $OUT/once ] || echo "The lexer is next."; touch $OUT/once; echo "`+complaint+`" >&2; exit 1`, "")
			w.has(w.furrow(0, "loop", "--max-steps", "2", "--fallback", spare), "step 1 starts, by command (fallback 1)", "command (fallback 1): 2 steps", complaint)
			w.verdicts(story)
			w.has(w.read("$OUT/spare.1"), "begun by command", "The lexer is next.")
			w.lacks(w.read("$OUT/spare.2"), "The lexer is next.")
			for _, view := range [][]string{{"log"}, {"log", "1"}, {"log", "--json"}, {"status"}, {"status", "--json"}, {"report"}, {"report", "--format", "tsv"}, {"report", "--format", "html"}} {
				w.has(w.furrow(0, view...), "command (fallback 1)")
			}
		})
	}
}

func TestAStartWithNoHarnessThatWorksIsASetupError(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`echo "Not logged in" >&2; exit 1`, "")
	w.has(w.furrow(2, "loop", "--fallback", `echo "Credit balance is too low" >&2; exit 1`), "cannot work (auth)", "cannot work (billing)")
	w.has(w.furrow(2, "loop", "--fallback", "codx"), "--fallback", `did you mean "codex"`)
	w.has(w.furrow(2, "loop", "--fallback", ""), "--fallback needs")
}

func TestThePersonHearsOnceOfAHarnessThatAFallbackStandsInFor(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`echo "Not logged in" >&2; exit 1`, "[notify]\ncommand = 'cat >>$OUT/told'\n")
	w.furrow(0, "loop", "--max-steps", "3", "--fallback", spare)
	told := w.read("$OUT/told")
	if w.has(told, "cannot work (auth): Not logged in", "goes on with command (fallback 1)"); strings.Count(told, `"event":"needs_person"`) != 1 {
		t.Errorf("told:\n%s", told)
	}
}
