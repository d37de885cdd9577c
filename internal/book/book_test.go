package book

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/furrow/furrow/internal/base/proc"
)

func chapter(sentence string, each int) string {
	return strings.Repeat(strings.Repeat(sentence, each)+"\n\n", 5)
}

var oneSentence = map[string]string{
	"English":  "The old man walked slowly down to the river. ",
	"Russian":  "Старик медленно спустился вниз к реке. ",
	"Chinese":  "那位老人慢慢地走到了河边。",
	"Japanese": "老人はゆっくりと川へ下りていった。",
	"Korean":   "노인은 천천히 강가로 걸어 내려갔다. ",
	"Arabic":   "مشى الرجل العجوز ببطء نحو النهر. ",
	"Hindi":    "बूढ़ा आदमी धीरे-धीरे नदी की ओर चला गया। ",
	"Thai":     "ชายชราเดินลงไปที่แม่น้ำอย่างช้าๆ ",
}

func TestAnyPairOfScripts(t *testing.T) {
	for from, source := range oneSentence {
		for into, sentence := range oneSentence {
			whole, third := Fault(chapter(source, 6), chapter(sentence, 6)), Fault(chapter(source, 6), chapter(sentence, 2))
			if (whole == "") == (from == into) || !strings.Contains(third, "abridged") {
				t.Errorf("%s into %s: the whole %q, a third %q", from, into, whole, third)
			}
		}
	}
}

func TestWhatIsNoFault(t *testing.T) {
	english, russian := chapter(oneSentence["English"], 6), chapter(oneSentence["Russian"], 6)
	code := "```\n" + strings.Repeat("fmt.Println(somethingThatStaysAsItIs)\n\n", 80) + "```\n\n"
	for name, pair := range map[string][2]string{
		"code that stays":  {code + english, code + russian},
		"a wrapped source": {strings.ReplaceAll(english, "walked ", "walked\n"), russian},
		"a title page":     {"# Anna Karenina\n", "# Anna Karenina\n"},
	} {
		if fault := Fault(pair[0], pair[1]); fault != "" {
			t.Errorf("%s: %s", name, fault)
		}
	}
}

func TestPartsAreTheWholeTextAndFitAStep(t *testing.T) {
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 0))
		var b strings.Builder
		for range 1 + r.IntN(40) {
			b.WriteString(strings.Repeat(oneSentence[[]string{"English", "Chinese"}[r.IntN(2)]], r.IntN(1<<r.IntN(11))))
			b.WriteString([]string{"\n", "\n\n", "\n\n\n# A heading\n\n", "\n\nCHAPTER IV\n\n", "\n```\n", ""}[r.IntN(6)])
		}
		parts := cut(b.String())
		if strings.Join(parts, "") != b.String() || slices.ContainsFunc(parts, func(p string) bool { return length(p) > longestFile }) {
			t.Errorf("seed %d: the %d parts are not the text, or one is too long", seed, len(parts))
		}
	}
}

func write(t *testing.T, dir, name, content string) {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *Book {
	t.Helper()
	b, err := Open(dir, os.Environ())
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestFoldersComeInNaturalOrder(t *testing.T) {
	dir, order := t.TempDir(), []string{"Part 2/ch 9.md", "Part 2/Ch 10.md", "Part 2/ch 10a.txt", "Part 10/1.md"}
	for _, name := range slices.Concat(order, []string{".DS_Store", "Part 2/cover.jpg"}) {
		write(t, dir, "source/"+name, "Text")
		write(t, dir, "translation/"+name, "\uFEFF"+name+"\r\n")
	}
	b := open(t, dir)
	_, err := b.Assemble()
	if got, _ := os.ReadFile(filepath.Join(dir, BookName)); err != nil || string(got) != strings.Join(order, "\n\n")+"\n" || len(b.Others) != 1 {
		t.Errorf("got %q, %v, and left out %q", got, err, b.Others)
	}
}

func TestThePersonCanExemptAPart(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"source/1.md", "source/2.md", "translation/1.md", "translation/2.md"} {
		write(t, dir, name, chapter(oneSentence["English"], 6))
	}
	write(t, dir, UncheckedName, "# The bibliography\r\ntranslation/2.md\r\n")
	if p := open(t, dir).Check(); p.String() != "1 of 2" || p.Whole[0].Source != "source/2.md" {
		t.Errorf("got %+v", p)
	}
}

func TestEPUB(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "source/a book.epub", "not one")
	if _, err := Open(dir, proc.Env{"PATH=" + dir}); err == nil || !strings.Contains(err.Error(), "install it") {
		t.Errorf("with no pandoc: %v", err)
	}
	if _, err := exec.LookPath("pandoc"); err != nil && os.Getenv("CI") == "" {
		t.Skip("pandoc is not installed")
	}
	if _, err := Open(dir, os.Environ()); err == nil || !strings.Contains(err.Error(), "cannot read source/a book.epub") {
		t.Errorf("a damaged one: %v", err)
	}
	var source string
	for i := range 3 {
		source += fmt.Sprintf("# Chapter %d\n\n%s", i+1, chapter(oneSentence["English"], 40))
	}
	b := &Book{Dir: dir, env: os.Environ()}
	source = strings.Replace(source, "river.", "river.[^a]", 1) + "[^a]: A note.\n"
	if _, err := b.pandoc(source, "--metadata=title:The River", "--metadata=author:Its Author", "--output=source/a book.epub"); err != nil {
		t.Fatal(err)
	}
	b = open(t, dir)
	for _, part := range b.Parts {
		write(t, dir, part.Target, strings.ReplaceAll(part.Text, strings.TrimSpace(oneSentence["English"]), strings.TrimSpace(oneSentence["Russian"])))
	}
	if _, err := b.Assemble(); err != nil || b.Check().String() != "3 of 3" {
		t.Fatalf("%s parts, %v", b.Check(), err)
	}
	if got, err := b.readEPUB(EPUBName); err != nil || strings.Count(got, "Старик") != 600 {
		t.Errorf("the book has %d sentences, %v", strings.Count(got, "Старик"), err)
	}
	if got, err := b.pandoc("", "--standalone", "--to=plain", EPUBName); err != nil || !strings.HasPrefix(got, "The River\nIts Author") || !strings.Contains(got, "реке.1") {
		t.Errorf("the book starts with %.300q, %v", got, err)
	}
}

func TestNotesAndPicturesSurviveTheJoining(t *testing.T) {
	got := fitIn("A[^1] ![a](pic.png) ![b](https://h/p.png)\n\n```\n[^a-z]\n```\n\n[^1]: Note", 2, "source/Part 1")
	if want := "A[^2-1] ![a](source/Part%201/pic.png) ![b](https://h/p.png)\n\n```\n[^a-z]\n```\n\n[^2-1]: Note"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestAChapterThatCannotBeReadIsNotLeftOut(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "source/1.md", "Text")
	write(t, dir, "source/2.docx", "PK")
	if _, err := Open(dir, nil); err == nil || !strings.Contains(err.Error(), "2.docx") {
		t.Errorf("got %v", err)
	}
}
