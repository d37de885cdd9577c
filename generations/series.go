package generations

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/history"
)

// A group is commits of the run's branch that become one commit for review. It gets the files of the last
// of them, which are files that the gates have seen.
type group struct {
	commits []gitrepo.Logged
	item    *history.Item // nil outside a plan
}

// groupCommits puts together the commits of each item of a plan. Any other commit stands alone.
func groupCommits(commits []gitrepo.Logged, items []history.Item) (groups []group) {
	ofStep := map[int]*history.Item{}
	for i, item := range items {
		for _, launch := range item.Kept {
			if item.ID != "" {
				ofStep[launch.Step] = &items[i]
			}
		}
	}
	for _, c := range commits {
		item, last := ofStep[trailerOf(c.Message, stepTrailer)], len(groups)-1
		endedBy := func(item history.Item) bool { // as by a tick
			return slices.ContainsFunc(item.Changes, func(change history.Change) bool { return change.Message == c.Message })
		}
		if last >= 0 && groups[last].item != nil && endedBy(*groups[last].item) {
			item = groups[last].item
		} else if i := slices.IndexFunc(items, endedBy); i >= 0 {
			item = &items[i]
		}
		if last >= 0 && item != nil && groups[last].item == item {
			groups[last].commits = append(groups[last].commits, c)
		} else {
			groups = append(groups, group{[]gitrepo.Logged{c}, item})
		}
	}
	return groups
}

func (g group) blocked() bool { return g.item != nil && g.item.Fate == event.ItemBlocked }

// draft describes the group as its first step did, since the agent wrote that in the repository's style.
func (g group) draft() gitrepo.Draft {
	var steps []gitrepo.Logged
	d := gitrepo.Draft{Tree: g.commits[len(g.commits)-1].Tree, Message: g.commits[0].Message}
	for _, c := range g.commits {
		if d.Merges = append(d.Merges, c.Parents[1:]...); trailerOf(c.Message, stepTrailer) > 0 {
			steps = append(steps, c)
		}
	}
	if g.item == nil && len(g.commits) == 1 {
		if len(steps) == 0 && !strings.HasPrefix(g.commits[0].Author, "furrow <") { // someone else may have made it
			d.Author = g.commits[0].Author
		}
		return d
	}
	if len(steps) == 0 {
		return d
	}
	var later []string
	var trailers strings.Builder
	for i, c := range steps {
		if fmt.Fprintf(&trailers, "%s: %d\n", stepTrailer, trailerOf(c.Message, stepTrailer)); i > 0 {
			later = append(later, "- "+subjectOf(c.Message))
		}
	}
	subject, body, _ := strings.Cut(steps[0].Message, "\n")
	if g.item != nil && g.item.Title != subject {
		body = Paragraphs(g.item.Title, body)
	}
	d.Message = withTrailers(Paragraphs(subject, body, strings.Join(later, "\n")), trailers.String())
	return d
}

func subjectOf(message string) string {
	subject, _, _ := strings.Cut(message, "\n")
	return subject
}

// squash makes one draft of several. Its subject is the run's title, after any type such as "feat: " that
// the first had, on which a hook may insist.
func squash(drafts []gitrepo.Draft, title string) gitrepo.Draft {
	if len(drafts) == 1 {
		return drafts[0]
	}
	whole := gitrepo.Draft{Tree: drafts[len(drafts)-1].Tree}
	var subjects []string
	for _, d := range drafts {
		whole.Merges, subjects = append(whole.Merges, d.Merges...), append(subjects, "- "+subjectOf(d.Message))
	}
	kind := regexp.MustCompile(`^\w+(\([^)\n]*\))?!?: `).FindString(drafts[0].Message)
	whole.Message = Paragraphs(text.Line(kind+strings.TrimSuffix(title, "."), subjectWidth), strings.Join(subjects, "\n")) + "\n"
	return whole
}

// withoutUndone leaves out each step that was undone, along with the commit that undid it, unless what lies
// between them cannot do without it.
func withoutUndone(commits []gitrepo.Logged, without func(tree string, c gitrepo.Logged) (string, error)) []gitrepo.Logged {
	for end := 0; end < len(commits); end++ {
		step := trailerOf(commits[end].Message, undoTrailer)
		start := slices.IndexFunc(commits[:end], func(c gitrepo.Logged) bool { return step > 0 && trailerOf(c.Message, stepTrailer) == step })
		if start < 0 {
			continue
		}
		between, err := slices.Clone(commits[start+1:end]), error(nil)
		for i := 0; i < len(between) && err == nil; i++ {
			between[i].Tree, err = without(between[i].Tree, commits[start])
		}
		if err == nil {
			commits, end = slices.Concat(commits[:start], between, commits[end+1:]), end-2
		}
	}
	return commits
}
