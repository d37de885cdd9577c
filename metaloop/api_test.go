package metaloop_test

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/metaloop"
)

// offered has a line for each field and method that another program can reach from the API.
func offered() (lines []string) {
	seen := map[reflect.Type]bool{}
	var visit func(reflect.Type)
	visit = func(t reflect.Type) {
		for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		if seen[t] || !strings.Contains(t.PkgPath(), "furrow") || strings.Contains(t.PkgPath(), "internal") {
			return
		}
		seen[t], lines = true, append(lines, fmt.Sprintf("type %s %s", t, t.Kind()))
		for method := range reflect.PointerTo(t).Methods() {
			lines = append(lines, fmt.Sprintf("method %s.%s %s", t, method.Name, method.Type))
		}
		if t.Kind() != reflect.Struct {
			return
		}
		for _, field := range reflect.VisibleFields(t) {
			if field.IsExported() && field.Name != "Watch" { // which is for furrow's own commands
				lines = append(lines, fmt.Sprintf("field %s.%s %s", t, field.Name, field.Type))
				visit(field.Type)
			}
		}
	}
	for _, t := range []reflect.Type{
		reflect.TypeFor[configs.Config](), reflect.TypeFor[configs.Flags](), reflect.TypeFor[metaloop.Options](),
		reflect.TypeFor[metaloop.Result](), reflect.TypeFor[metaloop.Running](), reflect.TypeFor[metaloop.Event](),
	} {
		visit(t)
	}
	return append(lines, fmt.Sprintf("func configs.Load %T", configs.Load), fmt.Sprintf("func metaloop.Run %T", metaloop.Run),
		fmt.Sprintf("func metaloop.Start %T", metaloop.Start))
}

// testdata/api.txt holds what releases have offered. Lines are added to it, and never changed.
func TestReleasedAPIStillHolds(t *testing.T) {
	data, err := os.ReadFile("testdata/api.txt")
	if err != nil {
		t.Fatal(err)
	}
	released, now := strings.Split(strings.TrimSpace(string(data)), "\n"), offered()
	for _, line := range released {
		if !slices.Contains(now, line) {
			t.Errorf("a program may rely on this, which is gone: %s", line)
		}
	}
}
