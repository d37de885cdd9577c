package parcel

import (
	"bufio"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/journal"
	"github.com/furrow/furrow/internal/record/state"
)

// readJournal writes a new journal from the events, with the paths that they act on moved to this machine's.
func (a *arrival) readJournal() (err error) {
	if err := a.expect(journalName, maxJournal); err != nil {
		return err
	}
	m := a.manifest
	from, moves := filepath.Join(m.Root, m.Prefix), moves{{m.Root, a.root}}
	if a.worktree != nil {
		from, moves = m.Worktree.Dir(), append([]move{{m.Worktree.Root, a.worktree.Root}}, moves...)
	}
	var events []event.Event
	lines := bufio.NewScanner(a.stream)
	for lines.Buffer(nil, maxEvent); lines.Scan(); {
		var e event.Event
		if err := e.UnmarshalJSON(lines.Bytes()); err != nil {
			return refusal("%v", err)
		}
		if e.Seq != uint64(len(events)+1) {
			return refusal("its journal lacks event %d", len(events)+1)
		}
		e.Body = moves.inEvent(e.Body)
		events = append(events, e)
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return refusal("event %d is over the limit of 16 MiB", len(events)+1)
	} else if lines.Err() != nil {
		return lines.Err()
	}
	events = append(events, event.Event{Seq: uint64(len(events) + 1), At: time.Now().Round(0), Body: event.Imported{From: from, Awaited: m.Awaited}})
	if a.state, err = journal.Write(a.Journal(), events); err != nil {
		return err
	}
	if path, escapes := escapingPath(a.state); escapes {
		return refusal("its journal has the path %q, which leads out of the task", path)
	}
	return nil
}

// escapingPath looks among the paths at which furrow would read or write, for one that is not where it belongs.
func escapingPath(s state.State) (string, bool) {
	paths := []string{s.Run.Plan}
	var addGit func(git *event.Git)
	addGit = func(git *event.Git) {
		if git != nil {
			paths = append(paths, git.Index, git.Uncommitted)
			for _, module := range git.Modules {
				paths = append(paths, module.Path)
				addGit(&module.Git)
			}
		}
	}
	for _, g := range s.Generations {
		if !g.InPlace() && !generations.IsSibling(g.Dir) {
			return g.Dir, true
		}
		paths = append(paths, g.Prefix)
		addGit(g.Good.Git)
		if g.Parked != nil {
			addGit(g.Parked.Git)
		}
	}
	for _, ask := range s.Asks {
		addGit(ask.Good.Git)
	}
	for _, file := range s.TaskFiles {
		if paths = append(paths, file.Name, file.Digest); strings.HasPrefix(file.Name, "~/") || slices.Contains(strings.Split(strings.ToLower(file.Name), "/"), ".git") {
			return file.Name, true
		}
	}
	i := slices.IndexFunc(paths, func(path string) bool { return path != "" && !filepath.IsLocal(path) })
	return paths[max(i, 0)], i >= 0
}

// A move is where a directory was, and where it is.
type move struct{ from, to string }

type moves []move

// pathLike matches an absolute path in a command line, with the character before it.
var pathLike = regexp.MustCompile(`(^|[\s'"=:;|&<>(])/`)

// inText moves each path that begins with one of the directories.
func (ms moves) inText(text string) string {
	for _, at := range slices.Backward(pathLike.FindAllStringIndex(text, -1)) {
		start := at[1] - 1
		for _, m := range ms {
			if rest, ok := strings.CutPrefix(text[start:], m.from); ok && (rest == "" || strings.ContainsRune("/ \t\n'\":;|&<>)", rune(rest[0]))) {
				text = text[:start] + m.to + rest
				break
			}
		}
	}
	return text
}

func (ms moves) inAll(texts []string) {
	for i := range texts {
		texts[i] = ms.inText(texts[i])
	}
}

// inEvent moves the paths that furrow may yet use. What was said, by anyone, stays as it was said.
func (ms moves) inEvent(body event.Body) event.Body {
	inAsks := func(asks []event.Ask) {
		for i := range asks {
			asks[i].Dir = ms.inText(asks[i].Dir)
			ms.inAll(asks[i].Argv)
		}
	}
	switch b := body.(type) {
	case event.RunOpened:
		f := &b.Flags
		for _, text := range []*string{&f.Harness, &f.Profile, &f.Setup, &f.Plan, &f.Review, &b.GoalFile} {
			*text = ms.inText(*text)
		}
		ms.inAll(f.Fallback)
		ms.inAll(f.Gates)
		return b
	case event.Removed:
		b.MovedTo = ms.inText(b.MovedTo)
		return b
	case event.LaunchEnded:
		inAsks(b.Signals.Asks)
	case event.Decided:
		inAsks(b.Asks)
	}
	return body
}
