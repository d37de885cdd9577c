package harness

import (
	"strings"
	"testing"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/event"
)

// Launches need the furrow executable, so they are tested in e2e.

func TestBuiltinNeedsAServer(t *testing.T) {
	for _, address := range []string{"", "localhost:11434", "ftp://localhost", "http://"} {
		if _, err := Open(configs.Agent{Name: builtinName, BaseURL: address}, configs.Harness{}, t.TempDir(), nil); err == nil || !strings.Contains(err.Error(), "/v1") {
			t.Errorf("%q gave %v", address, err)
		}
	}
}

func TestBuiltinIsBilledOnlyByARemoteServerWithAKey(t *testing.T) {
	for _, c := range []struct {
		address, key string
		want         event.Payer
	}{
		{"https://models.example/v1", "secret", event.APIKey},
		{"https://models.example/v1", "", ""},
		{"http://localhost:11434/v1", "secret", ""},
		{"http://[::1]:8080/v1", "secret", ""},
	} {
		env := proc.Env{"OPENAI_BASE_URL=" + c.address, "OPENAI_API_KEY=" + c.key}
		a := mustOpen(t, configs.Harness{Agent: configs.Agent{Name: builtinName, Bin: "/bin/sh"}}, env)
		if got, _ := a.Payer(t.Context(), Launch{Env: env}); got != c.want {
			t.Errorf("%+v got %q", c, got)
		}
	}
}
