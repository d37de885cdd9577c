package agenda

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	sectionsPlan = "---\ntitle: x\nsteps:\n  - [ ] in the front matter\n---\n# Export\n\nAdd an export.\n\n## Validation Commands\n\n- Tests: `go test ./...`\n\n" +
		"```sh\n# lint\ngo vet \\\n  ./...\n```\n\n### Task 1: Écrire\n- [x] one\n- [X] two\n\n### Task 2: Read\n**Files:**\n- Modify: `a.go`\n\n- [x] one\n  - [ ] nested\n\n" +
		"#### Tests\n- [~] under way\n\n```\n### Task 9: fenced\n- [ ] fenced\n```\n\n### Task 2.5: No box\n\n### Iteration 3: Last\n<!--\n- [ ] hidden\n-->\n* [ ] one\n\n" +
		"## Success criteria\n- [ ] by hand\n"
	specKitPlan = "# Tasks: Login\n\n## Format: `[ID] [P?] [Story] Description`\n\n- [ ] T000 [P] [US1] an example\n\n## Phase 1: Setup\n\n**Purpose**: a start\n\n" +
		"- [X] T001 Make it\n- [ ] **T002** [P] 設定を書く\n  on two lines\n  - [ ] a part\n- [x] T003 Done out of turn\n\n## Phase 2\n\n" +
		"- [ ] T004a Use it (depends on T002, T003)\n\n## Validation Checklist\n- [ ] All contracts have tests\n"
	checklistPlan = "# Fix plan\n\nLegend:\n- [ ] à faire\n- [x] fait\n\n## How it goes\n- [ ] = not started\n- [ ] Not started\n- [x] Completed\n\n## High\n- [ ] Parse\n  - [ ] nested\n  - a note\n" +
		"- [x] Print\n- [a link](x) is none\n- [x](https://example.com) nor this\n- Backend\n  - [ ] Under a bullet\n\n> - [ ] quoted\n\n    - [ ] indented code\n\n" +
		"Low\n---\n<details>\n1. [] Numbered\n2. [ ] Parse\n</details>\n\n## Key features\n- [ ] Format the output\n"
	storiesPlan = `{"project": "App", "qualityGates": ["npm test"], "userStories": [
  {"id": "US-1", "title": "Later", "priority": 3, "notes": "\"passes\": false", "passes": false},
  {"id": "US-2", "title": "Needs 1", "priority": 1, "dependsOn": ["US-1", "OLD-9"], "passes" : false},
  {"id": "US-3", "title": "Done", "priority": 1, "sub": {"passes": false}, "passes": true},
  {"id": 4, "title": "Première", "priority": "P2", "acceptanceCriteria": ["a", "b"], "passes": null}
]}`
)

var samples = []struct{ name, content, want string }{
	{"plan.md", sectionsPlan, `ralphex "Export" [x] Task 1: Écrire, [ ] Task 2: Read, [ ] Iteration 3: Last; ready [1 2]; ["go test ./..." "go vet ./..."] 1 ["Task 2.5: No box"]`},
	{"tasks.md", specKitPlan, `spec-kit "Tasks: Login" [x] T001 Make it, [ ] **T002** [P] 設定を書く, [x] T003 Done out of turn, [ ] T004a Use it (depends on T002, T003); ready [1]; [] 2 []`},
	{"fix_plan.md", checklistPlan, `checklist "Fix plan" [ ] Parse, [x] Print, [ ] Under a bullet, [ ] Numbered, [ ] Parse, [ ] Format the output; ready [0 2 3 4 5]; [] 1 []`},
	{"prd.json", storiesPlan, `prd.json "App" [ ] US-1 Later, [ ] US-2 Needs 1, [x] US-3 Done, [ ] 4 Première; ready [3 0]; ["npm test"] 0 []`},
	{"pasted.md", "-\u00a0[\u00a0]\u00a0one\n\u00a0\u00a0- [ ] nested\n- [x] done\n", `checklist "" [ ] one, [x] done; ready [0]; [] 0 []`},
	{"nested.md", "- [x] Parser\n  - [ ] errors\n", `checklist "" [x] Parser; ready []; [] 1 []`},
	{"last.md", "### Task N-1: Verify\n- [ ] v\n### Task N: Docs\n- [ ] d\n### Task Notes\n", `ralphex "" [ ] Task N-1: Verify, [ ] Task N: Docs; ready [0 1]; [] 0 []`},
	{"short.md", "- [x] done\n- [ ] open\n", `checklist "" [x] done, [ ] open; ready [1]; [] 0 []`},
	{"list.json", ` [{"description": "Bare", "steps": ["a"], "passes": false}]`, `prd.json "" [ ] Bare; ready [0]; [] 0 []`},
}

func parse(t testing.TB, name string, data []byte) *Plan {
	t.Helper()
	p, err := Parse(name, data)
	if err != nil {
		t.Fatalf("%v\n%s", err, data)
	}
	return p
}

func describe(p *Plan) string {
	var items []string
	for _, item := range p.Items {
		items = append(items, map[bool]string{true: "[x] ", false: "[ ] "}[item.Done]+item.Title)
	}
	return fmt.Sprintf("%s %q %s; ready %v; %q %d %q", p.Format, p.Title, strings.Join(items, ", "), p.Ready(), p.Commands, len(p.Strays), p.Boxless)
}

// savings are the ways in which editors save the same text.
var savings = map[string]func(string) []byte{
	"plain": func(s string) []byte { return []byte(s) },
	"crlf":  func(s string) []byte { return []byte("\ufeff" + strings.ReplaceAll(s, "\n", "\r\n")) },
	"cr":    func(s string) []byte { return []byte(strings.ReplaceAll(s, "\n", "\r")) },
	"utf-16": func(s string) []byte {
		data, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(strings.ReplaceAll(s, "\n", "\r\n")))
		return data
	},
}

func TestFormatsAreReadHoweverTheyAreSaved(t *testing.T) {
	for _, sample := range samples {
		clean := parse(t, sample.name, []byte(sample.content))
		for how, save := range savings {
			p := parse(t, sample.name, save(sample.content))
			if got := describe(p); got != sample.want {
				t.Fatalf("%s, %s:\n got %s\nwant %s", sample.name, how, got, sample.want)
			}
			for i := range p.Items {
				if p.Brief(i) != clean.Brief(i) || p.Items[i].ID != clean.Items[i].ID {
					t.Errorf("%s, %s: item %d is %q", sample.name, how, i, p.Brief(i))
				}
			}
		}
	}
}

func TestBriefHasTheItemAndItsContextOnly(t *testing.T) {
	got := parse(t, "tasks.md", []byte(strings.Replace(specKitPlan, "- [ ] T000 [P] [US1] an example\n", "", 1))).Brief(1)
	want := Brief{
		Text:    "- [ ] **T002** [P] 設定を書く\n  on two lines\n  - [ ] a part",
		Context: "# Tasks: Login\n\n## Format: `[ID] [P?] [Story] Description`\n\n## Phase 1: Setup\n\n**Purpose**: a start",
	}
	if got != want {
		t.Errorf("got %q", got)
	}
	for _, format := range []Format{Sections, SpecKit, Checklist, Stories} {
		if small, large := generate(format, 2), generate(format, 5000); parse(t, string(format), small).Brief(0) != parse(t, string(format), large).Brief(0) {
			t.Errorf("%s: the brief grows with the plan", format)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for _, c := range []struct{ name, content, want string }{
		{"a.md", "# Only prose\n```\n- [ ] x\n```", "an item is a line like"},
		{"a.md", "- [ ] one\n- [ ] caf\xe9", "line 2 is not UTF-8"},
		{"a.md", strings.Repeat("x", MaxSize+1), "over 4 MiB"},
		{"a.json", "", "no items"},
		{"a.json", `{"name": "a package"}`, "no items"},
		{"a.json", "{\n\"stories\": [,]}", "line 2 is not JSON"},
		{"a.json", "{\"stories\": [\n{\"id\": \"A\", \"status\": \"open\"}]}", `line 2 needs "passes"`},
		{"a.json", `[{"id": "A", "dependsOn": ["B"], "passes": false}, {"id": "B", "dependsOn": ["A"], "passes": false}]`, "A depends on itself"},
	} {
		if _, err := Parse(c.name, []byte(c.content)); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%.40q: got %v, want %q", c.content, err, c.want)
		}
	}
}

// randomPlan writes a plan with decoys among its items. Each open box is written as \x01 and a letter for its
// item, so that the file is known for any set of ticks without asking the parser.
func randomPlan(random *rand.Rand, format Format) (template string, items int) {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var b strings.Builder
	items = 1 + random.IntN(12)
	for i := range items {
		mark, words := "\x01"+string(rune('A'+i)), pick("write it", "écrire [ ] ça", "書く 🎉", "a `- [ ]` b", "same")
		bullet := pick("- ", "* ", "+ ", "1. ", "-   ")
		nested := pick("", "", strings.Repeat(" ", len(bullet))+"- ["+mark+"] part\n", strings.Repeat(" ", len(bullet))+"- [x] part\n")
		switch format {
		case Stories:
			fmt.Fprintf(&b, "%s{\"id\": \"S%d\", \"title\": %q, \"x\": {\"passes\": false},%s\"passes\":%s%s}", map[bool]string{true: ",\n"}[i > 0], i, words, pick("", "\n\t"), pick("", " "), mark)
			continue
		case Sections:
			fmt.Fprintf(&b, "### Task %d: %s\n", i, words)
		case SpecKit:
			words = fmt.Sprintf("T%03d %s", i, words)
		}
		b.WriteString(bullet + "[" + mark + "] " + words + pick("\n", "  \n") + nested)
		b.WriteString(pick("", "\n", "\nProse with - [ ] in it.\n\n", "```\n- [ ] T999 code\n```\n", "<!--\n- [ ] T998 comment\n-->\n", "\n#### More\n"))
	}
	if format == Stories {
		return "{\"userStories\": [\n" + b.String() + "\n]}", items
	}
	return pick("", "# Plan\n", "---\na: b\n---\n") + b.String(), items
}

func TestTickChangesOnlyTheTick(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for round := range 400 {
		format := []Format{Sections, SpecKit, Checklist, Stories}[round%4]
		save := savings[[]string{"plain", "crlf", "cr", "utf-16"}[random.IntN(4)]]
		template, items := randomPlan(random, format)
		ticked := map[int]bool{}
		file := func() []byte {
			s := template
			for i := range items {
				s = strings.ReplaceAll(s, "\x01"+string(rune('A'+i)), (&Plan{Format: format}).mark(ticked[i]))
			}
			return save(s)
		}
		p := parse(t, string(format), file())
		for n, i := range random.Perm(items) {
			ticked[i] = true
			if got := p.Tick(i); len(p.Items) != items || !bytes.Equal(got, file()) {
				t.Fatalf("round %d, item %d of %d:\n got %q\nwant %q", round, i, len(p.Items), got, file())
			}
			next, err := p.Reread(string(format), file())
			if whole := parse(t, string(format), file()); err != nil || next.Done() != n+1 || describe(next) != describe(whole) || next.Brief(i) != whole.Brief(i) {
				t.Fatalf("round %d: read again, %v, it is %s", round, err, describe(next))
			}
			if c := Compare(p, next); fmt.Sprint(c.Ticked, c.Dropped, c.Added) != fmt.Sprintf("[%d] [] 0", i) || !bytes.Equal(c.Reopened(), p.Bytes()) {
				t.Fatalf("round %d: %+v is not undone", round, c.Ticked)
			}
			p = next
		}
	}
}

func TestCompareKnowsAnItemAfterAnEdit(t *testing.T) {
	const list, tasks = "- [ ] one\n- [ ] one more\n- [x] old\n", "### Task 1: a\n- [x] p\n- [ ] q\n### Task 2: b\n- [ ] r\n"
	for _, c := range []struct{ before, after, want string }{
		{list, "- [ ] one more\n## Done\n- [x] ~~one~~ (loop 5)\n", "[1] [] 0"},
		{list, "- [ ] one more\n", "[] [0] 0"},
		{list, "- [ ] uno\n- [ ] one more\n- [ ] old\n", "[] [0] 2"},
		{list, "- [ ] one\n<!--\n- [ ] one more\n-->\n", "[] [1] 0"},
		{tasks, "### Task 1: new\n- [ ] n\n### Task 2: a\n- [x] p\n- [ ] q\n### Task 3: b\n- [ ] r\n", "[] [] 1"},
		{tasks, "### Task 1: a\n- [x] p\n### Task 2: b\n- [ ] r\n", "[0] [0] 0"},
		{tasks, "### Task 1: a ✅\n- [x] p\n- [x] q\n- [x] extra\n### Task 2: b\n- [ ] r\n", "[0] [] 0"},
	} {
		before := parse(t, "", []byte(c.before))
		got := Compare(before, parse(t, "", []byte(c.after)))
		if fmt.Sprint(got.Ticked, got.Dropped, got.Added) != c.want {
			t.Errorf("%q: got %v %v %d, want %s", c.after, got.Ticked, got.Dropped, got.Added, c.want)
		}
		if again := Compare(before, parse(t, "", got.Reopened())); len(again.Ticked) > 0 {
			t.Errorf("%q is still ticked as %q", c.after, got.Reopened())
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, sample := range samples {
		f.Add(sample.name, []byte(sample.content))
	}
	f.Fuzz(func(t *testing.T, name string, data []byte) {
		p, err := Parse(name, data)
		if err != nil {
			return
		}
		if !bytes.Equal(p.Bytes(), data) {
			t.Fatal("it is not written back as it was")
		}
		for i := range min(len(p.Items), 10) {
			p.Brief(i)
			if next := parse(t, name, p.Tick(i)); len(next.Items) != len(p.Items) || !next.Items[i].Done {
				t.Fatalf("item %d is not ticked", i)
			}
		}
	})
}

func generate(format Format, items int) []byte {
	line := map[Format]string{
		Sections:  "### Task %[1]d: Write the module number %[1]d\n- [ ] write it\n- [ ] test it\n\n",
		SpecKit:   "- [ ] T%04[1]d [P] [US1] Write the module in src/module%[1]d.go\n",
		Checklist: "- [ ] Write the module in src/module%[1]d.go\n",
		Stories:   `{"id": "US-%[1]d", "title": "Module %[1]d", "acceptanceCriteria": ["it works", "tests pass"], "priority": %[1]d, "passes": false},` + "\n",
	}[format]
	var b []byte
	for i := range items {
		b = fmt.Appendf(b, line, i+1)
	}
	if format == Stories {
		return fmt.Appendf(nil, `{"project": "Large", "userStories": [%s]}`, b[:len(b)-2])
	}
	return append([]byte("# Large\n\n"), b...)
}

// BenchmarkParse5000 is what a step pays once if it changes the plan's wording.
func BenchmarkParse5000(b *testing.B) {
	for _, format := range []Format{Sections, SpecKit, Checklist, Stories} {
		b.Run(string(format), func(b *testing.B) {
			data := generate(format, 5000)
			for b.Loop() {
				parse(b, string(format), data)
			}
		})
	}
}

func TestDependenciesAreReadAsPeopleWriteThem(t *testing.T) {
	for words, want := range map[string]string{
		"depends on T001-T003": "[0 1 2]", "Depends on T002 – T003": "[1 2]", "depends on T001 through T003": "[0 1 2]",
		"a check; depends\n  on T002": "[1]", "depends on T001,\n  `T003`": "[0 2]", "depends on T001; unlike T002": "[0]",
	} {
		p := parse(t, "tasks.md", []byte("- [ ] T001 a\n- [ ] T002 b\n- [ ] T003 c\n- [ ] T004 d ("+words+")\n"))
		if got := fmt.Sprint(p.Items[3].needs); got != want {
			t.Errorf("%q needs %s, want %s", words, got, want)
		}
	}
}
