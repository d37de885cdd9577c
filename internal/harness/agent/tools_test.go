package agent

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/furrow/furrow/internal/base/proc"
)

func newToolbox(t *testing.T, files map[string]string) toolbox {
	b := toolbox{dir: t.TempDir(), env: proc.Env{"PATH=" + os.Getenv("PATH")}, limit: 400}
	write(t, b.dir, files)
	return b
}

// expect makes a call and checks that its output is bounded and holds each wanted part.
func (b toolbox) expect(t *testing.T, name, args string, want ...string) string {
	t.Helper()
	output, failed := b.use(t.Context(), functionCall{Name: name, Arguments: args})
	wantAll(t, output, want...)
	if len(output) > b.limit+200 || failed != strings.Contains(output, "Error: ") {
		t.Errorf("%s %s: failed=%v with %d bytes:\n%.600s", name, args, failed, len(output), output)
	}
	return output
}

func TestRead(t *testing.T) {
	b := newToolbox(t, map[string]string{
		"abc": "a\nb\nc", "empty": "", "binary": "a\x00b", "latin1": "caf\xe9", "sub/x": "",
		"long": strings.Repeat("123456789\n", 1000), "wide": strings.Repeat("é", 1000) + "\nnext\n",
	})
	if err := syscall.Mkfifo(filepath.Join(b.dir, "pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	for args, want := range map[string]string{
		`{"path":"abc"}`:                      "a\nb\nc",
		`{"path":"abc","offset":2,"limit":1}`: "b\n[lines 2 to 2 of 3; go on with offset 3]",
		`{"path":"abc","offset":4}`:           "only 3 lines",
		`{"path":"long"}`:                     "[lines 1 to 40 of 1000; go on with offset 41]",
		`{"path":"wide"}`:                     "line 1 has 2001 bytes",
		`{"path":"empty"}`:                    "(empty)",
		`{"path":"latin1"}`:                   "caf\ufffd",
		`{"path":"binary"}`:                   "not text",
		`{"path":"pipe"}`:                     "not an ordinary file",
		`{"path":"gone"}`:                     "no such file",
		`{"path":"."}`:                        "sub/\n",
	} {
		b.expect(t, "read", args, want)
	}
	b.expect(t, "search", `{"pattern":"^c$"}`, "abc:3: c") // and the pipe does not hold it up
}

func TestSearch(t *testing.T) {
	b := newToolbox(t, map[string]string{
		"a.go": "x\r\nneedle\r\n", "sub/b.go": "Needle", "sub/c.txt": "needle", ".git/d": "needle", "node_modules/e": "needle",
		"binary": "needle\x00", "hay": strings.Repeat("straw\n", 1000),
	})
	for args, want := range map[string]string{
		`{"pattern":"needle$"}`:                      "a.go:2: needle\nsub/c.txt:1: needle\n",
		`{"pattern":"(?i)needle","glob":"*.go"}`:     "a.go:2: needle\nsub/b.go:1: Needle\n",
		`{"pattern":"needle","path":"sub/c.txt"}`:    "sub/c.txt:1: needle\n",
		`{"pattern":"needle","path":"node_modules"}`: "node_modules/e:1: needle\n",
		`{"pattern":"","glob":"sub/*"}`:              "sub/b.go\nsub/c.txt\n",
		`{"pattern":"thread"}`:                       "(nothing found)",
	} {
		if got := b.expect(t, "search", args); got != want {
			t.Errorf("%s gave %q, want %q", args, got, want)
		}
	}
	b.expect(t, "search", `{"pattern":"straw"}`, "narrow the search")
	b.expect(t, "search", `{"pattern":"("}`, "missing closing )")
	b.expect(t, "search", `{"pattern":"x","glob":"["}`, "not a valid glob")
	b.expect(t, "search", `{"pattern":"x","path":"gone"}`, "no such file")
}

func TestEdit(t *testing.T) {
	for _, c := range []struct{ before, args, after, says string }{
		{"a b a", `"old":"b","new":""`, "a  a", "1 replacement"},
		{"a b a", `"old":"a","new":"c","all":true`, "c b c", "2 replacements"},
		{"a b a", `"old":"a","new":"c"`, "a b a", "occurs 2 times"},
		{"a b a", `"old":"z","new":"c"`, "a b a", "does not occur"},
		{"a b a", `"old":"b","new":"b"`, "a b a", "the same"},
		{"a b a", `"new":"c"`, "a b a", "the file exists"},
		{"a b a", `"old":"b","new":null`, "a b a", "new is missing"},
		{"a b a", `"new":"c","all":true`, "c", "Wrote"},
		{"a\r\nb\r\n", `"old":"a\nb","new":"c\nd"`, "c\r\nd\r\n", "1 replacement"},
		{"caf\xe9 b", `"old":"b","new":"c"`, "caf\xe9 c", "1 replacement"},
	} {
		b := newToolbox(t, map[string]string{"f": c.before})
		b.expect(t, "edit", `{"path":"f",`+c.args+`}`, c.says)
		if got := contentOf(b.dir, "f"); got != c.after {
			t.Errorf("%s made %q into %q, want %q", c.args, c.before, got, c.after)
		}
	}
}

func TestEditCreatesDirectoriesAndKeepsLinksAndModes(t *testing.T) {
	b := newToolbox(t, nil)
	b.expect(t, "edit", `{"path":"gone","old":"a","new":"b"}`, "no such file")
	b.expect(t, "edit", `{"path":"bin/run","new":"echo one"}`, "Wrote bin/run")
	b.expect(t, "bash", `{"command":"chmod +x bin/run && ln -s bin/run link"}`, "(no output)")
	b.expect(t, "edit", `{"path":"link","old":"one","new":"two"}`)
	b.expect(t, "bash", `{"command":"test -L link && bin/run"}`, "two")
}

func TestBash(t *testing.T) {
	t.Parallel()
	b := newToolbox(t, nil)
	b.expect(t, "bash", `{"command":"echo out; echo err >&2; exit 3"}`, "out\nerr\n", "exit status 3")
	b.expect(t, "bash", `{"command":"seq 100000"}`, "1\n2\n", "bytes left out", "100000\n")
	b.expect(t, "bash", `{"command":"cat; printf '\\033[31mred\\033[0m.'"}`, "red.")
	b.expect(t, "bash", `{"command":"a\u0000b"}`, "Error: ")
	b.expect(t, "bash", `{"command":"sleep 600","timeout":1}`, "ended after 1 s")

	pid, err := strconv.Atoi(strings.TrimSpace(b.expect(t, "bash", `{"command":"sleep 600 & echo $!"}`)))
	if err != nil || syscall.Kill(pid, 0) == nil {
		t.Errorf("process %d outlived its command (%v)", pid, err)
	}
}
