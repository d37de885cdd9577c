// Package weaken finds the tests that a change removed, skipped or weakened. It reads source as
// tokens, so that layout, quotes and comments make no difference. docs/tools.md has the rules.
package weaken

import (
	"bytes"
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/furrow/furrow/internal/base/pattern"
)

// File is a test file or a gate's script, at the start of the run and now. Nil stands for a file
// that is absent.
type File struct {
	Path          string
	Before, After []byte
}

// Finding says what a file lost, in a short phrase such as "TestParse was removed".
type Finding struct{ Path, What string }

// Find compares the files together, so that what moved from one to another is not lost.
func Find(files []File) []Finding {
	byKind := map[kind][]File{}
	for _, f := range files {
		f.Before, f.After = clean(f.Before), clean(f.After)
		k := kindOf(f)
		byKind[k] = append(byKind[k], f)
	}
	found := slices.Concat(inCode(byKind[code]), inScripts(byKind[script]), inSettings(byKind[settings]), inData(byKind[data]))
	slices.SortFunc(found, func(a, b Finding) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.What, b.What)) })
	return slices.Compact(found)
}

var (
	testPaths = patterns("test/ tests/ __tests__/ spec/ *_test.* test_*.* *.test.* *.spec.* *_spec.* *-test.* test-*.* test.* tests.* " +
		"*Test.java *Tests.java *Tests.cs *Test.kt *Test.php *.bats conftest.py")
	dataPaths     = patterns("testdata/ __snapshots__/ *.golden *.snap")
	settingsPaths = patterns("package.json pyproject.toml pytest.ini .pytest.ini pytest.toml tox.ini setup.cfg Cargo.toml .rspec .mocharc.* jest.config.* vitest.config.*")
	// These lie among tests, and say nothing of what is expected.
	bystanders = patterns("*.md *.rst README* LICENSE* .*ignore .gitkeep .gitattributes .eslintrc* .editorconfig tsconfig*.json " +
		"*requirements*.txt requirements/ *.lock *-lock.* go.mod go.sum Gemfile Dockerfile *.pyc *.log node_modules/ .github/")
)

// IsTest reports whether a file may hold tests, their expected data, or the settings that choose
// which of them run. Any Rust file may.
func IsTest(name string) bool {
	return dataPaths().Covers(name, false) || !bystanders().Covers(name, false) &&
		(testPaths().Covers(name, false) || settingsPaths().Covers(name, false) || path.Ext(name) == ".rs")
}

// kind is how a file is read.
type kind int

const (
	unread kind = iota
	code
	script
	settings
	data
)

func kindOf(f File) kind {
	content := f.Before
	if content == nil {
		content = f.After
	}
	switch {
	case dataPaths().Covers(f.Path, false):
		return data
	case settingsPaths().Covers(f.Path, false):
		return settings
	case languageOf(f.Path) != unknown:
		return code
	case isMakefile(f.Path), slices.Contains([]string{".sh", ".bash", ".bats"}, path.Ext(f.Path)), bytes.HasPrefix(content, []byte("#!")):
		return script
	case IsTest(f.Path):
		return data
	case bytes.IndexByte(content, 0) < 0 && path.Ext(f.Path) == "": // a gate runs it
		return script
	}
	return unread
}

// clean takes out what editors add. An absent file stays nil, and an empty one does not become so.
func clean(content []byte) []byte {
	if len(content) == 0 {
		return content
	}
	return append([]byte{}, bytes.ReplaceAll(bytes.TrimPrefix(content, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))...)
}

// within reports whether all of part occurs in whole, in order.
func within(part, whole []string) bool {
	for _, word := range whole {
		if len(part) > 0 && part[0] == word {
			part = part[1:]
		}
	}
	return len(part) == 0
}

// lazy compiles a pattern on first use, so that commands that read no tests start fast.
func lazy(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

func patterns(list string) func() pattern.List {
	return sync.OnceValue(func() pattern.List { return pattern.New(strings.Fields(list)...) })
}

// oneOf reports whether a word is in a list that is separated by spaces.
func oneOf(word, list string) bool {
	for other := range strings.FieldsSeq(list) {
		if word == other {
			return true
		}
	}
	return false
}
