package configs

import (
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"
)

func manual(t testing.TB) string {
	data, err := os.ReadFile("../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func examples(t testing.TB, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(manual(t), -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

// documentedDefaults maps a table's header and a key, as in "[loop] repairs", to its row's second cell.
func documentedDefaults(t *testing.T) map[string]string {
	rows, header, row := map[string]string{}, "", regexp.MustCompile("^\\| `(\\w+)` \\| (.*?) \\|")
	for line := range strings.Lines(manual(t)) {
		if strings.HasPrefix(line, "#") {
			header = strings.Trim(line, "# \n")
		} else if match := row.FindStringSubmatch(line); match != nil && strings.HasPrefix(header, "[") {
			rows[header+" "+match[1]] = match[2]
		}
	}
	return rows
}

func TestManualHasEveryKeyWithItsRealDefault(t *testing.T) {
	rows := documentedDefaults(t)
	required := map[string]string{"[[gate]]": "run = 'x'\n", "[[capability]]": "name = 'x'\nskill = 'x'\n"}
	for _, table := range tomlFields(reflect.TypeFor[Config]()) {
		values, header := reflect.ValueOf(defaults()).FieldByIndex(table.Index), "["+table.Tag.Get("toml")+"]"
		if isTableList(table.Type) {
			values, header = reflect.Zero(table.Type.Elem()), "["+header+"]"
		}
		base := header + "\n" + required[header]
		for _, field := range tomlFields(values.Type()) {
			key := field.Tag.Get("toml")
			cell, found := rows[header+" "+key]
			delete(rows, header+" "+key)
			switch literal, isLiteral := strings.CutPrefix(cell, "`"); {
			case !found:
				t.Errorf("%s %s is not documented", header, key)
			case !isLiteral && !values.FieldByIndex(field.Index).IsZero():
				t.Errorf("%s %s has a default, but the manual says %q", header, key, cell)
			case isLiteral && fmt.Sprint(mustParse(t, base+key+" = "+strings.TrimSuffix(literal, "`"))) != fmt.Sprint(mustParse(t, base)):
				t.Errorf("the default of %s %s is not %s", header, key, cell)
			}
		}
	}
	for key := range rows {
		t.Errorf("%s is documented, but does not exist", key)
	}
}

func TestManualsExamplesAndLimitsAreTrue(t *testing.T) {
	for _, source := range examples(t, "toml") {
		mustParse(t, source)
	}
	for _, source := range examples(t, "sh") {
		if _, err := parseEnv(source, nil); err != nil {
			t.Error(err)
		}
	}
	for what, limit := range map[string]uint64{"The goal file": MaxGoalSize, "an env file": maxConfigSize} {
		if row := what + " | " + strings.Replace(humanize.IBytes(limit), ".0", "", 1); !strings.Contains(manual(t), row) {
			t.Errorf("the manual lacks %q", row)
		}
	}
}
