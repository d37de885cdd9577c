package agenda

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/internal/base/text"
)

// storyLists are the names that the list of stories goes by. A file may also be just that list.
var storyLists = []string{"userStories", "stories", "user_stories", "tasks", "features", "items"}

// readStories reads a prd.json.
func (p *Plan) readStories() error {
	p.Format = Stories
	if strings.TrimSpace(p.source) == "" {
		return nil
	}
	if syntax := new(json.SyntaxError); !gjson.Valid(p.source) && errors.As(json.Unmarshal([]byte(p.source), new(json.RawMessage)), &syntax) {
		return fmt.Errorf("line %d is not JSON: %w", p.lineAt(int(syntax.Offset)), syntax)
	}
	root := gjson.Parse(p.source)
	list := root
	if root.IsObject() {
		list = p.readHead(root)
	}
	var needs [][]gjson.Result
	var err error
	list.ForEach(func(_, story gjson.Result) bool {
		item, dependsOn := readStory(story)
		if p.Items, needs = append(p.Items, item), append(needs, dependsOn); len(item.boxes) == 0 {
			err = fmt.Errorf(`the entry on line %d needs "passes": false or "passes": true`, p.lineAt(story.Index))
		}
		return err == nil
	})
	if err != nil {
		return err
	}
	return p.linkStories(needs)
}

func (p *Plan) lineAt(offset int) int {
	return 1 + strings.Count(text.Plain(p.source[:min(offset, len(p.source))]), "\n")
}

// readHead takes in what the file says of all the stories, and returns their list.
func (p *Plan) readHead(root gjson.Result) (list gjson.Result) {
	fields, rank := map[string]string{}, len(storyLists)
	var context []string
	root.ForEach(func(key, value gjson.Result) bool {
		if i := slices.Index(storyLists, key.Str); i >= 0 && value.IsArray() && value.Get("0").IsObject() {
			if i < rank {
				list, rank = value, i
			}
			return true
		}
		if key.Str == "validationCommands" || key.Str == "qualityGates" {
			for _, command := range value.Array() {
				if command.Type == gjson.String {
					p.Commands = append(p.Commands, command.Str)
				}
			}
		}
		if key.Str != "branchName" { // furrow chooses the branch
			fields[key.Str], context = value.Str, append(context, key.Str+": "+value.String())
		}
		return true
	})
	p.Title, p.preamble = cmp.Or(fields["title"], fields["name"], fields["description"], fields["project"]), strings.Join(context, "\n")
	return list
}

// readStory returns an item with no box if the story has no usable passes.
func readStory(story gjson.Result) (item Item, dependsOn []gjson.Result) {
	item = Item{text: span{story.Index, story.Index + len(story.Raw)}, priority: math.MaxFloat64}
	var title, name, description string
	story.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "id":
			item.label = value.String()
		case "title":
			title = value.String()
		case "name":
			name = value.String()
		case "description":
			description = value.String()
		case "priority":
			item.priority = priorityOf(value.String())
		case "dependsOn", "depends_on", "dependencies":
			dependsOn = value.Array()
		case "acceptanceCriteria", "acceptance_criteria", "steps":
			item.criteria += int(value.Get("#").Int())
		case "passes":
			if value.IsBool() || value.Type == gjson.Null {
				item.boxes = []box{{span: span{value.Index, value.Index + len(value.Raw)}, ticked: value.Bool()}}
			}
		}
		return true
	})
	item.name = cmp.Or(title, name, description)
	item.Title = cmp.Or(strings.TrimSpace(item.label+" "+item.name), "an entry with no title")
	return item, dependsOn
}

// withPassesOf is withTicksOf for JSON, where true is shorter than false and so moves what follows.
func (p *Plan) withPassesOf(source string) *Plan {
	next, boxes := *p, make([]box, len(p.Items))
	next.source, next.Items = source, slices.Clone(p.Items)
	at, rest := 0, source // how far the old source has been matched, and what is left of the new
	for i := range next.Items {
		item, same := &next.Items[i], false
		was := item.boxes[0]
		if rest, same = strings.CutPrefix(rest, p.source[at:was.from]); !same {
			return nil
		}
		item.Done = strings.HasPrefix(rest, "true")
		value, from := p.mark(item.Done), len(source)-len(rest)
		if rest, same = strings.CutPrefix(rest, value); !same {
			return nil
		}
		at, boxes[i] = was.to, box{span: span{from, from + len(value)}, ticked: item.Done}
		item.boxes, item.text = boxes[i:i+1], span{item.text.from + from - was.from, item.text.to + boxes[i].to - was.to}
	}
	if rest != p.source[at:] {
		return nil
	}
	return &next
}

// priorityOf reads 1, "P1" and "high". Anything else comes last.
func priorityOf(written string) float64 {
	written = strings.ToLower(written)
	if n, err := strconv.ParseFloat(strings.TrimPrefix(written, "p"), 64); err == nil {
		return n
	}
	if i := slices.Index([]string{"critical", "high", "medium", "low"}, written); i >= 0 {
		return float64(i)
	}
	return math.MaxFloat64
}

// linkStories resolves what each story depends on. An ID that is not in the file belongs to an earlier plan.
func (p *Plan) linkStories(needs [][]gjson.Result) error {
	byLabel := make(map[string]int, len(p.Items))
	for i := range p.Items {
		byLabel[p.Items[i].label] = i
	}
	for i := range p.Items {
		for _, need := range needs[i] {
			if j, ok := byLabel[need.String()]; ok && need.String() != "" {
				p.Items[i].needs = append(p.Items[i].needs, j)
			}
		}
	}
	const visiting, sound = 1, 2
	marks := make([]int, len(p.Items))
	var visit func(i int) error
	visit = func(i int) error {
		switch item := &p.Items[i]; {
		case marks[i] == visiting:
			return fmt.Errorf("%s depends on itself, directly or through others; correct its dependsOn", text.Quote(item.label))
		case marks[i] == sound || item.boxes[0].ticked:
			return nil
		}
		marks[i] = visiting
		for _, j := range p.Items[i].needs {
			if err := visit(j); err != nil {
				return err
			}
		}
		marks[i] = sound
		return nil
	}
	for i := range p.Items {
		if err := visit(i); err != nil {
			return err
		}
	}
	return nil
}
