package configs

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

func mustParse(t *testing.T, source string) Config {
	t.Helper()
	c, err := Parse(source, "/nowhere", nil)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return c
}

// taskWith makes a directory from names and contents.
func taskWith(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for file := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, file[0])
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		if err := os.WriteFile(path, []byte(file[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

var mistakes = []struct{ source, line, says string }{
	{"[harnes]", "1", `did you mean "harness"`},
	{"# a\n\n[harness]\ntimout = '1m'", "4", `did you mean "timeout"`},
	{"[budget]\nmax_steps = 3", "2", `did you mean "steps"`},
	{"[[gates]]\nrun = 'x'", "1", `did you mean "gate"`},
	{"model = 'x'", "1", "belongs under [harness]"},
	{"[[gate]]\ncommand = 'x'", "2", "the keys here are: name, run"},
	{"[loop]\nxyzzyplugh = 1", "2", "one of: setup, plan, repairs"},
	{"[loop]\nsetup = '''\n\n'''\nnote = []", "5", `did you mean "notes"`},
	{"[harness]\nfallback = [\n{ name = 'pi' },\n{ name = 'codx' }]", "4", `did you mean "codex"`},
	{"[[harness.fallback]]\nname = 'pi'\n[[harness.fallback]]\nbin = 'x'", "3", "a fallback needs"},
	{"sandbox.mode = 'Strict'", "1", `did you mean "strict"`},
	{"[score]\nrun = 'x'\nbetter = 'high'", "3", `did you mean "higher"`},
	{"[gate]\nrun = 'x'", "1", "[[gate]], with double"},
	{"[[score]]", "1", "[score], with single"},
	{"[loop.setup]", "1", "a key, not a table"},
	{"gate = ['make']", "1", "must be a table"},
	{"[harness]\ntimeout = 30", "2", "not a duration"},
	{"[harness]\ntimeout = '-1h'", "2", "not a duration"},
	{"[budget]\ntime = '2 days'", "2", `"2d"`},
	{"[budget]\ntime = '1e9d'", "2", "not a duration"},
	{"[budget]\nsteps = '3'", "2", "whole number"},
	{"[budget]\nsteps = -1", "2", "negative"},
	{"[budget]\nsteps = 99999999999999999999", "2", ""},
	{"[budget]\ncost = nan", "2", "must be a number"},
	{"[limits]\nmax_file_size = '1,5GB'", "2", "not a size"},
	{"[limits]\nprotect = 'tests'", "2", "must be a list"},
	{"[limits]\nprotect = ['*.{c,h}']", "2", "one pattern for each"},
	{"[limits]\nonly = ['..\\src']", "2", "forward slashes"},
	{"[loop]\ncommit = 'no'", "2", "true or false"},
	{"[loop]\nnotes = ['../x']", "2", "inside the task"},
	{"[sandbox]\nhide = ['*.csv']", "2", "not a pattern"},
	{"[sandbox]\nsecrets = ['sk-123']", "2", "never their values"},
	{"[harness]\nname = 'pi'\ncommand = 'x'", "3", "not both"},
	{"[harness]\nsmart_zone = 40", "2", "like 0.4"},
	{"[[gate]]\nrun = 'x'\n[[gate]]\nname = 'y'", "3", "needs a command"},
	{"[[gate]]\nrun = 'x'\n[[gate]]\nrun = 'x'", "3", "two gates"},
	{"\n[score]\nrun = 'x'", "2", "needs better"},
	{"[score]\nrun = 'x'\nbetter = 'lower'\npattern = '(a)(b)'", "4", "one group"},
	{"[score]\nrepeats = 0", "2", "at least 1"},
	{"[quota]\nreserve = 20", "2", "below 1"},
	{"[ask]\nguard = ['./deploy']", "2", "without a path"},
	{"[notify]\nurls = ['example.org']", "2", "https://"},
	{"[[capability]]\nname = 'a'\nsecret = 'A'\nmcp = 'b'", "1", "exactly one"},
	{"[harness]\nname = claude", "2", "quotes"},
	{"[harness]\nname = “claude”", "2", "straight quotes"},
	{"[harness]\nname\u00a0= 'claude'", "2", "no-break"},
	{"[harness]\nname =\u00a0'claude'", "2", "(unexpected character at start of value); it holds a no-break"},
	{"[harness]\nbin = \"C:\\agents\"", "2", "single quotes"},
	{"```toml\n[loop]\n```", "1", "Markdown fence"},
	{"[loop]\nrepairs = 1\nrepairs = 2", "3", "remove one"},
	{"[loop]\n[budget]\n[loop]", "3", "merge"},
}

func TestErrorNamesTheLineAndTheCure(t *testing.T) {
	for _, m := range mistakes {
		_, err := Parse(m.source, "/nowhere", nil)
		if err == nil || !regexp.MustCompile(`^furrow.toml line `+m.line+`\b.*`+regexp.QuoteMeta(m.says)).MatchString(err.Error()) {
			t.Errorf("%q: got %v, want line %s and %q", m.source, err, m.line, m.says)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, m := range mistakes {
		f.Add(m.source)
	}
	for _, source := range examples(f, "toml") {
		f.Add(source)
	}
	blame := regexp.MustCompile(`^furrow.toml line [1-9]`)
	f.Fuzz(func(t *testing.T, source string) {
		if _, err := Parse(source, "/nowhere", nil); err != nil && !blame.MatchString(err.Error()) {
			t.Fatalf("the error names no line: %v", err)
		}
	})
}

func TestUnits(t *testing.T) {
	for written, want := range map[string]time.Duration{
		"0": 0, "'90s'": 90 * time.Second, "'2d'": 48 * time.Hour, "'1.5d'": 36 * time.Hour, "'1d 2h30m'": 26*time.Hour + 30*time.Minute,
	} {
		if got := mustParse(t, "[[gate]]\nrun = 'x'\ntimeout = "+written).Gates[0].Timeout; got.Std() != want {
			t.Errorf("%s: got %v", written, got)
		}
	}
	for written, want := range map[string]Size{"0": 0, "4096": 4096, "'500 kb'": 500e3, "'2GiB'": 2 << 30} {
		if got := mustParse(t, "limits.max_file_size = "+written).Limits.MaxFileSize; got != want {
			t.Errorf("%s: got %d", written, got)
		}
	}
}

func TestFilesAreReadAsEditorsSaveThem(t *testing.T) {
	crlf := func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") }
	wide := func(order binary.ByteOrder) func(string) string {
		return func(s string) string {
			data, _ := binary.Append(nil, order, utf16.Encode([]rune(crlf(s))))
			return string(data)
		}
	}
	const config, goal = "[loop]\nsetup = '''\nа\n🌾'''\n", "Цель\n🌾"
	for name, save := range map[string]func(string) string{"BOM and CRLF": crlf, "UTF-16LE": wide(binary.LittleEndian), "UTF-16BE": wide(binary.BigEndian)} {
		dir := taskWith(t, FileName, save(config), "PROMPT.md", "not this one", "MAIN_GOAL.md", save(goal+"\n"))
		c, err := Load(dir)
		if err != nil || c.Loop.Setup != "а\n🌾" {
			t.Errorf("%s: got %q, %v", name, c.Loop.Setup, err)
		}
		if got, err := ReadGoal(c.GoalFile(dir)); err != nil || got != goal {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestUnusableFiles(t *testing.T) {
	for _, c := range []struct{ config, goal, says string }{
		{strings.Repeat("#", maxConfigSize), strings.Repeat("a", MaxGoalSize), ""},
		{strings.Repeat("#", maxConfigSize+1), "a", "limit is 256 KiB"},
		{"\n# caf\xe9", "a", "line 2 is not UTF-8"},
		{"", strings.Repeat("a", MaxGoalSize+1), "move the material"},
		{"", "\ufeff \r\n", "is empty"},
		{"", "a\x00", "NUL"},
	} {
		dir := taskWith(t, FileName, c.config, "GOAL.md", c.goal)
		config, err := Load(dir)
		if err == nil {
			_, err = ReadGoal(config.GoalFile(dir))
		}
		if (err == nil) != (c.says == "") || err != nil && !strings.Contains(err.Error(), c.says) {
			t.Errorf("got %v, want %q", err, c.says)
		}
	}
	if c, err := Load(t.TempDir()); err != nil || !reflect.DeepEqual(c, defaults()) {
		t.Errorf("no file: got %+v, %v", c, err)
	}
}

func TestFlagsWinOverTheFile(t *testing.T) {
	file := mustParse(t, `harness = { name = "claude", model = "big", args = ["-x"] }
gate = [{ name = "make", run = "make test" }, { run = "lint", when = "done" }]
budget = { steps = 9, cost = 5, time = "1h" }`)
	earlier := Flags{Model: "small", Gates: []string{"old"}, MaxSteps: new(3), MaxCost: new(0.0)}
	flags := Flags{Gates: []string{"pytest -k a,b", "lint", "make"}, MaxSteps: new(0)}.Over(earlier)
	c, err := file.With(flags)
	if err != nil || c.Harness.Model != "small" || c.Budget.Steps != 0 || *c.Budget.Cost != 0 || c.Budget.Time.Std() != time.Hour {
		t.Errorf("got %+v, %v", c, err)
	}
	if len(c.Gates) != 4 || c.Gates[1].AtDone() || !file.Gates[1].AtDone() || c.Gates[2].Run != "pytest -k a,b" || c.Gates[3].Name == "make" {
		t.Errorf("got the gates %+v", c.Gates)
	}
	if got := strings.Join(flags.Args(), "|"); got != "--model|small|--gate|pytest -k a,b|--gate|lint|--gate|make|--max-steps|0|--max-cost|0" {
		t.Errorf("got %s", got)
	}

	for flag, want := range map[string]Agent{"claude": file.Harness.Agent, "codex": {Name: "codex"}, "./mine -v": {Command: "./mine -v"}} {
		if c, err := file.With(Flags{Harness: flag}); err != nil || !reflect.DeepEqual(c.Harness.Agent, want) {
			t.Errorf("--harness %s: got %+v, %v", flag, c.Harness.Agent, err)
		}
	}
	for says, flags := range map[string]Flags{
		`did you mean "claude"`: {Harness: "cluade"}, "--max-steps": {MaxSteps: new(-1)}, "--max-cost": {MaxCost: new(-1.0)}, "--gate": {Gates: []string{" "}},
	} {
		if _, err := file.With(flags); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func templateConfig(t *testing.T, name, dir string) Config {
	t.Helper()
	files, err := Template(name, dir)
	i := slices.IndexFunc(files, func(f TemplateFile) bool { return f.Path == FileName })
	if err != nil || i < 0 || !slices.ContainsFunc(files, func(f TemplateFile) bool { return f.Path == "GOAL.md" }) {
		t.Fatalf("%s: got %d files, %v", name, len(files), err)
	}
	return mustParse(t, files[i].Content)
}

func TestTemplatesParse(t *testing.T) {
	for _, name := range TemplateNames() {
		templateConfig(t, name, t.TempDir())
	}
	if _, err := Template("optimise", t.TempDir()); err == nil || !strings.Contains(err.Error(), `did you mean "optimize"`) {
		t.Errorf("got %v", err)
	}
}

func TestCodeTemplateFindsTheProjectsCommands(t *testing.T) {
	for want, files := range map[string][]string{
		"":                                   {"package.json", `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`},
		"go test ./...; go vet ./...":        {"go.mod", "module a", "Makefile", "pretest:\n"},
		"make test; go vet ./...":            {"go.mod", "module a", "Makefile", "test: build\n"},
		"cargo test; cargo clippy":           {"Cargo.toml", ""},
		"pnpm test; pnpm run lint":           {"package.json", `{"scripts": {"test": "jest", "lint": "eslint"}}`, "pnpm-lock.yaml", ""},
		"python3 -m pytest -q":               {"tests/test_a.py", ""},
		"python3 -m pytest -q; ruff check .": {"pyproject.toml", "[tool.ruff]"},
	} {
		var commands []string
		for _, gate := range templateConfig(t, "code", taskWith(t, files...)).Gates {
			commands = append(commands, gate.Run)
		}
		if got := strings.Join(commands, "; "); got != want {
			t.Errorf("%q: got %q, want %q", files, got, want)
		}
	}
}
