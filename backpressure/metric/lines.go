package metric

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	markedPair   = lazy(`\s([^\s=]+)\s*=`)
	labelledLine = lazy(`^\s*([\pL_][\pL\d_ ./()@%\[\]-]{0,80}?)\s*[:=]\s*(.*)$`)
	notFinite    = lazy(`([:,\[]\s*)-?(?:NaN|Infinity)\b`)
)

func named(name, value string) figure {
	reading, err := labelled(value)
	reading.Name = name
	return figure{Reading: reading, err: err}
}

// readMarked reads lines such as "METRIC time=1.5ms size=80".
func readMarked(lines []string) (figures []figure) {
	for _, line := range lines {
		if !strings.HasPrefix(strings.TrimSpace(line), "METRIC ") {
			continue
		}
		pairs := markedPair().FindAllStringSubmatchIndex(line, -1)
		for i, pair := range pairs {
			end := len(line)
			if i+1 < len(pairs) {
				end = pairs[i+1][0]
			}
			f := named(line[pair[2]:pair[3]], line[pair[1]:end])
			if f.err != nil {
				f.err = errors.New(f.err.Error()) // a marked figure counts even if it is no number
			}
			figures = append(figures, f)
		}
	}
	return figures
}

// readLabelled reads lines such as "loss: 0.25".
func readLabelled(output string) (figures []figure) {
	for line := range strings.SplitSeq(output, "\n") {
		if m := labelledLine().FindStringSubmatch(line); m != nil && !strings.HasPrefix(m[1], "METRIC ") {
			figures = append(figures, named(m[1], m[2]))
		}
	}
	return figures
}

// readJSON reads every object that starts a line, and tells a known tool's from others.
func readJSON(output string) (tools, others []figure) {
	output = notFinite().ReplaceAllString(output, "${1}1e999") // Python prints these, though JSON has none
	for output != "" {
		var object json.RawMessage
		var invalid *json.SyntaxError
		if output = strings.TrimSpace(output); !strings.HasPrefix(output, "{") {
			_, output, _ = strings.Cut(output, "\n")
		} else if err := json.NewDecoder(strings.NewReader(output)).Decode(&object); errors.As(err, &invalid) {
			_, output, _ = strings.Cut(output[max(invalid.Offset-2, 0):], "\n")
		} else if err != nil {
			break
		} else if output = output[len(object):]; len(readToolJSON(object)) > 0 {
			tools = append(tools, readToolJSON(object)...)
		} else {
			others = flatten(others, nil, gjson.ParseBytes(object))
		}
	}
	return tools, others
}

const maxNesting = 8

// flatten appends an object's numbers, under names such as "eval.loss".
func flatten(figures []figure, path []string, object gjson.Result) []figure {
	object.ForEach(func(key, value gjson.Result) bool {
		path := append(path[:len(path):len(path)], key.String())
		f := named(strings.Join(path, "."), value.Raw)
		switch {
		case value.Type == gjson.JSON:
			if len(path) < maxNesting && (value.IsObject() || value.Get("0").IsObject()) {
				figures = flatten(figures, path, value)
			}
			return true
		case value.Type == gjson.String:
			if reading, err := quantity(value.Str); err == nil && !clock().MatchString(value.Str) {
				f.Value, f.Unit, f.err = reading.Value, reading.Unit, nil
			}
		case key.Str == "value":
			f.Unit = object.Get("unit").Str
		}
		f.aliases = path[len(path)-1:]
		figures = append(figures, f)
		return true
	})
	return figures
}
