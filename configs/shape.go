package configs

import (
	"cmp"
	"encoding"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/furrow/furrow/internal/base/text"
)

// A place is a table or key in the document, with the field that it fills.
type place struct {
	key   string
	field reflect.StructField
}

// checkShape walks the document beside the Config type, so that an unknown key or a value of the
// wrong kind is explained in the file's terms rather than in Go's.
func checkShape(file, source string) (document, keyLines, error) {
	whole := document{}
	if err := toml.Unmarshal([]byte(source), &whole); err != nil {
		return nil, nil, syntaxError(file, source, err)
	}
	lines := findLines(file, []byte(source))
	return whole, lines, checkTable(lines, place{field: reflect.StructField{Type: reflect.TypeFor[Config]()}}, whole)
}

func checkTable(lines keyLines, p place, table map[string]any) error {
	fields := tomlFields(p.field.Type)
	asWritten := func(a, b string) int {
		return cmp.Or(cmp.Compare(lines[subKey(p.key, a)].line, lines[subKey(p.key, b)].line), cmp.Compare(a, b))
	}
	for _, name := range slices.SortedFunc(maps.Keys(table), asWritten) {
		key := subKey(p.key, name)
		i := slices.IndexFunc(fields, func(f reflect.StructField) bool { return f.Tag.Get("toml") == name })
		if i < 0 {
			return lines.errorf(key, "unknown key %q; %s", text.Head(name, 100), suggestKey(name, p, fields))
		}
		if err := checkValue(lines, place{key, fields[i]}, table[name]); err != nil {
			return err
		}
	}
	return nil
}

func checkValue(lines keyLines, p place, value any) error {
	t := p.field.Type
	table, isTable := value.(map[string]any)
	list, isList := value.([]any)
	switch {
	case isTable && t.Kind() == reflect.Struct:
		return checkTable(lines, p, table)
	case isTable && isTableList(t):
		return lines.errorf(p.key, "write [[%s]], with double brackets", p.key)
	case isTable && t.Kind() != reflect.Slice:
		return lines.errorf(p.key, "%s is a key, not a table", p.key)
	case isList && t.Kind() == reflect.Struct && lines.has(subKey(p.key, "0")):
		return lines.errorf(p.key, "write [%s], with single brackets", p.key)
	case isList && t.Kind() == reflect.Slice:
		p.field.Type = t.Elem()
		for i, item := range list {
			if err := checkValue(lines, place{subKey(p.key, strconv.Itoa(i)), p.field}, item); err != nil {
				return err
			}
		}
		return nil
	}
	if problem := scalarProblem(p.field, value); problem != "" {
		return lines.errorf(p.key, "%s %s", p.field.Tag.Get("toml"), problem)
	}
	return nil
}

func isTableList(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct
}

func tomlFields(t reflect.Type) []reflect.StructField {
	if t.Kind() != reflect.Struct {
		return nil
	}
	return slices.DeleteFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool {
		return f.Tag.Get("toml") == "" || f.Tag.Get("toml") == "-"
	})
}

// suggestKey says what an unknown key may have been meant as, in a table that has these fields.
func suggestKey(name string, table place, fields []reflect.StructField) string {
	var names []string
	for _, f := range fields {
		names = append(names, f.Tag.Get("toml"))
	}
	nearest, near := text.Nearest(name, names)
	switch owners := tablesWith(name); {
	case nearest == "":
		return "remove it"
	case table.key == "" && len(owners) > 0:
		return "it belongs under " + strings.Join(owners, " or ")
	case near:
		return fmt.Sprintf("did you mean %q?", nearest)
	case len(owners) > 0:
		return fmt.Sprintf("it belongs under %s, and the keys here are: %s", strings.Join(owners, " or "), strings.Join(names, ", "))
	}
	return fmt.Sprintf("did you mean %q? (one of: %s)", nearest, strings.Join(names, ", "))
}

// tablesWith lists the headers of the tables that have a key.
func tablesWith(name string) (headers []string) {
	for _, table := range tomlFields(reflect.TypeFor[Config]()) {
		t, header := table.Type, "["+table.Tag.Get("toml")+"]"
		if isTableList(t) {
			t, header = t.Elem(), "["+header+"]"
		}
		if slices.ContainsFunc(tomlFields(t), func(f reflect.StructField) bool { return f.Tag.Get("toml") == name }) {
			headers = append(headers, header)
		}
	}
	return headers
}

// scalarProblem says what is wrong with a value for a field, as the rest of a sentence.
func scalarProblem(field reflect.StructField, value any) string {
	t := field.Type
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	words, isText := value.(string)
	whole, isWhole := value.(int64)
	number, isFloat := value.(float64)
	if unit, ok := reflect.New(t).Interface().(encoding.TextUnmarshaler); ok {
		if err := unit.UnmarshalText(fmt.Append(nil, value)); err != nil && (isText || isWhole || isFloat) {
			return "= " + err.Error()
		}
		return unless(isText || isWhole, "must be in quotes, with a unit")
	}
	switch t.Kind() {
	case reflect.String:
		if !isText {
			return "must be text in quotes"
		}
		return choiceProblem(words, strings.Fields(field.Tag.Get("choices")))
	case reflect.Bool:
		_, isBool := value.(bool)
		return unless(isBool, "must be true or false, without quotes")
	case reflect.Int, reflect.Int64:
		if !isWhole {
			return "must be a whole number, without quotes"
		}
	case reflect.Float64:
		if !isWhole && !isFloat || math.IsNaN(number) || math.IsInf(number, 0) {
			return "must be a number, without quotes or a unit"
		}
	case reflect.Slice:
		return unless(isTableList(t), `must be a list, like ["a", "b"]`) + unless(!isTableList(t), "must be a list of tables")
	default:
		return "must be a table"
	}
	return unless(whole >= 0 && number >= 0 || field.Tag.Get("signed") != "", "cannot be negative")
}

func choiceProblem(value string, choices []string) string {
	if len(choices) == 0 || slices.Contains(choices, value) {
		return ""
	}
	nearest, _ := text.Nearest(value, choices)
	return fmt.Sprintf("cannot be %q; did you mean %q? (one of: %s)", text.Head(value, 100), nearest, strings.Join(choices, ", "))
}

func unless(ok bool, problem string) string {
	if ok {
		return ""
	}
	return problem
}
