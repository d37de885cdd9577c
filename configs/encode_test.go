package configs

import (
	"fmt"
	"path/filepath"
	"testing"
)

func TestEncodedSettingsReadBackTheSame(t *testing.T) {
	sources := []string{"", `[harness]
command = "sh agent.sh"
fallback = [{ name = "codex", args = ["a"] }]
[[gate]]
run = "make"
when = "done"
timeout = "36h"
[score]
run = "bench"
better = "lower"
target = 0.0
[limits]
max_file_size = "1500KiB"
[loop]
notes = []
[budget]
cost = 0
[[capability]]
name = "search"
secret = "SEARCH_KEY"`}
	templates, _ := filepath.Glob("templates/*/" + FileName)
	for _, path := range templates {
		source, _ := readOptional(path)
		sources = append(sources, source)
	}
	for _, source := range sources {
		want, err := Parse(source, t.TempDir(), nil)
		if err != nil {
			t.Fatal(err)
		}
		encoded, err := Encode(want)
		if err != nil {
			t.Fatal(err)
		}
		got, err := Parse(encoded, t.TempDir(), nil)
		if again, _ := Encode(got); err != nil || again != encoded || got.Limits.MaxFileSize != want.Limits.MaxFileSize || fmt.Sprint(got.Gates, got.Loop) != fmt.Sprint(want.Gates, want.Loop) {
			t.Errorf("%v: got\n%s\nwant\n%s", err, again, encoded)
		}
	}
}
