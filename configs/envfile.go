package configs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/proc"
)

// Environment returns env with the task's env_file added. Where both set a variable, env wins.
func (c Config) Environment(dir string, env proc.Env) (proc.Env, error) {
	if c.Sandbox.EnvFile == "" {
		return env, nil
	}
	vars, err := readEnvFile(Resolve(dir, c.Sandbox.EnvFile), env)
	if err != nil {
		return nil, fmt.Errorf("cannot use [sandbox] env_file: %w", err)
	}
	return slices.Concat(env, vars.Without(func(name string) bool { return env.Get(name) != "" })), nil
}

// readEnvFile reads NAME=value lines as a shell would, but runs nothing: quotes, comments, "export"
// and $NAME are understood, and a command substitution is an error. $NAME takes its value from
// earlier lines, else from env. Errors never quote a line, which may hold a secret.
func readEnvFile(path string, env proc.Env) (proc.Env, error) {
	source, err := readText(path, maxConfigSize)
	if err != nil {
		return nil, err
	}
	vars, err := parseEnv(source, env)
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return vars, nil
}

func parseEnv(source string, env proc.Env) (proc.Env, error) {
	r := envReader{rest: source, env: env, known: map[string]string{}}
	var vars proc.Env
	for r.skip(" \t\n"); r.rest != ""; r.skip(" \t\n") {
		start := len(source) - len(r.rest)
		name, assigned := r.line()
		if r.problem != "" {
			return nil, fmt.Errorf("line %d %s", 1+strings.Count(source[:start], "\n"), r.problem)
		}
		if assigned {
			vars = append(vars, name+"="+r.known[name])
		}
	}
	return vars, nil
}

// An envReader works through an env file. What a shell would read in some other way is a problem,
// which ends the reading. A shell's parser cannot do this job: an unquoted value may hold blanks and
// such marks as & ; and *(, as addresses and passwords do.
type envReader struct {
	rest    string
	env     proc.Env
	known   map[string]string
	size    int // of all that has been expanded
	depth   int // of ${NAME:-...} within one another
	problem string
}

const blanks = " \t\u00a0"

func (r *envReader) fail(problem string) { r.problem, r.rest = cmp.Or(r.problem, problem), "" }

func (r *envReader) take(n int) (taken string) {
	taken, r.rest = r.rest[:n], r.rest[n:]
	return taken
}

func (r *envReader) skip(set string) string {
	return r.take(len(r.rest) - len(strings.TrimLeft(r.rest, set)))
}

func (r *envReader) eat(prefix string) (found bool) {
	r.rest, found = strings.CutPrefix(r.rest, prefix)
	return found
}

func (r *envReader) name() string {
	return r.skip("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")
}

// endOfLine moves past a comment, and reports whether the line holds nothing more.
func (r *envReader) endOfLine(afterBlank bool) bool {
	if afterBlank && strings.HasPrefix(r.rest, "#") {
		comment, _, _ := strings.Cut(r.rest, "\n")
		r.take(len(comment))
	}
	return r.rest == "" || r.rest[0] == '\n'
}

func (r *envReader) line() (name string, assigned bool) {
	if r.skip(blanks); r.endOfLine(true) {
		return "", false
	}
	name = r.name()
	if r.skip(blanks) != "" && name == "export" {
		if name = r.name(); r.endOfLine(r.skip(blanks) != "") {
			return "", false // every variable is exported as it is
		}
	}
	if name == "" || !r.eat("=") {
		r.fail("is not of the form NAME=value")
		return "", false
	}
	r.known[name] = r.value()
	return name, true
}

// value reads to the end of the line. Unlike a shell it allows blanks in an unquoted value, as
// other readers of such files do.
func (r *envReader) value() string {
	var out strings.Builder
	for first := true; ; first = false {
		gap := r.skip(blanks)
		if r.endOfLine(gap != "") {
			return out.String()
		}
		ahead := *r
		switch {
		case first && r.rest[0] == '(':
			r.fail("holds an array; write its words in one pair of quotes")
		case !first && ahead.name() != "" && ahead.eat("="):
			r.fail(twoThings)
		case first && ahead.eat("~") && (ahead.rest == "" || strings.IndexByte("/ \t\n", ahead.rest[0]) >= 0):
			r.take(1)
			out.WriteString(r.lookUp("HOME"))
		case !first:
			out.WriteString(gap)
		}
		r.text(&out, " \t\n", false)
	}
}

const twoThings = "seems to hold more than one assignment or command; give each a line, or put the value in quotes"

// text reads up to an unquoted byte of ends. quoted says that it lies within double quotes.
func (r *envReader) text(out *strings.Builder, ends string, quoted bool) {
	for r.rest != "" && strings.IndexByte(ends, r.rest[0]) < 0 {
		switch c := r.take(1); {
		case c == "'" && !quoted:
			literal, _, _ := strings.Cut(r.rest, "'")
			out.WriteString(r.take(len(literal)))
			r.close("'")
		case c == `"`:
			r.text(out, `"`, true)
			r.close(`"`)
		case c == "`" || c == "$" && r.eat("("):
			r.fail("would run a command; write the value itself, or put it in single quotes")
		case c == `\` && r.rest != "" && (!quoted || strings.IndexByte("$`\"\\\n", r.rest[0]) >= 0):
			out.WriteString(strings.TrimPrefix(r.take(1), "\n"))
		case c == "$":
			out.WriteString(r.expansion(quoted))
		case c == ";" && !quoted && (r.rest == "" || strings.IndexByte(" \t\n", r.rest[0]) >= 0):
			r.fail(twoThings)
		default:
			out.WriteString(c)
		}
	}
}

func (r *envReader) close(mark string) {
	if !r.eat(mark) {
		r.fail("has a quote or a brace that is never closed")
	}
}

// expansion reads what follows the $ of $NAME, ${NAME} or ${NAME:-default}.
func (r *envReader) expansion(quoted bool) string {
	const unsupported = "has a $ that is not $NAME, ${NAME} or ${NAME:-default}; if it is part of the value, put that in single quotes"
	braced := r.eat("{")
	switch name := r.name(); {
	case name == "" && !braced && (r.rest == "" || !strings.ContainsAny(r.rest[:1], "$!#?*@-[") && (quoted || !strings.ContainsAny(r.rest[:1], `'"`))):
		return "$"
	case name == "" || name[0] <= '9':
	case !braced || r.eat("}"):
		return r.lookUp(name)
	case r.depth < 10 && r.eat(":-"):
		var fallback strings.Builder
		r.depth++
		if !quoted && r.eat("~/") {
			fallback.WriteString(r.lookUp("HOME") + "/")
		}
		r.text(&fallback, "}", quoted)
		r.depth--
		r.close("}")
		return cmp.Or(r.lookUp(name), fallback.String())
	}
	r.fail(unsupported)
	return ""
}

func (r *envReader) lookUp(name string) string {
	value, ok := r.known[name]
	if !ok {
		value = r.env.Get(name)
	}
	if r.size += len(value); r.size > maxConfigSize {
		r.fail("expands to too much text")
	}
	return value
}
