package collapse

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const traceLine = `{"step": 7, "summary": "s", "files": [{"path": "a.md", "added": 3, "removed": 1}], "added_text": "я", "tree": "ab", "other": 1}`

func TestReadTrace(t *testing.T) {
	t.Parallel()
	want := []Step{{Number: 7, Summary: "s", Files: []File{{"a.md", 3, 1}}, AddedText: "я", Tree: "ab"}, {Number: 8, Summary: "next"}}
	const next = `{"summary": "next", "tree": null}`
	for name, text := range map[string]string{
		"plain":                  traceLine + "\n" + next + "\n",
		"no last break":          traceLine + "\n" + next,
		"windows":                "\uFEFF" + traceLine + "\r\n\r\n\uFEFF" + next + "\r\n",
		"an array":               "[" + traceLine + "," + next + "]",
		"an array on many lines": "\uFEFF\r\n [\r\n" + strings.ReplaceAll(traceLine, ", ", ",\r\n") + ",\r\n" + next + "\r\n]\r\n",
		"an array in UTF-16":     inUTF16(t, "["+traceLine+",\r\n"+next+"]"),
		"lines in UTF-16":        inUTF16(t, traceLine+"\r\n"+next),
		"blank lines":            "\n \t\n  " + traceLine + "\n\n" + next + " \n\n",
	} {
		if got, err := readAll(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestReadTraceNamesTheLineAtFault(t *testing.T) {
	t.Parallel()
	for bad, want := range map[string]string{
		"\xff\xfe{\x00}\x00":                  "not UTF-8",
		"\x00{\x00}":                          "not UTF-8",
		"{\"summary\": \"caf\xe9\"}":          "not UTF-8",
		"[" + traceLine + "]":                 "not a JSON object",
		"null":                                "not a JSON object",
		"{":                                   "one object a line",
		traceLine + traceLine:                 "one object a line",
		`{"type": "assistant"}`:               `no "summary"`,
		`{"step": "1", "summary": ""}`:        `"step" cannot hold a JSON string`,
		`{"files": ["a.md"]}`:                 `"files" cannot hold a JSON string`,
		strings.Repeat(" ", maxTraceStep+100): "longer than 16 MiB",
	} {
		steps, err := readAll(traceLine + "\n\n" + bad + "\n" + traceLine)
		if got := fmt.Sprint(err); len(steps) != 1 || !strings.HasPrefix(got, "line 3: ") || !strings.Contains(got, want) {
			t.Errorf("%.40q: %d steps, then %v", bad, len(steps), err)
		}
	}
}

func TestReadTraceNamesTheItemAtFault(t *testing.T) {
	t.Parallel()
	for rest, want := range map[string]string{
		"":                              "cut short",
		`, {"summary": "`:               "cut short",
		",]":                            "broken",
		traceLine + "]":                 "broken",
		"] []":                          "more after the array",
		", 3]":                          "not a JSON object",
		`, {"type": "user"}]`:           `no "summary"`,
		", {\"summary\": \"caf\xe9\"}]": "not UTF-8",
		`, "` + strings.Repeat("a", maxTraceStep+9999) + `"]`: "longer than 16 MiB",
	} {
		steps, err := readAll("[" + traceLine + rest)
		if got := fmt.Sprint(err); len(steps) != 1 || !strings.HasPrefix(got, "item 2: ") || !strings.Contains(got, want) {
			t.Errorf("%.40q: %d steps, then %v", rest, len(steps), err)
		}
	}
}

func inUTF16(t *testing.T, text string) string {
	t.Helper()
	text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	must(t, err)
	return text
}

func TestDetect(t *testing.T) {
	t.Parallel()
	empty := `{"summary": "wait", "files": [], "tree": "ab"}` + "\n"
	for text, want := range map[string]string{
		traceLine: `{"collapsed":false,"steps":1}`,
		traceLine + "\n" + strings.Repeat(empty, 6): `{"collapsed":true,"step":11,"kind":"idle",` +
			`"evidence":"The last 4 steps left the work unchanged.","steps":7,"steps_after":2}`,
	} {
		report, err := Detect(ReadTrace(strings.NewReader(text)))
		must(t, err)
		if got, _ := json.Marshal(report); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	for _, bad := range []string{"", " \n", "[]", strings.Repeat(empty, 9) + "{"} {
		if _, err := Detect(ReadTrace(strings.NewReader(bad))); err == nil {
			t.Errorf("no error for %q", bad)
		}
	}
}

func FuzzReadTrace(f *testing.F) {
	f.Add("[" + traceLine + "]")
	f.Add(traceLine + "\r\n" + traceLine)
	f.Add("\uFEFF" + `{"summary": "完成 ไทย 2026-01-02", "added_code": "a1 = 0.5\n# b", "failure": "/x:1", "ask": "?", "since_best": -1}`)
	f.Add(`{"files": [{"path": "", "added": -9223372036854775808}], "idle": true}`)
	f.Fuzz(func(t *testing.T, text string) {
		steps, err := readAll(text)
		if err != nil && !strings.HasPrefix(err.Error(), "line ") && !strings.HasPrefix(err.Error(), "item ") {
			t.Errorf("no line in %q", err)
		}
		report, err := Detect(history(steps))
		if err != nil || report.Steps != len(steps) || report.Collapsed != (report.Evidence != "") {
			t.Errorf("%+v, %v", report, err)
		}
	})
}
