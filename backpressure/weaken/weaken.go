// Package weaken finds the tests that a change removed, skipped or weakened.
package weaken

import (
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/pattern"
)

// File is a test file at the start of the run and now. Nil stands for a file that is absent.
type File struct {
	Path          string
	Before, After []byte
}

// Finding says what a test file lost.
type Finding struct{ Path, What string }

var tests = pattern.New("test/", "tests/", "__tests__/", "spec/", "testdata/", "*_test.*", "test_*.*", "*.test.*", "*.spec.*", "*_spec.*",
	"*Test.java", "*Tests.cs", "*Test.kt", "*Test.php", "test.*", "tests.*", "conftest.py", "pytest.ini", "tox.ini")

// IsTest reports whether a file may hold tests.
func IsTest(path string) bool { return tests.Covers(path, false) }

// Find lists the files that lost lines.
func Find(files []File) (found []Finding) {
	for _, f := range files {
		after := strings.Split(string(f.After), "\n")
		for line := range strings.SplitSeq(string(f.Before), "\n") {
			if f.After == nil || line != "" && !slices.Contains(after, line) {
				found = append(found, Finding{f.Path, "a line was removed or changed"})
				break
			}
		}
	}
	return found
}
