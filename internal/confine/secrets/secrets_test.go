package secrets

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/furrow/furrow/internal/base/proc"
)

func TestLooks(t *testing.T) {
	for want, names := range map[bool]string{
		true: "GITHUB_TOKEN npm_config__authToken OPENAI_API_KEY AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY PGPASSWORD SSH_AUTH_SOCK GOOGLE_APPLICATION_CREDENTIALS KEY",
		false: "PATH PWD HOME MONKEY KEYMAP COMPASS GIT_AUTHOR_NAME MAX_TOKENS TOKENIZERS_PARALLELISM GIT_CONFIG_KEY_0 " +
			"CLAUDE_CODE_SKIP_VERTEX_AUTH CLAUDE_CODE_API_KEY_HELPER_TTL_MS GEMINI_API_KEY_AUTH_MECHANISM GEMINI_TELEMETRY_USE_CLI_AUTH",
	} {
		for name := range strings.FieldsSeq(names) {
			if looksSecret(name) != want {
				t.Errorf("%s: want %v", name, want)
			}
		}
	}
}

var person = proc.Env{"PATH=/usr/bin", "A_TOKEN=hunter2", "B_TOKEN=hunter2-longer", "PEM_KEY=first line\r\nsecond line\n", "PIN_KEY=1", "ODD=opaque-value", "NO_KEY="}

func TestOnlyAllowedSecretsArePassedOn(t *testing.T) {
	v := New(person, "ODD")
	if got := v.Withheld("B_TOKEN"); !slices.Equal(got, []string{"A_TOKEN", "ODD", "PEM_KEY", "PIN_KEY"}) {
		t.Errorf("withheld %q", got)
	}
	if got := v.Env("B_TOKEN"); !slices.Equal(got, proc.Env{"PATH=/usr/bin", "B_TOKEN=hunter2-longer", "NO_KEY="}) {
		t.Errorf("passed on %q", got)
	}
	if got := v.Redact("1 /usr/bin hunter2-longer hunter2 second line opaque-value"); got != "1 /usr/bin"+strings.Repeat(" "+mask, 4) {
		t.Errorf("got %q", got)
	}
}

func TestValueSplitAcrossWritesIsRedacted(t *testing.T) {
	v, random := New(person), rand.New(rand.NewPCG(1, 2))
	words := []string{"hunter2", "hunter2-longer", "first line", "hunt", " ", "строка", "\n", "\r"}
	for trial := range 200 {
		count, choices := 50, len(words)
		if trial%20 == 0 {
			count, choices = 30_000, choices-2 // a line too long to be held whole
		}
		var in, out strings.Builder
		for range count {
			in.WriteString(words[random.IntN(choices)])
		}
		w := v.Writer(&out)
		for rest := in.String(); rest != ""; {
			n, _ := w.Write([]byte(rest[:1+random.IntN(min(len(rest), 9))]))
			if rest = rest[n:]; len(w.held) > 100_000 {
				t.Fatalf("it holds %d bytes", len(w.held))
			}
		}
		if w.Flush(); out.String() != v.Redact(in.String()) {
			t.Fatalf("trial %d: the stream is not redacted as its whole text is", trial)
		}
	}
}
