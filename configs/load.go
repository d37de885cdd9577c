package configs

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/text"
)

// maxConfigSize bounds furrow.toml and env files, far above any real one.
const maxConfigSize = 256 << 10

// Load reads the settings of the task in dir, over the person's own defaults. A task with no furrow.toml
// gets the defaults. An unknown key or a bad value is an error that names the file and the line.
func Load(dir string) (Config, error) {
	sources, err := ReadSources(dir, os.Environ())
	if err != nil {
		return Config{}, err
	}
	return sources.Parse(dir, os.Environ())
}

func readText(path string, limit int64) (string, error) {
	data, err := disk.Read(path, limit)
	if err != nil {
		return "", err
	}
	content, err := text.Decode(data)
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w", path, err)
	}
	return content, nil
}

// Parse returns the settings that a furrow.toml gives by itself.
func Parse(source, dir string, env []string) (Config, error) {
	return Sources{Task: source}.Parse(dir, env)
}

// Parse is Load for files that have been read already.
func (s Sources) Parse(dir string, env []string) (Config, error) {
	source, lines, err := s.merge(env)
	if err != nil {
		return Config{}, err
	}
	c := defaults()
	if err := toml.Unmarshal([]byte(source), &c); err != nil {
		return Config{}, syntaxError(FileName, source, err)
	}
	if err := c.adoptAnima(dir, env, lines); err != nil {
		return Config{}, err
	}
	for i := range c.Gates {
		keep(&c.Gates[i].Name, c.Gates[i].Run)
		keep(&c.Gates[i].When, everyStep)
		if !lines.has(fmt.Sprintf("gate.%d.timeout", i)) {
			c.Gates[i].Timeout = defaultGateTimeout
		}
	}
	return c, c.check(lines)
}

// Resolve makes a path from furrow.toml absolute: ~ is the home directory, and a relative path
// starts at the task directory.
func Resolve(dir, path string) string {
	if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || rest[0] == '/') {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
