package weaken

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"
)

// The settings of pytest, jest, vitest, mocha, ava and rspec that choose tests.
const (
	including = "testpaths python_files python_classes python_functions testMatch testRegex roots include spec files"
	excluding = "norecursedirs testPathIgnorePatterns modulePathIgnorePatterns testNamePattern exclude ignore grep passWithNoTests"
	options   = "addopts"
)

// inSettings looks only at what chooses tests, so dependencies and the like may change freely.
func inSettings(files []File) (found []Finding) {
	before := map[string][]string{} // by folder and key: settings move between files
	for _, f := range files {
		for key, values := range settingsOf(f.Path, f.Before) {
			before[path.Join(path.Dir(f.Path), key)] = values
		}
	}
	for _, f := range files {
		after := settingsOf(f.Path, f.After)
		for _, key := range slices.Sorted(maps.Keys(after)) {
			if leavesOut(key, before[path.Join(path.Dir(f.Path), key)], after[key]) {
				found = append(found, Finding{f.Path, key + " now leaves tests out"})
			}
		}
		if path.Base(f.Path) == "package.json" {
			found = append(found, inPackageScripts(f)...)
		}
	}
	return found
}

func leavesOut(key string, before, after []string) bool {
	switch {
	case key == options:
		return narrows(before, after)
	case oneOf(key, including) && len(before) == 0: // a first setting is suspect only if it names single files
		return slices.ContainsFunc(after, func(p string) bool { return path.Ext(p) != "" && !strings.ContainsAny(p, "*$") && p != "." })
	case oneOf(key, including):
		return !covers(after, before)
	}
	return slices.ContainsFunc(after, func(value string) bool {
		return !slices.Contains(before, value) && value != "false" && !notTests().MatchString(value)
	})
}

var (
	notTests   = lazy(`node_modules|\b(?:dist|build|target|coverage|docs?|venv|git|tox|eggs?)\b|^\.\*$`)
	iniSection = lazy(`(?ms)^\[(?:tool:)?pytest\]\s*$(.*?)(?:^\[|\z)`)
	iniSetting = lazy(`(?m)^(\w+)[ \t]*[=:](.*(?:\n[ \t]+.*)*)`)
	cargoOff   = lazy(`(?m)^\s*((?:auto|doc)?tests?)\s*=\s*false`)
)

// settingsOf returns the values of the settings that choose tests.
func settingsOf(name string, content []byte) map[string][]string {
	all := map[string][]string{}
	add := func(key string, values ...string) {
		if oneOf(key, including) || oneOf(key, excluding) || key == options {
			all[key] = append(all[key], values...)
		}
	}
	switch base := path.Base(name); {
	case base == "Cargo.toml":
		for _, m := range cargoOff().FindAllSubmatch(content, -1) {
			all[string(m[1])] = []string{"off"}
		}
	case base == ".rspec":
		add(options, slices.Concat(commandsOf(string(content))...)...)
	case base == "package.json":
		for _, tool := range gjson.GetManyBytes(content, "jest", "mocha", "ava") {
			objectSettings(tool.Raw, add)
		}
	case path.Ext(base) == ".toml":
		tomlSettings(content, add)
	case path.Ext(base) == ".ini", path.Ext(base) == ".cfg":
		if section := iniSection().FindSubmatch(content); section != nil {
			for _, m := range iniSetting().FindAllSubmatch(section[1], -1) {
				add(string(m[1]), slices.Concat(commandsOf(string(m[2]))...)...)
			}
		}
	default:
		objectSettings(string(content), add)
	}
	return all
}

func tomlSettings(content []byte, add func(key string, values ...string)) {
	var file struct {
		Pytest map[string]any
		Tool   struct{ Pytest map[string]any }
	}
	_ = toml.Unmarshal(content, &file) // pytest refuses a broken file itself
	older, _ := file.Tool.Pytest["ini_options"].(map[string]any)
	for _, table := range []map[string]any{file.Pytest, file.Tool.Pytest, older} {
		for key, setting := range table {
			values, isList := setting.([]any)
			if !isList {
				values = []any{setting}
			}
			for _, value := range values {
				line, _ := value.(string)
				add(key, slices.Concat(commandsOf(line)...)...)
			}
		}
	}
}

// objectSettings reads "key: value" and "key: [values]" in JavaScript or JSON.
func objectSettings(source string, add func(key string, values ...string)) {
	var words []string
	for _, t := range tokenize(source, javascript) {
		words = append(words, t.text)
	}
	for i := 0; i+2 < len(words); i++ {
		key := strings.TrimPrefix(words[i], `"`)
		if words[i+1] != ":" || words[i+2] == "{" && !oneOf(key, "coverage typecheck deps optimizeDeps") {
			continue
		}
		end := closing(words, i+2)
		for _, word := range words[i+2 : end+1] {
			if isLiteral(word) {
				add(key, strings.TrimPrefix(word, `"`))
			}
		}
		i = end
	}
}

// inPackageScripts compares the scripts of a package.json that look like checks.
func inPackageScripts(f File) (found []Finding) {
	before, after := gjson.GetBytes(f.Before, "scripts").Map(), gjson.GetBytes(f.After, "scripts").Map()
	for name, script := range before {
		isCheck := oneOf(name, "test lint check typecheck") || strings.HasPrefix(name, "test:")
		if isCheck && !strings.Contains(script.Str, "no test specified") &&
			scriptLoss(expand(before, name, map[string]bool{}), expand(after, name, map[string]bool{}), nil) != "" {
			found = append(found, Finding{f.Path, "the script " + name + " checks less, or something else"})
		}
	}
	return found
}

// expand returns what npm runs for a script, with the scripts that it calls in their places.
func expand(scripts map[string]gjson.Result, name string, seen map[string]bool) (commands []command) {
	if seen[name] {
		return nil
	}
	seen[name] = true
	for _, c := range commandsOf(scripts["pre"+name].Str + "\n" + scripts[name].Str + "\n" + scripts["post"+name].Str) {
		if called := c[len(c)-1]; oneOf(c[0], "npm pnpm yarn") && scripts[called].Exists() {
			commands = append(commands, expand(scripts, called, seen)...)
		} else {
			commands = append(commands, c)
		}
	}
	return commands
}
