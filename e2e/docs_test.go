package e2e

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/furrow/furrow/internal/collapse"
	"github.com/furrow/furrow/internal/record/view"
)

func document(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("..", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestCommandReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	if newWorld(t).furrow(0, "manual") != document(t, "docs/commands.md") {
		t.Error("docs/commands.md is out of date: run make docs")
	}
}

// jsonFields lists a type's fields as the reference names them, with a dot for each level.
func jsonFields(t reflect.Type, prefix string) (names []string) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			inner := jsonFields(field.Type, prefix+name+".")
			if names = append(names, inner...); len(inner) == 0 {
				names = append(names, prefix+name)
			}
		}
	}
	return names
}

func TestJSONReferenceHasEveryFieldAndNoOther(t *testing.T) {
	t.Parallel()
	sections := strings.Split(document(t, "docs/json.md"), "\n## ")
	for i, want := range [][]string{
		jsonFields(reflect.TypeFor[view.Status](), ""),
		jsonFields(reflect.TypeFor[view.Launch](), ""),
		append(jsonFields(reflect.TypeFor[collapse.Report](), ""), "commit"),
	} {
		var got []string
		for _, row := range regexp.MustCompile("(?m)^\\| (`.*?`) \\|").FindAllStringSubmatch(sections[i+1], -1) {
			parent := ""
			for name := range strings.SplitSeq(strings.ReplaceAll(row[1], "`", ""), ", ") {
				if name[0] == '.' { // short for the same parent
					name = parent + name
				}
				parent, _, _ = strings.Cut(name, ".")
				got = append(got, name)
			}
		}
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Errorf("section %d has\n%v\nwant\n%v", i+1, got, want)
		}
	}
}

// Every link between the pages leads somewhere, and every furrow command in them is one that exists.
func TestPagesAreSound(t *testing.T) {
	t.Parallel()
	reference := document(t, "docs/commands.md")
	pages, _ := filepath.Glob("../docs/*.md")
	for _, page := range append(pages, "../README.md") {
		content := document(t, page[len("../"):])
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)(#[^)]*)?\)`).FindAllStringSubmatch(content, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s links to %s", page, link[1])
			}
		}
		for _, line := range regexp.MustCompile("(?m)(?:^    |`)furrow ([a-z]+)([^`#|\n]*)").FindAllStringSubmatch(content, -1) {
			for _, word := range append(regexp.MustCompile(` (--[a-z-]+)`).FindAllString(line[2], -1), "furrow "+line[1]) {
				if !strings.Contains(reference, "`"+strings.TrimSpace(word)) && word != " --help" {
					t.Errorf("%s has %q, and there is no %s", page, line[0], word)
				}
			}
		}
	}
}
