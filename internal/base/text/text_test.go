package text

import (
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"
)

var awkward = []string{
	"", "a", "f0", " ", "'", `"`, `\`, "$HOME", "`x`", ";", "*", "~", "#", "{a,b}", "!", "=", "é", "日本", "\n", "\r", "\t", "\x7f", "\xff", "\x9b",
	"\x1b[2J", "\x1b]0;title\x07", "\x1b", "\u009b", "\u202e", "\u200b", "\u00a0", "\u3164", "\u2800", "\ufe0f",
}

func TestQuoteIsReadBackByBashAndHidesNothing(t *testing.T) {
	random, argv := rand.New(rand.NewPCG(1, 2)), slices.Clone(awkward)
	for range 1000 {
		argv = append(argv, awkward[random.IntN(len(awkward))]+awkward[random.IntN(len(awkward))]+awkward[random.IntN(len(awkward))])
	}
	quoted := Quote(argv...)
	if i := strings.IndexFunc(quoted, func(r rune) bool { return (r < ' ' || r > '~') && !strings.ContainsRune("é日本", r) }); i >= 0 {
		t.Errorf("something is invisible in %+.20q", quoted[i:])
	}
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("there is no bash to read it back")
	}
	cmd := exec.Command("bash", "--norc", "-c", `printf '%s\0' `+quoted)
	cmd.Dir, cmd.Env = t.TempDir(), []string{}
	out, err := cmd.Output()
	if err != nil || string(out) != strings.Join(argv, "\x00")+"\x00" {
		t.Errorf("bash read something else: %v", err)
	}
}

func FuzzPlain(f *testing.F) {
	for _, s := range awkward {
		f.Add("a" + s + s + "b")
	}
	obeyed := func(r rune) bool {
		return unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if plain := Plain(s); strings.ContainsFunc(plain, obeyed) || !utf8.ValidString(plain) || Plain(plain) != plain {
			t.Errorf("Plain gives %q", plain)
		}
		if line := Line(s, 4); strings.ContainsAny(line, "\n\t") || strings.ContainsFunc(line, obeyed) || utf8.RuneCountInString(line) > 4 {
			t.Errorf("Line gives %q", line)
		}
		if decoded, err := Decode([]byte(s)); err == nil && (!utf8.ValidString(decoded) || strings.ContainsAny(decoded, "\r\x00")) {
			t.Errorf("Decode gives %q", decoded)
		}
	})
}

func TestWording(t *testing.T) {
	for _, c := range [][2]string{
		{Plain("\x1b[1;31mred\x1b[0m \x1b]8;;url\x1b\\link\r\n50%\rdone"), "red link\n50%\ndone"},
		{Line(" a\n\tbc def", 5), "a bc…"}, {Head("aé", 2), "a…"}, {Tail("éa", 2), "…a"},
		{Quote("git", "-C", "a b", "путь/x=1", ""), "git -C 'a b' путь/x=1 ''"},
		{List(strings.Fields("a b c d e f"), 9), "a, b, c, d, e and 4 more"}, {Count(1, "step"), "1 step"},
		{Number(1.0 / 3), "0.333333"}, {Number(123456789), "123456789"}, {Tokens(12_345), "12.3k"}, {Tokens(999_999), "1.0M"},
		{Dollars(25), "$25.00"}, {Dollars(0.0999), "$0.10"}, {Dollars(0.0000123), "$0.000012"},
		{Span(200 * time.Second), "3m 20s"}, {Span(48*time.Hour + time.Minute), "2d"}, {Span(-time.Second), "0s"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestEndsKeepsBothHoweverTheStreamIsCut(t *testing.T) {
	for stream, want := range map[string]string{"abcdefg": "abcdefg", "abcdefghijklmnopqrstuvwxyz": "abc\n[… 19 bytes left out …]\nwxyz"} {
		for size := 1; size <= len(stream); size++ {
			ends := Ends{HeadSize: 3, TailSize: 4}
			for chunk := range slices.Chunk([]byte(stream), size) {
				_, _ = ends.Write(chunk)
			}
			if ends.String() != want {
				t.Errorf("in writes of %d: got %q", size, ends.String())
			}
		}
	}
}
