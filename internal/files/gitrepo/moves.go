package gitrepo

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/event"
)

// ownMessage is what the reflog says of the moves that furrow makes itself.
const ownMessage = "furrow"

// ErrMoved means that the person has committed or switched branch, and that nothing was changed.
var ErrMoved = errors.New("you have committed or switched branch meanwhile")

// An entry is one move of a ref.
type entry struct {
	to, when, message string
	agents            bool
}

// reflog returns a ref's latest moves, newest first.
func (r *Repo) reflog(ref string) (entries []entry, err error) {
	out, err := r.git(nil, "log", "--walk-reflogs", "--no-show-signature", "-n", "2000", "--date=unix", "--format=%H%x00%gn%x00%gd%x00%gs", ref, "--")
	for line := range strings.SplitSeq(out, "\n") {
		if fields := strings.SplitN(line, "\x00", 4); len(fields) == 4 {
			entries = append(entries, entry{to: fields[0], agents: fields[1] == agentName, when: fields[2], message: fields[3]})
		}
	}
	if failure := new(proc.Failure); errors.As(err, &failure) && failure.Ending == proc.Exited && failure.Exit == 128 {
		return nil, nil // the ref has no commit
	}
	return entries, err
}

// beforeAgent returns the move that a ref is left with once the agent's latest are undone, going back
// no further than recorded. A move that the log does not show is taken for the person's.
func beforeAgent(entries []entry, now, recorded string) entry {
	if now == "" || now == recorded {
		return entry{to: recorded}
	}
	if len(entries) == 0 || entries[0].to != now {
		return entry{to: now}
	}
	for _, e := range entries {
		if !e.agents || e.to == recorded {
			return e
		}
	}
	return entry{to: recorded}
}

// switched returns the name that an entry of HEAD's log has checked out, or "".
func (e entry) switched() string {
	if !strings.HasPrefix(e.message, "checkout: moving from ") {
		return ""
	}
	return e.message[strings.LastIndexByte(e.message, ' ')+1:]
}

// A departure is how HEAD came to leave its branch.
type departure struct {
	persons bool
	arrived string // the commit that the agent last switched to
	brought entry  // the agent's last switch that changed files
}

// departureOf reads HEAD's log. The person's switch would be in it, so an empty one blames the agent.
func departureOf(entries []entry, branch string) (d departure) {
	for i, e := range entries {
		if !e.agents {
			// The agent may have made a branch in the moment after they switched.
			d.persons = e.message != ownMessage && (d.arrived == "" || e.switched() != "" && e.switched() != branch)
			break
		}
		if d.arrived != "" && e.switched() == branch {
			break
		}
		if slices.ContainsFunc([]string{"commit", "reset", "merge", "pull", "cherry-pick", "revert", "am"},
			func(verb string) bool { return strings.HasPrefix(e.message, verb) }) {
			continue
		}
		d.arrived = cmp.Or(d.arrived, e.to)
		if e.switched() != "" && i+1 < len(entries) && entries[i+1].to != e.to {
			d.brought = e
			break
		}
	}
	return d
}

// baseOf returns the commit whose files a switch brought in, less what the agent had just committed there.
func (r *Repo) baseOf(switched entry) (string, error) {
	if switched.to == "" {
		return "", nil
	}
	entries, err := r.reflog("refs/heads/" + switched.switched())
	for _, e := range entries {
		if !e.agents || strings.HasPrefix(e.message, "branch: ") {
			return e.to, nil
		}
	}
	return switched.to, err
}

// Moves is what has become of a recorded state's refs.
type Moves struct {
	Branch, Head string // where HEAD is now; Branch is "" if it is detached

	Away    bool   // the person has taken HEAD off the recorded branch
	Strayed bool   // the agent has
	Base    string // the commit whose files the agent brought in by that, if any
	Theirs  string // where the recorded branch would be but for the agent
	Merged  bool   // the person took it there by merges alone
	Lost    bool   // the recorded commit is no longer in the repository

	tips    map[string]string
	stamp   string // from before they were read
	arrived string
}

// ByPerson reports whether the person has switched branch, or moved the recorded one.
func (m Moves) ByPerson(g *event.Git) bool { return g != nil && (m.Away || m.Theirs != g.Commit) }

// Tip returns where a branch of the recorded state is, or "" if there is no such branch.
func (m Moves) Tip(branch string) string { return m.tips[branch] }

// Look compares the refs with a recorded state. If nothing has moved it takes one git command. While
// that state is unsettled, its branch may still be at the commit before.
func (r *Repo) Look(g *event.Git, unsettled bool) (m Moves, err error) {
	earlier := g.Commit
	if unsettled {
		earlier = cmp.Or(g.Parent, g.Commit)
	}
	if m, err = r.locate(g); err != nil {
		return m, err
	}
	ref, tip := g.Branch, m.tips[g.Branch]
	if g.Branch == "" && m.Branch == "" {
		ref, tip = "HEAD", m.Head
	}
	if m.Theirs = g.Commit; m.Branch == g.Branch && (tip == g.Commit || tip == earlier && tip != "") {
		return m, nil
	}
	if g.Commit != "" {
		known, err := r.Resolve(g.Commit)
		if m.Lost = known == ""; err != nil || m.Lost {
			return m, err
		}
	}
	if tip != "" && tip != g.Commit && tip != earlier {
		entries, err := r.reflog(ref)
		if err != nil {
			return m, err
		}
		if e := beforeAgent(entries, tip, earlier); e.to != earlier && e.message != ownMessage {
			m.Theirs, m.Merged = e.to, onlyMerges(entries[max(0, slices.Index(entries, e)):], earlier)
		}
	}
	if m.Branch == g.Branch {
		return m, nil
	}
	entries, err := r.reflog("HEAD")
	d := departureOf(entries, cmp.Or(event.ShortBranch(g.Branch), g.Commit))
	if m.Away, m.Strayed, m.arrived = d.persons, !d.persons, d.arrived; err == nil {
		m.Base, err = r.baseOf(d.brought)
	}
	return m, err
}

func (r *Repo) locate(g *event.Git) (m Moves, err error) {
	m.stamp = r.RefStamp(g.Branch)
	refs := slices.DeleteFunc(slices.Concat([]string{undoneRef, g.Branch, g.Start}, g.Followers), func(ref string) bool { return ref == "" })
	files := r.refFiles(refs)
	if known, ok := r.memo.recall(files); ok {
		known.stamp = m.stamp
		return known, nil
	}
	out, err := r.git(nil, append([]string{"for-each-ref", "--format=%(refname) %(objectname) %(HEAD)"}, refs...)...)
	m.tips = map[string]string{}
	for line := range strings.Lines(out) {
		fields := strings.Fields(line)
		if m.tips[fields[0]] = fields[1]; len(fields) > 2 {
			m.Branch, m.Head = fields[0], fields[1]
		}
	}
	if err == nil && m.Branch == "" {
		m.Branch, m.Head, err = r.head()
	}
	if err == nil && maps.Equal(files, r.refFiles(refs)) {
		r.memo.remember(files, m)
	}
	return m, err
}

func (r *Repo) head() (branch, commit string, err error) {
	if branch, err = r.ask(nil, "symbolic-ref", "--quiet", "HEAD"); err == nil {
		commit, err = r.Resolve("HEAD")
	}
	return branch, commit, err
}

// NewBranches lists the branches of its own that the agent has been on since anyone else moved HEAD.
func (r *Repo) NewBranches(known []string) (branches []string, err error) {
	entries, err := r.reflog("HEAD")
	for _, e := range entries {
		if !e.agents || err != nil {
			break
		}
		if branch := "refs/heads/" + e.switched(); e.switched() != "" && !slices.Contains(known, branch) {
			var own bool
			if own, err = r.agentsOwn(branch); own {
				branches = append(branches, branch)
			}
			known = append(slices.Clone(known), branch)
		}
	}
	return branches, err
}

// agentsOwn reports whether the agent made a branch, and the person has never moved it.
func (r *Repo) agentsOwn(branch string) (bool, error) {
	entries, err := r.reflog(branch)
	if len(entries) == 0 {
		return false, err
	}
	first := entries[len(entries)-1]
	return first.agents && strings.HasPrefix(first.message, "branch: Created") &&
		!slices.ContainsFunc(entries, func(e entry) bool { return !e.agents && e.message != ownMessage }), nil
}
