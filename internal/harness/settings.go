package harness

import (
	"bytes"
	"encoding/json"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/text"
)

// readSettings returns a harness's configuration file, or nothing. The agent may have put anything
// in its place, a pipe included.
func readSettings(path string) []byte {
	data, _ := disk.Read(path, 16<<20)
	if decoded, err := text.Decode(data); err == nil {
		return []byte(decoded)
	}
	return bytes.TrimPrefix(data, []byte("\ufeff")) // the harnesses read past a stray byte
}

func readJSON(path string) gjson.Result { return parseSettings(readSettings(path)) }

// parseSettings reads JSON that may have comments and trailing commas. Of a key that is given twice
// the harnesses take the last, and gjson by itself would take the first.
func parseSettings(data []byte) gjson.Result {
	data = pretty.Spec(data)
	var settings object
	if json.Unmarshal(data, &settings) == nil {
		return gjson.Parse(encode(settings))
	}
	return gjson.ParseBytes(data)
}

// An object is part of a harness's configuration, whose schema is the harness's.
type object = map[string]any

func encode(value any) string {
	data, _ := json.Marshal(value) // always strings, numbers, and lists and objects of them
	return string(data)
}

// overlay returns base with over laid on it, object by object. Lists are joined.
func overlay(base gjson.Result, over object) object {
	merged := object{}
	if base.IsObject() {
		merged, _ = base.Value().(object)
	}
	for key, value := range over {
		switch v := value.(type) {
		case object:
			value = overlay(base.Get(gjson.Escape(key)), v)
		case []any:
			before, _ := merged[key].([]any)
			value = append(append([]any{}, before...), v...)
		}
		merged[key] = value
	}
	return merged
}
