package configs

import (
	"os"
	"path/filepath"
	"testing"
)

func TestGoalIsAPathOnlyIfItCanBeNothingElse(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "docs"), 0o755); err != nil || os.WriteFile(filepath.Join(dir, "docs/my plan.md"), nil, 0o644) != nil {
		t.Fatal(err)
	}
	for argument, want := range map[string]string{
		"docs/my plan.md": "file", "./docs/../docs/my plan.md": "file",
		"docs/plna.md": "error", "dcos/plan.md": "error", "PALN.md": "error", "docs/plan": "error",
		"update docs/a.md": "words", "docs": "words", "更新README.md": "words", "https://example.com/a.md": "words", "/review": "words", "client/server": "words",
	} {
		got := "words"
		if path, err := GoalPath(dir, argument); err != nil {
			got = "error"
		} else if path != "" {
			got = "file"
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", argument, got, want)
		}
	}
}
