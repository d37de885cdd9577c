package parcel

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/confine/secrets"
)

// A sieve knows the values that must not leave. In furrow's records and settings it puts ${NAME} in their
// place. In the work it can only find them, since any change there would break what names it by its hash.
type sieve struct {
	allowed []string // names whose values may travel
	secrets []secret // the longest first
	files   []string // that a secret variable names in place of holding a value
	wanted  []string // the secret variables that the settings name
	urls    int
}

type secret struct {
	name  string
	value []byte
}

// shortest is the length below which a value would turn up in any text.
const shortest = 6

func (s *sieve) knows(value string) bool {
	return slices.ContainsFunc(s.secrets, func(k secret) bool { return string(k.value) == value })
}

func (s *sieve) add(name, value string) {
	if slices.Contains(s.allowed, name) {
		return
	}
	if info, err := os.Stat(value); err == nil && filepath.IsAbs(value) {
		if info.Mode().IsRegular() {
			s.files = append(s.files, value)
		}
		return
	}
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) < shortest || strings.HasPrefix(line, "-----") { // the frame of a PEM key
			continue
		}
		// A transcript has it as JSON does, in Go's way or in others'.
		escaped := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(line)
		quoted, _ := json.Marshal(line)
		for _, form := range []string{line, escaped, string(quoted[1 : len(quoted)-1])} {
			if !s.knows(form) {
				s.secrets = append(s.secrets, secret{name, []byte(form)})
			}
		}
	}
	slices.SortStableFunc(s.secrets, func(a, b secret) int { return len(b.value) - len(a.value) })
}

var (
	address     = regexp.MustCompile(`https?://[^\s'"\\]+`)
	urlPassword = regexp.MustCompile(`://[^\s/:@]*:([^\s/@$]+)@`)
	bearer      = regexp.MustCompile(`(?i)authorization: *\w+ +([\w.~+/=-]+)`)
	longWord    = regexp.MustCompile(`[[:alnum:]]{16,}`)
	assignment  = regexp.MustCompile(`(\w+)=\\?['"]?([^\s'"&;$\\]+)`)
)

// learnEnv takes the secret variables of an environment, and the passwords in its addresses.
func (s *sieve) learnEnv(env proc.Env) {
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if len(secrets.New(proc.Env{entry}, s.wanted...).Withheld()) > 0 {
			s.add(name, value)
		} else if match := urlPassword.FindStringSubmatch(value); match != nil {
			s.add(name+"_PASSWORD", match[1])
		}
	}
}

// learnEnvFile is learnEnv for a file, which need not exist.
func (s *sieve) learnEnvFile(path string, env proc.Env) error {
	if !disk.Exists(disk.RealPath(path)) {
		return nil
	}
	c := configs.Config{Sandbox: configs.Sandbox{EnvFile: path}}
	alone, _ := c.Environment("", nil) // with the values that env overrides
	all, err := c.Environment("", env)
	s.learnEnv(slices.Concat(alone, all))
	for _, entry := range alone { // in such a file, a value that looks random is a key whatever it is called
		name, value, _ := strings.Cut(entry, "=")
		if slices.ContainsFunc(longWord.FindAllString(value, -1), func(word string) bool { return strings.ContainsAny(word, "0123456789") }) {
			s.add(name, value)
		}
	}
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return err
}

// learnText takes the credentials that are written out in settings or in a command.
func (s *sieve) learnText(text string) {
	for _, match := range assignment.FindAllStringSubmatch(text, -1) {
		if name := strings.ToUpper(match[1]); len(secrets.New(proc.Env{name + "=" + match[2]}).Withheld()) > 0 {
			s.add(name, match[2])
		}
	}
	for _, match := range urlPassword.FindAllStringSubmatch(text, -1) {
		s.add("URL_PASSWORD", match[1])
	}
	for _, match := range bearer.FindAllStringSubmatch(text, -1) {
		s.add("AUTH_TOKEN", match[1])
	}
}

// learnSettings takes the addresses and tokens of notifications, and notes which variables are secret.
func (s *sieve) learnSettings(c configs.Config) {
	hasVariables := func(setting string) bool {
		return setting != os.Expand(setting, func(name string) string {
			s.wanted = append(s.wanted, name)
			return ""
		})
	}
	for _, url := range append(slices.Clone(c.Notify.URLs), address.FindAllString(c.Notify.Command, -1)...) {
		if !hasVariables(url) && !s.knows(url) {
			s.urls++
			s.add(fmt.Sprint("NOTIFY_URL_", s.urls), url)
		}
	}
	if token := c.Notify.Telegram.Token; !hasVariables(token) {
		s.add("TELEGRAM_TOKEN", token)
	}
	s.wanted = append(s.wanted, c.Sandbox.Secrets...)
	for _, capability := range c.Capabilities {
		if capability.Secret != "" {
			s.wanted = append(s.wanted, capability.Secret)
		}
	}
}

// in names the secrets that some bytes hold.
func (s *sieve) in(data []byte) (names []string) {
	for _, k := range s.secrets {
		if bytes.Contains(data, k.value) && !slices.Contains(names, k.name) {
			names = append(names, k.name)
		}
	}
	return names
}

func (s *sieve) redact(data []byte) []byte {
	for _, k := range s.secrets {
		if bytes.Contains(data, k.value) {
			data = bytes.ReplaceAll(data, k.value, []byte("${"+k.name+"}"))
		}
	}
	return data
}

var (
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*":?`)
	hash       = regexp.MustCompile(`^[0-9a-f]{12,}$`)
)

// redactJSON is redact for the text in a line of JSON. Keys, numbers and hashes stay as they are.
func (s *sieve) redactJSON(line []byte) []byte {
	if len(s.in(line)) == 0 {
		return line
	}
	return jsonString.ReplaceAllFunc(line, func(quoted []byte) []byte {
		var text string
		if json.Unmarshal(quoted, &text) != nil || hash.MatchString(text) && !s.knows(text) {
			return quoted
		}
		clean, _ := json.Marshal(string(s.redact([]byte(text))))
		return clean
	})
}

// find names the secrets in a stream. buffer is for it to work in.
func (s *sieve) find(r io.Reader, buffer []byte) (names []string, err error) {
	overlap := min(len(s.secrets[0].value), len(buffer)/2)
	for kept := 0; ; kept = copy(buffer, buffer[len(buffer)-overlap:]) {
		n, err := io.ReadFull(r, buffer[kept:])
		if names = append(names, s.in(buffer[:kept+n])...); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return names, nil
		} else if err != nil {
			return names, err
		}
	}
}
