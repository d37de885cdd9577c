package worker

import (
	"errors"
	"time"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/service/remote"
)

// Settings are what a worker remembers between starts.
type Settings struct {
	remote.Link
	Places int    `json:"places"`
	Data   string `json:"data"` // where a task's shared paths are looked for
}

func path(h home.Home, names ...string) string {
	return h.Path(append([]string{"worker"}, names...)...)
}

// ErrNotJoined is for a machine that has no credential.
var ErrNotJoined = errors.New("this machine has joined no pilot: give furrow worker join the token that furrow worker invite prints there")

// Load returns the settings, if the machine has joined.
func Load(h home.Home) (Settings, bool) { return disk.ReadJSON[Settings](path(h, "worker.json")) }

// Save records the settings.
func (s Settings) Save(h home.Home) error { return disk.ReplaceJSON(path(h, "worker.json"), s) }

// joining is saved before a token is used, so that a crash cannot use it up for nothing.
type joining struct {
	Token string `json:"token"` // its public key
	Seed  string `json:"seed"`
}

// Join trades a token for a credential. The token that gave the present one gives that again.
func Join(h home.Home, token remote.Token, now time.Time) (remote.Link, error) {
	j, _ := disk.ReadJSON[joining](path(h, "joining.json"))
	if key := remote.PublicKey(token.Seed); key != j.Token || j.Seed == "" {
		j = joining{key, remote.NewSeed()}
		if err := disk.ReplaceJSON(path(h, "joining.json"), j); err != nil {
			return remote.Link{}, err
		}
	}
	if present, _ := Load(h); present.Seed == j.Seed {
		return present.Link, nil
	}
	return remote.Join(token, j.Seed, now)
}
