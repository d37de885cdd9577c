package web

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode"

	xunicode "golang.org/x/text/encoding/unicode"

	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/testkit/journaltest"
)

func markdownOf(source string) string {
	body, _ := renderMarkdown(source, "docs", func(path string) string { return "/file?path=" + path })
	return string(body)
}

func TestMarkdown(t *testing.T) {
	for source, want := range map[string]string{
		"**bold**":                             "<strong>bold</strong>",
		"a|b\n-|-:\n1|2":                       `<td align="right">2</td>`,
		"a <b onclick=x>":                      "a &lt;b onclick=x&gt;",
		"<script>\nx\n</script>":               "<pre>&lt;script&gt;\nx\n&lt;/script&gt;</pre>",
		"[a](https://example.com/x)":           `<a rel="noreferrer" href="https://example.com/x">a</a>`,
		"![a](https://example.com/x)":          `">[picture: a]</a>`,
		"[a](../README.md#top)":                `<a href="/file?path=README.md#md-top">a</a>`,
		"# What's *new* in [C](x) &amp; `Go`?": `<h1 id="md-whats-new-in-c--go">`,
		"# Über\n# Über\n# Über 1":             `<h1 id="md-über-1">Über</h1>` + "\n" + `<h1 id="md-über-1-1">`,
		"[a](#%C3%9Cber)":                      `<a href="#md-%C3%BCber">`,
		"# a {#page .ask style=x}":             `<h1 id="md-page">a</h1>`,
		"a[^n]\n\n[^n]: <b>":                   `<li id="md-fn:1">`,
		"---\n# Only a rule\n":                 "<hr>\n<h1",
		"---\nNote: never closed\n":            "<p>Note: never closed",
		"---\n\n# Slide\n\nNote: a\n\n---\n":   "<p>Note: a",
		"[a](../../etc/passwd)":                "<a>a</a>",
		"[a](/etc/passwd)":                     "<a>a</a>",
		"[a](file:///etc/passwd)":              "<a>a</a>",
		"[a](//example.com)":                   "<a>a</a>",
		"[a](http:/task)":                      "<a>a</a>",
		"[a](JaVaScRiPt:alert(1))":             "<a>a</a>",
		"<javascript:alert(1)>":                "<a>javascript:alert(1)</a>",
		"[a]\n\n[a]: data:text/html,hi":        "<a>a</a>",
	} {
		if got := markdownOf(source); !strings.Contains(got, want) {
			t.Errorf("%q gives %q, not %q", source, got, want)
		}
	}
}

func TestFrontMatterIsSetApartHoweverTheFileWasSaved(t *testing.T) {
	for _, c := range [][2]string{{"---", "title: A: not quite YAML"}, {"+++", "title = 'A'"}, {"---", "# a comment\ntags: [a]"}} {
		clean := c[0] + "\n" + c[1] + "\n" + c[0] + "\n# Über\n"
		utf16, _ := xunicode.UTF16(xunicode.LittleEndian, xunicode.UseBOM).NewEncoder().String(clean)
		for _, saved := range []string{clean, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), utf16} {
			shown := present("a.md", snapshot.File{}, []byte(saved), nil)
			if shown.FrontMatter != c[1] || shown.Markdown != `<h1 id="md-über">Über</h1>`+"\n" {
				t.Errorf("%q gives %+v", saved, shown)
			}
		}
	}
}

func TestCostlyMarkdownIsLeftAsText(t *testing.T) {
	for name, source := range map[string]string{
		"brackets":  strings.Repeat("[a](", 50_000),
		"footnotes": strings.Repeat("[^a]\n\n", 5000),
		"quotes":    strings.Repeat("> ", 1000) + "a",
		"lists":     strings.Repeat("- ", 1000) + "a",
		"table":     strings.Repeat("a|", 5000) + "\n" + strings.Repeat("-|", 5000) + strings.Repeat("\na", 5000),
	} {
		if markdownOf(source) != "" {
			t.Errorf("%s was rendered", name)
		}
	}
}

func FuzzMarkdownIsInert(f *testing.F) {
	for _, seed := range []string{journaltest.Hostile, "[a](java&#115;cript:x)", "```\"><x\n```", "- [x] a\n\n3. b", `[a](http://h/"x "t")`, "<a@b.c>", "# a {#b onclick=c}", "a[^\"b]\n\n[^\"b]: [c](#\"d)"} {
		f.Add(seed)
	}
	tag := regexp.MustCompile(`<[^>]*>?`)
	allowed := regexp.MustCompile(`^</?(p|h[1-6]( id="md-[^"]*")?|sup( id="md-fnref[\d:]+")?|li id="md-fn:\d+"|div( class="footnotes" role="doc-endnotes")?|` +
		`a href="#(md-[^"]*)?"( class="footnote-\w+" role="doc-\w+")?|hr|br|em|strong|del|pre|blockquote|ul|li|table|thead|tbody|tr|ol( start="\d+")?|` +
		`t[hd]( align="\w+")?|code( class="language-[^"]*")?|input( checked="")? disabled="" type="checkbox"|` +
		`a( rel="noreferrer" href="https?://[^"]*"| href="/file\?[^"]*")?)>$`)
	f.Fuzz(func(t *testing.T, source string) {
		for _, found := range tag.FindAllString(markdownOf(source), -1) {
			if !allowed.MatchString(found) {
				t.Errorf("%q gives %s", source, found)
			}
		}
	})
}

const samplePatch = `diff --git a/a b/c.txt b/a b/c.txt
index 1..2 100644
--- a/a b/c.txt
+++ b/a b/c.txt
@@ -1,2 +1,2 @@
--- a dash
+++ a plus
 diff --git a/x b/x
diff --git "a/new\nline" "b/new\nline"
old mode 100644
new mode 100755
`

func TestContentCannotPassForADiffsHeader(t *testing.T) {
	files := parseDiff(samplePatch).Files
	if len(files) != 2 || files[0].Name != "a b/c.txt" || files[0].Added != 1 || files[0].Removed != 1 || len(files[0].Lines) != 4 ||
		files[1].Name != `$'new\x0aline'` || len(files[1].Lines) != 2 {
		t.Errorf("%+v", files)
	}
}

func FuzzParseDiff(f *testing.F) {
	f.Add(samplePatch)
	f.Add("diff --git \n@@\n+" + journaltest.Hostile)
	f.Fuzz(func(t *testing.T, patch string) {
		hidden := func(r rune) bool { return unicode.IsControl(r) && r != '\t' || unicode.Is(unicode.Bidi_Control, r) }
		for _, file := range parseDiff(patch).Files {
			for _, line := range append(file.Lines, diffLine{Text: file.Name}) {
				if strings.ContainsFunc(line.Text, hidden) {
					t.Errorf("%q", line.Text)
				}
			}
		}
	})
}

func TestEachGenerationHasALiveLane(t *testing.T) {
	s := newSite(t)
	s.task.Append(event.SideBySide{Parallel: 3})
	for n, harness := range map[int]string{2: "codex", 3: journaltest.Hostile} {
		s.task.Append(event.GenerationOpened{Generation: n, Harness: harness, Snapshot: s.task.Save()}, event.Launched{Launch: n, Step: n, Generation: n, Harness: harness})
		s.task.Hub.Show(n, event.Activity{Kind: event.Did, Text: fmt.Sprint("make ", n)})
	}
	if err := s.task.Journal.Ledger(1).Append(event.Waiting{Cause: event.ForLimit, Detail: "the limit"}); err != nil {
		t.Fatal(err)
	}
	page := s.get(s.to().Task(""), "Running 3 generations side by side", "the limit", "Try again now", "$ make 2", "$ make 3",
		"step 2 is running", "step 3 is running", "Harnesses compared")
	if strings.Contains(page, "<img") {
		t.Error("a harness's name has become markup")
	}
}
