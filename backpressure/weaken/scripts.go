package weaken

import (
	"path"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/text"
)

// command is a simple command of a shell script, as words without their quotes. What follows || or | is part of it.
type command []string

var (
	shellWord = lazy(`#.*|\n|&&|\|\||;|(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|\$\{?#|[^\s;&|]|[<>]&)+|\S`)
	unquote   = strings.NewReplacer(`"`, "", "'", "")
	// These flags leave tests out, in go test, pytest, cargo, jest, vitest, mocha and node.
	narrowing = lazy(`^(?:-k|-m|-t|-g|--?(?:run|skip|short|list|ignore|ignore-glob|deselect|exclude|grep|collect-only|co|no-run|lf|last-failed|lib|onlyChanged|passWithNoTests|testNamePattern|testPath\w+|test-(?:name|skip)-pattern|test-only))(?:=|$)`)
	runner    = lazy(`^(?:.*/)?(?:test|pytest|unittest|jest|vitest|mocha|tape|tap|ava|rspec|tox|--test|vet|clippy|eslint|ruff|mypy|tsc)$`)
	setting   = lazy(`^\w+=`)
	checking  = lazy(`(?i)test|check|lint|verify|^ci$`)
)

func commandsOf(script string) (commands []command) {
	var words command
	for _, word := range append(shellWord().FindAllString(strings.ReplaceAll(script, "\\\n", " "), -1), "\n") {
		switch {
		case word[0] == '#', len(words) == 0 && oneOf(word, "then do else { }"):
		case word == "\n" && len(words) > 0 && oneOf(words[len(words)-1], "| ||"):
		case word == "\n", word == ";", word == "&&":
			if len(words) > 0 {
				commands, words = append(commands, words), nil
			}
		case slices.Contains(words, "||") && oneOf(words[len(words)-1], "echo printf"): // a message may change
		default:
			words = append(words, unquote.Replace(word))
		}
	}
	return commands
}

// checks reports whether a command can make its script fail on purpose.
func (c command) checks() bool {
	switch {
	case c[0] == "set":
		return false
	case len(c) == 1 && setting().MatchString(c[0]):
		return expected().MatchString(c[0])
	case oneOf(c[0], "echo printf cat"):
		return slices.Contains(c, "|")
	case len(c) > 1 && oneOf(c[1], "install ci download fetch sync"):
		return false
	}
	return !oneOf(c[0], "true : fi done esac cd export local mkdir rm cp mv touch chmod trap sleep source . shift") && !c.succeeds() && !strings.Contains(c[0], "=$(mktemp")
}

func (c command) succeeds() bool { return c[0] == "exit" && (len(c) == 1 || c[1] == "0") }

// keeps reports whether a command checks all that an old one did. A test runner may gain or lose
// options and be given more files; anything else must stay as it was.
func (c command) keeps(old command) bool {
	at := slices.IndexFunc(old, runner().MatchString)
	if at < 0 || old[0] == "test" || slices.Equal(c, old) {
		return slices.Equal(c, old)
	}
	own := slices.Index(c, old[at])
	if own < 0 || !c.checks() || c[0] != old[0] && strings.IndexAny(c[0], "-!") == 0 {
		return false
	}
	was, now := old[at+1:], c[own+1:]
	for _, word := range []string{"||", "|", "&"} {
		if slices.Contains(now, word) && !slices.Contains(was, word) && !slices.Contains(now, "exit") {
			return false
		}
	}
	return !narrows(was, now) && covers(pathsIn(now), pathsIn(was))
}

// narrows reports whether arguments have gained an option that leaves tests out, or changed its value.
func narrows(before, after []string) bool {
	for i, word := range after {
		if !narrowing().MatchString(word) {
			continue
		}
		option := after[i : i+1]
		if i+1 < len(after) && !strings.Contains(word, "=") && !strings.HasPrefix(after[i+1], "-") {
			option = after[i : i+2]
		}
		if !within(option, before) {
			return true
		}
	}
	return false
}

// pathsIn returns the arguments that look like files or folders of tests.
func pathsIn(arguments []string) (paths []string) {
	for _, word := range arguments {
		if oneOf(word, "| || > >>") {
			break
		}
		if strings.IndexAny(word, "->") != 0 && !strings.Contains(word, "=") && (strings.Contains(word, "/") || strings.Contains(word, "test")) {
			paths = append(paths, word)
		}
	}
	return paths
}

// covers reports whether paths or globs take in all the old ones. To name none is to name them all.
func covers(paths, old []string) bool {
	if len(old) == 0 {
		return len(paths) == 0 || slices.ContainsFunc(paths, func(p string) bool { return oneOf(path.Clean(p), ". ... test tests") })
	}
	return len(paths) == 0 || !slices.ContainsFunc(old, func(was string) bool {
		return !slices.ContainsFunc(paths, func(now string) bool {
			was, now := path.Clean(was), path.Clean(now)
			dir, _, _ := strings.Cut(strings.TrimSuffix(now, "..."), "**")
			matches, _ := path.Match(now, was)
			return matches || was == now || oneOf(now, ". ...") || strings.HasPrefix(was, path.Clean(dir)+"/")
		})
	})
}

func isMakefile(name string) bool { return oneOf(path.Base(name), "Makefile GNUmakefile makefile") }

// recipes returns what a Makefile runs for its first target and those that look like checks. Their
// prerequisites count as commands too.
func recipes(makefile string) string {
	var script strings.Builder
	wanted, first := false, true
	for line := range strings.Lines(strings.ReplaceAll(makefile, "\\\n", " ")) {
		if recipe, is := strings.CutPrefix(line, "\t"); is {
			if wanted {
				script.WriteString(strings.TrimLeft(recipe, "@ \t"))
			}
		} else if target, rest, is := strings.Cut(line, ":"); is && !strings.ContainsAny(target, "=#.") && !strings.HasPrefix(rest, "=") {
			wanted, first = first && !strings.Contains(makefile, "test") || checking().MatchString(target), false
			needs, recipe, _ := strings.Cut(rest, ";")
			needs, _, _ = strings.Cut(needs, "#")
			for need := range strings.FieldsSeq(needs) {
				if wanted && checking().MatchString(need) {
					script.WriteString("needs " + target + ":" + need + "\n")
				}
			}
			if wanted {
				script.WriteString(recipe + "\n")
			}
		}
	}
	return script.String()
}

func inScripts(files []File) (found []Finding) {
	read := func(name string, content []byte) []command {
		if isMakefile(name) {
			return commandsOf(recipes(string(content)))
		}
		return commandsOf(string(content))
	}
	var all []command // a command may move to another script, if it is new there
	for _, f := range files {
		was := spellings(read(f.Path, f.Before))
		all = append(all, slices.DeleteFunc(read(f.Path, f.After), func(c command) bool { return was[c.String()] })...)
	}
	for _, f := range files {
		what := scriptLoss(read(f.Path, f.Before), read(f.Path, f.After), all)
		if what != "" && f.After == nil {
			what = path.Base(f.Path) + " was removed"
		}
		if what != "" {
			found = append(found, Finding{f.Path, what})
		}
	}
	return found
}

func (c command) String() string { return strings.Join(c, " ") }

func spellings(commands []command) map[string]bool {
	all := map[string]bool{}
	for _, c := range commands {
		all[c.String()] = true
	}
	return all
}

// scriptLoss says how a script checks less than it did, or nothing.
func scriptLoss(before, after, elsewhere []command) string {
	kept := spellings(slices.Concat(after, elsewhere))
	runners := slices.DeleteFunc(slices.Concat(after, elsewhere), func(c command) bool { return !slices.ContainsFunc(c, runner().MatchString) })
	for _, old := range before {
		if old.checks() && !kept[old.String()] && !slices.ContainsFunc(runners[:min(len(runners), maxHolders)], func(c command) bool { return c.keeps(old) }) {
			return "the command `" + text.Line(old.String(), 60) + "` was removed or changed"
		}
	}
	if len(before) > 0 && len(after) > 0 && escapes(after) > escapes(before) {
		return "it can now succeed though a check fails"
	}
	return ""
}

// escapes counts the ways in which a script succeeds whatever its checks say.
func escapes(commands []command) (n int) {
	strict := false // the first failure ends the script
	for i, c := range commands {
		isLast := i == len(commands)-1
		switch {
		case c[0] == "set" && len(c) > 1 && strings.Contains(c[1], "e"):
			strict = c[1][0] == '-'
			if strict {
				n--
			} else {
				n++
			}
		case c.succeeds() && (!isLast || !strict), len(c) > 2 && c[len(c)-3] == "||" && c[len(c)-2:].succeeds(), c[0] == "skip",
			c.String() == "if false", isLast && i > 0 && !strict && oneOf(c[0], "true :") && commands[i-1].checks():
			n++
		}
	}
	return n
}
