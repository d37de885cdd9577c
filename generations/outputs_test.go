package generations

import (
	"slices"
	"testing"

	"github.com/furrow/furrow/internal/files/snapshot"
)

func added(home, path string, content byte) suspect {
	return suspect{snapshot.Change{Path: path, New: &snapshot.File{Blob: [20]byte{content}}}, home}
}

func edited(path string, content byte) suspect {
	return suspect{Change: snapshot.Change{Path: path, Old: &snapshot.File{}, New: &snapshot.File{Blob: [20]byte{content}}}}
}

func TestWhatTheChecksDoNotWriteAgainIsThePersons(t *testing.T) {
	for name, c := range map[string]struct {
		first, second []suspect
		persons       []string
	}{
		"the same output":           {[]suspect{added(".", "out", 1)}, []suspect{added(".", "out", 1)}, nil},
		"an output with a date":     {[]suspect{added(".", "out", 1)}, []suspect{added(".", "out", 2)}, nil},
		"outputs with random names": {[]suspect{added("tmp", "tmp/a/x", 1)}, []suspect{added("tmp", "tmp/b/x", 1)}, nil},
		"a file beside an output":   {[]suspect{added(".", "out", 1), added(".", "mine", 1)}, []suspect{added(".", "out", 1)}, []string{"mine"}},
		"an edit in each run":       {[]suspect{edited("a", 1)}, []suspect{edited("b", 1)}, []string{"a", "b"}},
	} {
		if got := (habits{}).learn(c.first, c.second); !slices.Equal(got, c.persons) {
			t.Errorf("%s: the person's are %v", name, got)
		}
	}
}

func TestHabitsSpareASecondRun(t *testing.T) {
	h := habits{}
	h.learn([]suspect{edited("a.go", 1), edited("typed", 1)}, []suspect{edited("a.go", 1), edited("typed", 2)})
	if !h.explain(edited("b.go", 3), true) || h.explain(edited("b.go", 3), false) {
		t.Error("a formatter explains changes to the step's own files, and no others")
	}
	if h.explain(edited("typed", 3), false) {
		t.Error("a file that differed each time is taken for the checks' after one sign")
	}
	if h.learn([]suspect{edited("typed", 3)}, []suspect{edited("typed", 4)}); !h.explain(edited("typed", 5), false) {
		t.Error("a file with a date in it would have the checks run twice for ever")
	}
}

func TestUndoes(t *testing.T) {
	for _, c := range []struct {
		base, theirs, now string
		want              bool
	}{
		{"a\n", "a\nmine\n", "a\nagent\n", true},
		{"a\n", "a\nmine\n", "a\r\n  mine\r\nagent\r\n", false},
		{"a\n", "a\none\ntwo\n", "a\none\n2\n", false},
		{"a\nb\n", "a\n", "a\nb\nagent\n", true},
		{"a\nb\n", "a\n", "a\nagent\n", false},
		{"a\n", "a\n", "b\n", false},
	} {
		if got := undoes([]byte(c.base), []byte(c.theirs), []byte(c.now)); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
