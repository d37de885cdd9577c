// Package secrets tells credentials from other environment variables, and keeps their values out
// of what furrow records.
package secrets

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/proc"
)

// looksSecret reports whether a variable's name suggests a credential.
func looksSecret(name string) bool {
	name = "_" + strings.ToUpper(name)
	has := func(part string) bool { return strings.Contains(name, part) }
	ends := func(end string) bool { return strings.HasSuffix(name, end) }
	isSwitch := (has("_SKIP_") || has("_USE_")) && (ends("_AUTH") || ends("_CHECK"))
	if isSwitch || slices.ContainsFunc([]string{"_TTL_MS", "_MECHANISM", "_HOSTS", "_ENABLED"}, ends) {
		return false // a setting about credentials, such as CLAUDE_CODE_SKIP_BEDROCK_AUTH
	}
	return slices.ContainsFunc([]string{"SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "WEBHOOK", "_ACCESS_KEY", "_PRIVATE_KEY", "_API_KEY"}, has) ||
		slices.ContainsFunc([]string{"TOKEN", "_KEY", "APIKEY", "_PASS", "_PAT", "_AUTH", "_AUTH_SOCK", "_CONNECTION_STRING", "MYSQL_PWD"}, ends)
}

// A Vault is the person's environment, and knows which of its variables are secret.
type Vault struct {
	env    proc.Env
	names  []string // sorted
	values [][]byte // longest first
}

// shortest is the length below which a value is not redacted: it would turn up in any text.
const shortest = 6

const mask = "[redacted]"

// New sorts an environment. The variables in also are secret whatever they are called.
func New(env proc.Env, also ...string) *Vault {
	v := &Vault{env: env}
	for _, entry := range env {
		if name, _, _ := strings.Cut(entry, "="); env.Get(name) != "" && (looksSecret(name) || slices.Contains(also, name)) {
			v.names = append(v.names, name)
		}
	}
	slices.Sort(v.names)
	v.names = slices.Compact(v.names)
	v.Mask(env, v.names...)
	return v
}

// Mask has the values of further variables redacted: the named ones, and those that look secret.
func (v *Vault) Mask(env proc.Env, names ...string) {
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if !looksSecret(name) && !slices.Contains(names, name) {
			continue
		}
		// A key of many lines is often printed a line at a time.
		for line := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == '\n' || r == '\r' }) {
			if line = strings.TrimSpace(line); len(line) >= shortest {
				v.values = append(v.values, []byte(line))
			}
		}
	}
	slices.SortFunc(v.values, func(a, b []byte) int { return cmp.Or(len(b)-len(a), bytes.Compare(a, b)) })
	v.values = slices.CompactFunc(v.values, bytes.Equal)
}

// All returns the whole environment.
func (v *Vault) All() proc.Env { return v.env }

// Withheld names the secrets that Env leaves out.
func (v *Vault) Withheld(allowed ...string) []string {
	return slices.DeleteFunc(slices.Clone(v.names), func(name string) bool { return slices.Contains(allowed, name) })
}

// Env returns the environment with no secrets but the allowed ones.
func (v *Vault) Env(allowed ...string) proc.Env {
	withheld := v.Withheld(allowed...)
	return v.env.Without(func(name string) bool { return slices.Contains(withheld, name) })
}

// Redact masks every secret value in s.
func (v *Vault) Redact(s string) string {
	for _, value := range v.values {
		s = strings.ReplaceAll(s, string(value), mask)
	}
	return s
}

// A Writer redacts a stream, in which a value may straddle two writes.
type Writer struct {
	vault *Vault
	to    io.Writer
	held  []byte
}

// Writer returns a Writer, which must be flushed at the end.
func (v *Vault) Writer(to io.Writer) *Writer { return &Writer{vault: v, to: to} }

func (w *Writer) Write(p []byte) (int, error) {
	if len(w.vault.values) == 0 {
		return w.to.Write(p)
	}
	before := len(w.held)
	w.held = append(w.held, p...)
	// No value spans lines, so whole lines are safe to pass on; so is most of an endless one.
	end := 0
	if at := bytes.LastIndexAny(p, "\r\n"); at >= 0 {
		end = before + at + 1
	}
	if longest := len(w.vault.values[0]); len(w.held)-end > 64<<10+longest {
		end = w.vault.cut(w.held, len(w.held)-longest)
	}
	_, err := io.WriteString(w.to, w.vault.Redact(string(w.held[:end])))
	w.held = w.held[:copy(w.held, w.held[end:])]
	return len(p), err
}

// cut returns the last place in text, up to limit, that lies inside no value.
func (v *Vault) cut(text []byte, limit int) int {
	for at := limit; at > 0; at-- {
		if !slices.ContainsFunc(v.values, func(value []byte) bool { return bytes.Contains(text[max(0, at-len(value)+1):at+len(value)-1], value) }) {
			return at
		}
	}
	return limit // values overlap all the way, and the text cannot be held for ever
}

// Flush passes on the last, unfinished line.
func (w *Writer) Flush() {
	if len(w.held) > 0 {
		_, _ = io.WriteString(w.to, w.vault.Redact(string(w.held)))
	}
	w.held = nil
}
