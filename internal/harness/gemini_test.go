package harness

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/proc"
)

func TestGeminiKeepsARefreshedLoginUnlessThePersonHasANewerOne(t *testing.T) {
	for want, age := range map[string]time.Duration{"refreshed": time.Hour, "the person's": -time.Hour} {
		a, l := openWith(t, configs.Agent{Name: "gemini"}, map[string]string{".gemini/oauth_creds.json": "the person's"})
		own := filepath.Join(l.Env.Get("HOME"), ".gemini/oauth_creds.json")
		l.Run = func(ctx context.Context, c proc.Cmd) (proc.Result, error) {
			login := filepath.Join(c.Env.Get("GEMINI_CLI_HOME"), ".gemini/oauth_creds.json")
			write(t, login+".tmp", "refreshed")
			if os.Rename(login+".tmp", login) != nil || os.Chtimes(own, time.Time{}, time.Now().Add(-age)) != nil {
				t.Error("cannot replace the login")
			}
			return saying("gemini", "Done.").run(ctx, c)
		}
		if a.Run(t.Context(), l); string(readSettings(own)) != want {
			t.Errorf("the login is %q, want %q", readSettings(own), want)
		}
	}
}

func TestGeminiOnAPersonalAccountIsWarnedOf(t *testing.T) {
	files := map[string]string{".gemini/settings.json": `{"security": {"auth": {"selectedType": "oauth-personal"}}}`}
	personal, _ := openWith(t, configs.Agent{Name: "gemini"}, files)
	licensed, _ := openWith(t, configs.Agent{Name: "gemini"}, files, "GOOGLE_CLOUD_PROJECT=p")
	if advice := strings.Join(personal.Advice(nil), ""); !strings.Contains(advice, "GEMINI_API_KEY") || len(licensed.Advice(nil)) > 0 {
		t.Errorf("got %q and %q", advice, licensed.Advice(nil))
	}
}
