package configs

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/furrow/furrow/internal/base/proc"
)

// Sources are the texts that settings come from. The task's wins over the person's.
type Sources struct {
	Task     string // furrow.toml
	Personal string // the file that PersonalFile names
}

// PersonalFile returns the path of the person's own defaults, or "" if they have no home directory.
func PersonalFile(env proc.Env) string {
	dir := env.Get("XDG_CONFIG_HOME")
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(env.Get("HOME"), ".config")
	}
	if !filepath.IsAbs(dir) {
		return ""
	}
	return filepath.Join(dir, "furrow", "config.toml")
}

// ReadSources reads the settings of the task in dir. Neither file has to exist.
func ReadSources(dir string, env proc.Env) (s Sources, err error) {
	if s.Task, err = readOptional(filepath.Join(dir, FileName)); err == nil {
		s.Personal, err = ReadPersonal(env)
	}
	return s, err
}

// ReadPersonal reads the person's own defaults, which need not exist.
func ReadPersonal(env proc.Env) (string, error) { return readOptional(PersonalFile(env)) }

func readOptional(path string) (string, error) {
	source, err := readText(path, maxConfigSize)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return source, err
}

// A document is a TOML table before it has a type. checkShape has checked it against Config.
type document = map[string]any

// merge returns one text with the settings of both, and where each key was written.
func (s Sources) merge(env proc.Env) (string, keyLines, error) {
	task, lines, err := checkShape(FileName, s.Task)
	if err != nil || s.Personal == "" {
		return s.Task, lines, err
	}
	personal, personalLines, err := checkShape(PersonalFile(env), s.Personal)
	if err != nil {
		return "", nil, err
	}
	for _, name := range []string{"harness", "review"} {
		dropOtherAgent(personal, task, name)
	}
	taken := fill(task, personal, "")
	for key, at := range personalLines {
		within := func(whole string) bool { return key == whole || strings.HasPrefix(key, whole+".") }
		if slices.ContainsFunc(taken, within) {
			lines[key] = at
		}
	}
	merged, err := toml.Marshal(task)
	return string(merged), lines, err
}

// dropOtherAgent forgets the person's harness where the task names another, which has no use for its
// executable, model or arguments.
func dropOtherAgent(personal, task document, table string) {
	theirs, _ := personal[table].(document)
	own, _ := task[table].(document)
	named := func(d document) bool { return d["name"] != nil || d["command"] != nil }
	if named(own) && named(theirs) && (own["name"] != theirs["name"] || own["command"] != theirs["command"]) {
		for _, field := range tomlFields(reflect.TypeFor[Agent]()) {
			delete(theirs, field.Tag.Get("toml"))
		}
	}
}

// fill gives a table the keys that it lacks, and lists them. A list is one value, and is never joined.
func fill(table, from document, path string) (taken []string) {
	for name, value := range from {
		inner, isTable := table[name].(document)
		if other, ok := value.(document); isTable && ok {
			taken = append(taken, fill(inner, other, subKey(path, name))...)
		} else if table[name] == nil {
			table[name], taken = value, append(taken, subKey(path, name))
		}
	}
	return taken
}

// An Origin is a file, or the flags, with the settings that it has the last word on.
type Origin struct {
	Name string
	Keys []string // such as "budget.cost"
}

// Origins says where each setting came from that is not a default of furrow's.
func (s Sources) Origins(flags Flags, dir string, env proc.Env) ([]Origin, error) {
	_, lines, err1 := s.merge(env)
	before, err2 := s.Parse(dir, env)
	after, err3 := before.With(flags)
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	const byFlags = "flags"
	origins := []Origin{{Name: PersonalFile(env)}, {Name: FileName}, {Name: byFlags}}
	was, now := valuesOf(reflect.ValueOf(before), ""), valuesOf(reflect.ValueOf(after), "")
	for _, key := range slices.Sorted(maps.Keys(now)) {
		changed := !reflect.DeepEqual(was[key].Interface(), now[key].Interface())
		stands := !changed || key == "gate" // --gate adds to the file's
		for i, origin := range origins {
			if origin.Name == byFlags && changed && !now[key].IsZero() || lines.has(key) && origin.Name == lines[key].file && stands {
				origins[i].Keys = append(origins[i].Keys, key)
			}
		}
	}
	return slices.DeleteFunc(origins, func(o Origin) bool { return len(o.Keys) == 0 }), nil
}

// valuesOf maps each key of a table, and of the tables in it, to its value.
func valuesOf(table reflect.Value, path string) map[string]reflect.Value {
	values := map[string]reflect.Value{}
	for _, field := range tomlFields(table.Type()) {
		key, value := subKey(path, field.Tag.Get("toml")), table.FieldByIndex(field.Index)
		if value.Kind() == reflect.Struct {
			maps.Copy(values, valuesOf(value, key))
		} else {
			values[key] = value
		}
	}
	return values
}
