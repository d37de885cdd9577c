package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
)

// A toolbox runs the model's calls. It confines nothing, since bash could do anything anyway;
// that is the job of the sandbox around the agent.
type toolbox struct {
	dir   string
	env   proc.Env
	limit int // about how many bytes a call may return
}

// arguments holds those of all four tools.
type arguments struct {
	Path, Pattern, Glob, Old, New, Command string
	Offset, Limit, Timeout                 int
	All                                    bool
}

type tool struct {
	name, description string
	parameters        []parameter
	run               func(toolbox, context.Context, arguments) (string, error)
}

type parameter struct {
	name, kind, description string
	required                bool
}

func tools(texts configs.ToolTexts) []tool {
	return []tool{
		{"read", cmp.Or(texts.Read, "Read a text file, or list a directory."), []parameter{
			{"path", "string", "", true},
			{"offset", "integer", "The first line to read, from 1.", false},
			{"limit", "integer", "How many lines.", false},
		}, toolbox.read},
		{"search", cmp.Or(texts.Search, "Find lines in files by regular expression."), []parameter{
			{"pattern", "string", "RE2 syntax. Empty lists the files.", true},
			{"path", "string", "A file or directory; default: the current one.", false},
			{"glob", "string", "Only files like this, such as *.go.", false},
		}, toolbox.search},
		{"edit", cmp.Or(texts.Edit, "Replace exact text in a file, or create a file."), []parameter{
			{"path", "string", "", true},
			{"old", "string", "The text to replace; it must occur once. Leave out to create the file.", false},
			{"new", "string", "The replacement, or the new file's content.", true},
			{"all", "boolean", "Replace every occurrence of old or, without old, the whole file.", false},
		}, toolbox.edit},
		{"bash", cmp.Or(texts.Bash, "Run a command in a new shell. It gets no input, and whatever it leaves running is ended."), []parameter{
			{"command", "string", "", true},
			{"timeout", "integer", fmt.Sprintf("Seconds; default %d, at most %d.", usualSeconds, mostSeconds), false},
		}, toolbox.bash},
	}
}

func definitions(texts configs.ToolTexts) []toolDefinition {
	var list []toolDefinition
	for _, t := range tools(texts) {
		list = append(list, toolDefinition{Type: "function", Function: functionDefinition{
			Name: t.name, Description: t.description, Parameters: t.schema(),
		}})
	}
	return list
}

// schema is written out, not marshalled from a map, to keep the parameters in order: a server
// that constrains the model to it would otherwise ask for an edit's new text before its old.
func (t tool) schema() json.RawMessage {
	var properties, required []string
	for _, p := range t.parameters {
		property, _ := json.Marshal(struct {
			Type        string `json:"type"`
			Description string `json:"description,omitempty"`
		}{p.kind, p.description})
		properties = append(properties, fmt.Sprintf("%q:%s", p.name, property))
		if p.required {
			required = append(required, fmt.Sprintf("%q", p.name))
		}
	}
	return fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":[%s]}`, strings.Join(properties, ","), strings.Join(required, ","))
}

// use runs one call. Whatever goes wrong is told to the model, which can often put it right.
func (b toolbox) use(ctx context.Context, call functionCall) (output string, failed bool) {
	all := tools(configs.ToolTexts{})
	i := slices.IndexFunc(all, func(t tool) bool { return t.name == call.Name })
	if i < 0 {
		return fmt.Sprintf("Error: there is no tool %q. The tools are read, search, edit and bash.", text.Head(call.Name, 80)), true
	}
	args, err := all[i].parse(call.Arguments)
	if err == nil {
		output, err = all[i].run(b, ctx, args)
	}
	if err != nil {
		output = strings.TrimSpace(output + "\nError: " + text.Head(err.Error(), 600))
	}
	return cmp.Or(strings.ToValidUTF8(output, "\ufffd"), "(no output)"), err != nil
}

func (t tool) parse(raw string) (arguments, error) {
	var given map[string]json.RawMessage
	if err := json.Unmarshal([]byte(raw), &given); err != nil {
		return arguments{}, fmt.Errorf("the arguments are not a valid JSON object, so nothing was done. You sent: %s", text.Head(raw, 300))
	}
	var names []string
	var missing string
	for _, p := range t.parameters {
		names = append(names, p.name)
		if value := given[p.name]; p.required && (value == nil || bytes.Equal(value, []byte("null"))) {
			missing = cmp.Or(missing, p.name)
		}
	}
	if missing != "" {
		return arguments{}, fmt.Errorf("%s is missing; %s takes %s", missing, t.name, strings.Join(names, ", "))
	}
	var args arguments
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal([]byte(raw), &args)); ok {
		return arguments{}, fmt.Errorf("%s must be of type %s, not %s", strings.ToLower(wrong.Field), wrong.Type, wrong.Value)
	}
	return args, nil
}

// describe puts a call into a few words for whoever watches.
func describe(call functionCall) string {
	var args arguments
	_ = json.Unmarshal([]byte(call.Arguments), &args)
	return text.Head(cmp.Or(args.Command, strings.TrimSpace(args.Pattern+" "+args.Path), call.Arguments), 2000)
}

func (b toolbox) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(b.dir, path)
}

// openRegular refuses pipes and devices, which could keep a reader waiting for ever.
func openRegular(path string) (*os.File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not an ordinary file", path)
	}
	return os.Open(path)
}

// readText returns a whole file, for the tools that look inside one.
func readText(path string) (string, error) {
	const most = 16 << 20
	file, err := openRegular(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > most {
		return "", fmt.Errorf("%s is too large for this tool (%d bytes); use bash", path, info.Size())
	}
	data, err := io.ReadAll(io.LimitReader(file, most))
	if bytes.IndexByte(data, 0) >= 0 {
		return "", fmt.Errorf("%s is not text; use bash", path)
	}
	return string(data), err
}
