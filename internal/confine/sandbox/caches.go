package sandbox

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
)

// Caches are the places where the person's package managers keep what they download and build. A
// strict sandbox gives commands others, since the person's own builds trust what lies in these.
type Caches struct {
	places  []cache
	goProxy string
}

type cache struct{ variable, path string }

// FindCaches looks the caches up in the person's environment.
func FindCaches(ctx context.Context, env proc.Env) (c Caches) {
	home := env.Get("HOME")
	shared := cmp.Or(env.Get("XDG_CACHE_HOME"), filepath.Join(home, ".cache"))
	if program, err := env.LookPath("go"); err == nil { // it has a file of settings too
		out, _ := proc.Runner(proc.Direct).Output(ctx, proc.Cmd{Argv: []string{program, "env", "GOPROXY", "GOMODCACHE"}, Dir: "/", Env: env, Timeout: time.Minute})
		proxy, modules, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
		c.goProxy, env = proxy, env.With("GOMODCACHE", modules)
	}
	for _, usual := range []cache{
		{"XDG_CACHE_HOME", shared}, {"GOCACHE", filepath.Join(shared, "go-build")}, {"PIP_CACHE_DIR", filepath.Join(shared, "pip")},
		{"GOPATH", filepath.Join(home, "go")}, {"GOMODCACHE", filepath.Join(home, "go", "pkg", "mod")},
		{"npm_config_cache", cmp.Or(env.Get("NPM_CONFIG_CACHE"), filepath.Join(home, ".npm"))}, {"CARGO_HOME", filepath.Join(home, ".cargo")},
	} {
		c.places = append(c.places, cache{usual.variable, cmp.Or(env.Get(usual.variable), usual.path)})
	}
	return c
}

// Redirect points each cache into dir, unless it lies in a writable path.
func (c Caches) Redirect(env proc.Env, dir string, writable []string) proc.Env {
	env = env.Without(func(name string) bool { return name == "NPM_CONFIG_CACHE" })
	for _, theirs := range c.places {
		if slices.ContainsFunc(writable, func(path string) bool { _, inside := disk.Inside(path, theirs.path); return inside }) {
			env = env.With(theirs.variable, theirs.path)
			continue
		}
		own := filepath.Join(dir, strings.ToLower(theirs.variable))
		switch env = env.With(theirs.variable, own); theirs.variable {
		case "GOMODCACHE":
			env = env.With("GOPROXY", withSpareProxy(c.goProxy, "file://"+filepath.Join(theirs.path, "cache", "download")))
		case "CARGO_HOME": // it holds more than the cache
			_ = os.MkdirAll(own, 0o700)
			for _, name := range []string{"config", "config.toml", "credentials.toml", "bin"} {
				if path := filepath.Join(theirs.path, name); disk.Exists(path) {
					_ = os.Symlink(path, filepath.Join(own, name)) // it may be there already
				}
			}
		}
	}
	return env
}

// withSpareProxy lets Go take from the person's own cache whatever their first proxy cannot give.
func withSpareProxy(list, spare string) string {
	end := strings.IndexAny(list+",", ",|")
	if first := list[:end]; first == "" || first == "off" || first == "direct" {
		return spare + "," + cmp.Or(list, "direct")
	}
	return list[:end] + "|" + spare + list[end:]
}
