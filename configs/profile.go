package configs

import (
	"embed"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/furrow/furrow/internal/base/text"
)

// A Profile adapts a harness to one model. Instructions reach any harness; the rest is for the
// built-in one. The zero Profile changes nothing.
type Profile struct {
	Name         string    `toml:"-"` // the file's or the shipped profile's
	Instructions string    `toml:"instructions,omitempty"`
	Window       int64     `toml:"window,omitempty"` // tokens
	Sampling     Sampling  `toml:"sampling,omitempty"`
	Tools        ToolTexts `toml:"tools,omitempty"`
}

// Sampling goes into each request under its JSON names. What is nil is left to the server.
type Sampling struct {
	Temperature       *float64 `toml:"temperature" json:"temperature,omitempty"`
	TopP              *float64 `toml:"top_p" json:"top_p,omitempty"`
	TopK              *int     `toml:"top_k" json:"top_k,omitempty"`
	MinP              *float64 `toml:"min_p" json:"min_p,omitempty"`
	PresencePenalty   *float64 `toml:"presence_penalty" json:"presence_penalty,omitempty"`
	RepetitionPenalty *float64 `toml:"repetition_penalty" json:"repetition_penalty,omitempty"`
	MaxTokens         *int     `toml:"max_tokens" json:"max_tokens,omitempty"`
	Seed              *int     `toml:"seed" json:"seed,omitempty"`
	ReasoningEffort   string   `toml:"reasoning_effort,omitempty" json:"reasoning_effort,omitempty"`
}

// ToolTexts replace the descriptions of the built-in agent's tools.
type ToolTexts struct {
	Read   string `toml:"read,omitempty"`
	Search string `toml:"search,omitempty"`
	Edit   string `toml:"edit,omitempty"`
	Bash   string `toml:"bash,omitempty"`
}

// MinWindow is the smallest window, in tokens, that the built-in agent can work in.
const MinWindow = 2048

//go:embed profiles/*.toml
var shippedProfiles embed.FS

func shippedProfileNames() []string {
	entries, _ := shippedProfiles.ReadDir("profiles")
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = strings.TrimSuffix(e.Name(), ".toml")
	}
	return names
}

// LoadProfile returns the profile that the agent names: a shipped one, or a file relative to dir.
// If it names none, it gets the shipped one whose name is part of its model's, if there is one.
func (a Agent) LoadProfile(dir string) (Profile, error) {
	shipped, name := shippedProfileNames(), a.Profile
	if name == "" {
		i := slices.IndexFunc(shipped, func(n string) bool { return strings.Contains(strings.ToLower(a.Model), n) })
		if i < 0 {
			return Profile{}, nil
		}
		name = shipped[i]
	}
	source, err := profileSource(name, dir)
	if err != nil {
		return Profile{}, fmt.Errorf("read the profile: %w; name a TOML file or one of %s", err, strings.Join(shipped, ", "))
	}
	profile, err := parseProfile(source)
	if err != nil {
		return Profile{}, fmt.Errorf("profile %s: %w", name, err)
	}
	profile.Name = name
	return profile, nil
}

func profileSource(name, dir string) (string, error) {
	if data, err := shippedProfiles.ReadFile("profiles/" + name + ".toml"); err == nil {
		return string(data), nil
	}
	return readText(Resolve(dir, name), maxConfigSize)
}

// TOML returns a file that holds the profile.
func (p Profile) TOML() (string, error) {
	data, err := toml.Marshal(p)
	return string(data), err
}

func parseProfile(source string) (Profile, error) {
	var p Profile
	err := toml.NewDecoder(strings.NewReader(source)).DisallowUnknownFields().Decode(&p)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		key := strings.Join(unknown.Errors[0].Key(), ".")
		nearest, _ := text.Nearest(key, profileKeys())
		return Profile{}, fmt.Errorf("line %d: unknown key %q; did you mean %q?", line, key, nearest)
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		return Profile{}, fmt.Errorf("line %d: %w", line, err)
	}
	if err != nil {
		return Profile{}, err
	}
	return p, p.check()
}

// profileKeys lists the keys and tables that a profile may have, as dotted names.
func profileKeys() (keys []string) {
	name := func(f reflect.StructField) string { return strings.TrimSuffix(f.Tag.Get("toml"), ",omitempty") }
	for _, table := range tomlFields(reflect.TypeFor[Profile]()) {
		keys = append(keys, name(table))
		for _, field := range tomlFields(table.Type) {
			keys = append(keys, name(table)+"."+name(field))
		}
	}
	return keys
}

func (p Profile) check() error {
	if p.Window != 0 && p.Window < MinWindow {
		return fmt.Errorf("window is in tokens, and must be at least %d", MinWindow)
	}
	s := p.Sampling
	return errors.Join(
		samplingWithin("temperature", s.Temperature, 0, 2),
		samplingWithin("top_p", s.TopP, 0, 1),
		samplingWithin("top_k", s.TopK, -1, math.MaxInt32),
		samplingWithin("min_p", s.MinP, 0, 1),
		samplingWithin("presence_penalty", s.PresencePenalty, -2, 2),
		samplingWithin("repetition_penalty", s.RepetitionPenalty, 0, 2),
		samplingWithin("max_tokens", s.MaxTokens, 1, math.MaxInt32),
	)
}

func samplingWithin[T int | float64](key string, value *T, low, high T) error {
	if value == nil || *value >= low && *value <= high {
		return nil
	}
	return fmt.Errorf("sampling.%s must lie between %v and %v", key, low, high)
}
