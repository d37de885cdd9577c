package generations

import (
	"strings"
	"testing"
)

func TestAnAgentsWordsBecomeACommitMessage(t *testing.T) {
	long := "Moved the parser into a package of its own, so that the exporter can use it without a cycle"
	for words, want := range map[string]string{
		"feat: add export\n\nIt writes CSV.":                                  "feat: add export\n\nIt writes CSV.",
		"Perfect! All tests pass.\n\nI added more.":                           "I added more",
		"✅ All 12 tests now pass!\n\n## Summary\n\nAdd a flag":                "Add a flag",
		"Perfect! All tests pass.":                                            "",
		"I looked.\n\n**Commit message:**\n```text\nfix: x\n\nWhy.\n```\nBye": "fix: x\n\nWhy.",
		"Commit message: `fix: y`":                                            "fix: y",
		"It works. Here's my commit message for it:\n\n```\nfix: z\n```":      "fix: z",
		"All tests pass. Here is the commit message:\n\nfeat: add CSV":        "feat: add CSV",
		"Good errors for bad input":                                           "Good errors for bad input",
		"ok: go on":                                                           "go on",
		"Add x\n\nFurrow-Step: 9":                                             "Add x",
		"Add y. " + long:                                                      "Add y\n\n" + long,
	} {
		if got := Describe(words); got != want {
			t.Errorf("%q gives %q, want %q", words, got, want)
		}
	}
	if subject, body, _ := strings.Cut(Describe(long), "\n\n"); len([]rune(subject)) > subjectWidth || body != long {
		t.Errorf("a long line gives the subject %q and the body %q", subject, body)
	}
}

func TestTheStepJoinsTheTrailersOfAMessage(t *testing.T) {
	got := CommitMessage(7, "Add x\n\nSigned-off-by: A <a@localhost>", nil, nil)
	if got != "Add x\n\nSigned-off-by: A <a@localhost>\nFurrow-Step: 7\n" || trailerOf(got, stepTrailer) != 7 {
		t.Errorf("got %q", got)
	}
}
