// Package pattern matches paths against gitignore-style patterns. Paths are relative and use
// forward slashes.
package pattern

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

type rule struct {
	glob     string
	negated  bool
	dirOnly  bool
	anchored bool // matched against the whole path, not just the last name
}

// List is a list of patterns, in which the last one that matches decides.
type List []rule

// wireRule is a rule as it goes to another machine.
type wireRule struct {
	Glob                       string
	Negated, DirOnly, Anchored bool
}

// MarshalJSON implements json.Marshaler.
func (r rule) MarshalJSON() ([]byte, error) {
	return json.Marshal(wireRule{r.glob, r.negated, r.dirOnly, r.anchored})
}

// UnmarshalJSON implements json.Unmarshaler.
func (r *rule) UnmarshalJSON(data []byte) error {
	var w wireRule
	err := json.Unmarshal(data, &w)
	*r = rule{w.Glob, w.Negated, w.DirOnly, w.Anchored}
	return err
}

// Parse reads the lines of a .gitignore file.
func Parse(content string) List {
	var list List
	for line := range strings.Lines(strings.TrimPrefix(content, "\ufeff")) {
		if r, ok := parseRule(strings.TrimRight(line, "\r\n")); ok && line[0] != '#' {
			list = append(list, r)
		}
	}
	return list
}

// New makes a list from a setting. Unlike git it reads "./tests" as "/tests".
func New(patterns ...string) List {
	var list List
	for _, p := range patterns {
		if strings.HasPrefix(strings.TrimPrefix(p, "!"), "./") {
			p = strings.Replace(p, "./", "/", 1)
		}
		if r, ok := parseRule(p); ok {
			list = append(list, r)
		}
	}
	return list
}

// Paths makes a list that matches exactly these paths.
func Paths(paths ...string) List {
	list := make(List, len(paths))
	for i, p := range paths {
		list[i] = rule{glob: escape(path.Clean(p)), anchored: true}
	}
	return list
}

func escape(literal string) string {
	var b strings.Builder
	for _, c := range []byte(literal) {
		if strings.IndexByte(`\*?[]{}`, c) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(c)
	}
	return b.String()
}

// Check explains why a pattern in a setting could never match.
func Check(p string) error {
	list := New(p)
	switch {
	case len(list) == 0 || !doublestar.ValidatePattern(list[0].glob):
		return fmt.Errorf("%q is not a gitignore-style pattern", p)
	case slices.Contains(strings.Split(list[0].glob, "/"), "."):
		return fmt.Errorf(`%q can match no path; leave out the ".", or write "*" for everything`, p)
	case slices.Contains(strings.Split(p, "/"), ".."):
		return fmt.Errorf("%q leads out of the task directory", p)
	case strings.ContainsAny(p, "{}") && strings.Contains(p, ","):
		return fmt.Errorf("%q: gitignore-style patterns have no {a,b}; write one pattern for each", p)
	case strings.Contains(strings.NewReplacer(`\[`, "", `\]`, "", `\ `, "", `\!`, "", `\?`, "").Replace(p), `\`):
		return fmt.Errorf("%q: write paths with forward slashes", p)
	}
	return nil
}

func parseRule(line string) (r rule, ok bool) {
	trimmed := strings.TrimRight(line, " ")
	if backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`)); backslashes%2 == 1 && trimmed != line {
		trimmed += " " // that one is escaped
	}
	line, r.negated = strings.CutPrefix(trimmed, "!")
	line, r.dirOnly = strings.CutSuffix(line, "/")
	r.anchored = strings.Contains(line, "/")
	r.glob, ok = translate(strings.TrimPrefix(line, "/"))
	return r, ok
}

// Under returns the list as seen from a directory further up, dir being the way down. Patterns
// without a slash go on matching at any depth: everywhere, or only below dir.
func (l List) Under(dir string, everywhere bool) List {
	if dir == "" || dir == "." {
		return l
	}
	l = slices.Clone(l)
	for i, r := range l {
		switch {
		case r.anchored:
			l[i].glob = escape(dir) + "/" + r.glob
		case !everywhere:
			l[i].glob, l[i].anchored = escape(dir)+"/**/"+r.glob, true
		}
	}
	return l
}

// Decide applies the list to one path, leaving its parents aside.
func (l List) Decide(p string, isDir bool) (matched, decided bool) {
	for _, r := range slices.Backward(l) {
		subject := p
		if !r.anchored {
			subject = path.Base(p)
		}
		if (isDir || !r.dirOnly) && doublestar.MatchUnvalidated(r.glob, subject) {
			return !r.negated, true
		}
	}
	return false, false
}

// Covers reports whether the list takes in a path, by its own name or a parent's. The deepest
// match decides, so that "tests/", "!tests/new/" means what it says.
func (l List) Covers(p string, isDir bool) bool {
	for ; len(l) > 0 && p != "." && p != "/"; p, isDir = path.Dir(p), true {
		if matched, decided := l.Decide(p, isDir); decided {
			return matched
		}
	}
	return false
}

// Reaches reports whether a pattern could match something inside dir. Patterns that match at any
// depth count only if floating is true.
func (l List) Reaches(dir string, floating bool) bool {
	return slices.ContainsFunc(l, func(r rule) bool { return !r.negated && r.reaches(dir, floating) })
}

func (r rule) reaches(dir string, floating bool) bool {
	if !r.anchored {
		return floating
	}
	globs := strings.Split(strings.ReplaceAll(r.glob, noneOf, "[!"), "/")
	for i, name := range strings.Split(dir, "/") {
		if globs[i] == "**" {
			return floating || i > 0
		}
		if i == len(globs)-1 || !doublestar.MatchUnvalidated(globs[i], name) {
			return false
		}
	}
	return true
}

// Within returns the list as seen from a directory further down, dir being the way there.
func (l List) Within(dir string) (within List) {
	if dir == "" || dir == "." {
		return l
	}
	for _, r := range l {
		globs := []string{r.glob}
		if r.anchored {
			globs = below(strings.Split(strings.ReplaceAll(r.glob, noneOf, "[!"), "/"), strings.Split(dir, "/"))
		}
		for _, r.glob = range globs {
			within = append(within, r)
		}
	}
	return within
}

// below returns what may be left of a glob once its first parts have matched some directories.
func below(globs, dirs []string) []string {
	switch {
	case len(globs) == 0:
		return nil
	case len(dirs) == 0:
		return []string{strings.Join(globs, "/")}
	case globs[0] == "**":
		return append(below(globs, dirs[1:]), below(globs[1:], dirs)...)
	case doublestar.MatchUnvalidated(globs[0], dirs[0]):
		return below(globs[1:], dirs[1:])
	}
	return nil
}
