package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/event"
	"github.com/furrow/furrow/internal/gitrepo"
	"github.com/furrow/furrow/internal/snapshot"
	"github.com/furrow/furrow/internal/state"
	"github.com/furrow/furrow/internal/text"
)

// refs is how the repository stands, as far as that is not the agent's doing.
type refs int

const (
	asRecorded refs = iota
	moved           // the person has committed or switched branch, or the history has been pruned
	away            // the person has switched branch under a live run, and may well be back
)

// lookAtRefs comes before every move, since the person may use git at any moment.
func (l *Loop) lookAtRefs(s state.State) (refs, gitrepo.Moves, error) {
	g := s.Current()
	git := g.Good.Git
	if l.built { // a new clone, which has yet to be adopted
		git = nil
	}
	m, err := l.ws.Look(git, g.Unsettled != "")
	switch {
	case l.mustRetry(err):
		return asRecorded, m, err
	case err != nil || git == nil || !l.ws.HasRepo():
	case m.Away && l.underWay && m.Tip(git.Branch) != "":
		return away, m, nil
	case m.Lost || m.ByPerson(git):
		return moved, m, nil
	}
	l.underWay = true
	return asRecorded, m, nil
}

// mustRetry reports whether an error of git's says only that this was the wrong moment.
func (s *Setting) mustRetry(err error) bool {
	return s.forWantOfRoom(err) || gitWasKilled(err) || errors.Is(err, gitrepo.ErrMoved) || errors.Is(err, gitrepo.ErrInUse)
}

func goalOf(s state.State) generations.Goal {
	id, _, _ := strings.Cut(s.Run.Aim, "/")
	return generations.Goal{ID: id, Title: s.Run.Title}
}

// follow takes in what has become of the refs while the workspace holds work of the agent's.
func (l *Loop) follow(s state.State, m gitrepo.Moves) error {
	g := s.Current()
	// An agent in a container commits as the person does. So such a commit stays, but is still judged.
	inLaunch := l.underWay && s.Launch != nil && s.Launch.Work == "" && !m.Away
	if m.Lost || inLaunch {
		git, err := l.ws.Absorb(g.Good.Git, m)
		if err != nil {
			return err
		}
		events := []event.Body{event.RepoChanged{Git: git}}
		if m.Lost {
			events = append(events, event.Notice{Warning: true, Text: fmt.Sprintf("the commit %s is no longer in the repository, which was pruned or made anew; "+
				"furrow goes on from what is left, and commits the kept work again", g.Good.Git.Commit[:snapshot.ShortID])})
		}
		return l.Journal.Append(events...)
	}
	good, paths, err := l.ws.Follow(g.Good, m, g.Unsettled != "", goalOf(s))
	if err != nil {
		return err
	}
	events := []event.Body{event.Followed{Good: good, Paths: few(paths), Count: len(paths)}}
	if s.Launch != nil { // there is nothing to judge it against until the new state has been measured
		aside, err := l.interrupted(s, good)
		if err != nil {
			return err
		}
		events = append(events, aside)
	}
	if err := l.ws.Steady(); err != nil {
		return err
	}
	if err := l.Journal.Append(append(events, l.branchNews(g, good.Git)...)...); err != nil {
		return err
	}
	if l.adopted = false; good.Git.OwnBranch() == "" {
		return nil
	}
	return l.ws.EnterBranch(good.Git)
}

// interrupted returns the event that leaves a launch's work for the next one, since the person has used git.
func (l *Loop) interrupted(s state.State, good event.Good) (aside event.SetAside, err error) {
	aside = event.SetAside{Changed: true, Snapshot: s.Launch.Work, Why: "the person committed or switched branch"}
	if aside.Snapshot == "" {
		var work generations.Work
		work, err = l.ws.Peek(good, fmt.Sprintf("launch %d, as the person interrupted it", s.Launch.Launch))
		aside.Snapshot = work.Snapshot
	}
	return aside, err
}

// branchNews says what is new about the branch.
func (l *Loop) branchNews(g state.Generation, now *event.Git) []event.Body {
	was := g.Good.Git
	switch {
	case now != nil && now.Gone && !was.Gone:
		return []event.Body{event.Notice{Warning: true, Text: "the git repository in " + l.ws.Root + " is gone; furrow goes on with its snapshots alone, " +
			"and commits the kept work if there is one again. furrow restore brings back the files of any step"}}
	case !g.InPlace() || now.OwnBranch() == "" || now.OwnBranch() == was.OwnBranch():
		return nil
	case was.OwnBranch() != "" && g.Stint.Kept > 0:
		return []event.Body{event.Notice{Warning: true, Text: fmt.Sprintf("HEAD has left %s, which holds the steps so far; "+
			"kept steps are committed on the branch %s", was.OwnBranch(), now.OwnBranch())}}
	}
	return []event.Body{event.Notice{Text: "kept steps are committed on the branch " + now.OwnBranch()}}
}

// standBack leaves the checkout to the person until they switch back, or say that furrow is to go on there.
func (l *Loop) standBack(ctx context.Context, s state.State, m gitrepo.Moves) error {
	g := s.Current()
	if s.Launch != nil && s.Launch.Work == "" {
		aside, err := l.interrupted(s, g.Good)
		if err != nil {
			return err
		}
		if err := l.Journal.Append(aside); err != nil {
			return err
		}
	}
	branch := g.Good.Git.Branch
	stamp := l.ws.Repo.RefStamp(branch)
	if again, _, err := l.lookAtRefs(s); err != nil || again != away { // so that no move is missed before the stamp
		return err
	}
	there := cmp.Or(event.ShortBranch(m.Branch), "a detached commit")
	detail := fmt.Sprintf("HEAD was moved to %s, so furrow leaves the files alone; it goes on after %s (or, on a new branch from %[1]s: furrow retry)",
		there, text.Quote("git", "switch", event.ShortBranch(branch)))
	l.letSleep()
	return l.waitUntil(ctx, event.Waiting{Cause: event.ForPerson, Detail: detail}, func(now state.State) bool {
		l.underWay = now.Run.Retries == s.Run.Retries && !replied(s, now)
		if !l.underWay || l.ws.Repo.RefStamp(branch) == stamp {
			return !l.underWay
		}
		stamp = l.ws.Repo.RefStamp(branch)
		again, _, err := l.lookAtRefs(now)
		return err != nil || again != away
	})
}

// replied reports whether the person has replied to an ask between two states.
func replied(before, after state.State) bool {
	for _, open := range before.OpenAsks() {
		if ask, _ := after.Ask(open.ID); ask.Reply != "" && ask.Reply != event.Unanswered {
			return true
		}
	}
	return false
}

func (l *Loop) waitUntil(ctx context.Context, waiting event.Waiting, over func(state.State) bool) error {
	if err := l.Journal.Append(waiting); err != nil {
		return err
	}
	l.pause(ctx, l.withinBudget(l.Journal.State(), time.Time{}), over)
	return l.Journal.Append(event.WaitOver{})
}

// awaitGit waits for a git command of the person's. If the run is to end, it ends as it stands.
func (l *Loop) awaitGit(parent context.Context) (End, error) {
	s := l.Journal.State()
	if end, over := endAsItStands(s, l.Now(), parent.Err() != nil); over {
		return end, nil
	}
	return End{}, l.waitUntil(parent, event.Waiting{Cause: event.ForBackoff, Detail: gitrepo.ErrInUse.Error()},
		func(state.State) bool { return l.ws.Repo.AwaitIndex() == nil })
}

// mostMoves is how often running the person's git may interrupt a move before furrow leaves it for a while.
const mostMoves = 20

func (l *Loop) awaitQuiet(ctx context.Context) (End, error) {
	if end, over := endAsItStands(l.Journal.State(), l.Now(), ctx.Err() != nil); over {
		return end, nil
	}
	return End{}, l.tryLater(ctx, errors.New("something other than the agent keeps moving HEAD, so that no step can be finished: stop it"))
}

// retrieveHead brings HEAD back after the agent has taken it to another branch, with the agent's own
// changes and nothing else from there.
func (l *Loop) retrieveHead(s state.State, m gitrepo.Moves) error {
	good := s.Current().Good
	if good.Git.OwnBranch() == "" || !l.Config.Loop.Commit || !m.Strayed && (m.Head == "" || m.Head == good.Git.Commit) {
		return nil
	}
	git, made, err := l.ws.Followers(good.Git)
	if err == nil && len(made) > 0 {
		good.Git, err = git, l.Journal.Append(event.RepoChanged{Git: git}, event.Notice{Text: fmt.Sprintf("the agent made the branch %s; "+
			"its work is judged and committed on %s all the same, and furrow keeps the two level", event.ShortBranch(made[0]), git.OwnBranch())})
	}
	if err != nil || !m.Strayed {
		return err
	}
	var events []event.Body
	if m.Base != "" && m.Base != good.Git.Commit {
		clashes, err := l.ws.Untangle(good, m.Base)
		if err != nil {
			return err
		}
		report := fmt.Sprintf("the agent switched to %s; only its own changes there count as the step", cmp.Or(event.ShortBranch(m.Branch), "another commit"))
		if len(clashes) > 0 {
			report += ", less those to " + text.List(few(clashes), len(clashes)) + ", which clash with the kept work"
		}
		events = append(events, event.Notice{Text: report, Warning: true})
	}
	notices, err := l.restoreGit(good.Git)
	return errors.Join(err, l.Journal.Append(append(events, notices...)...))
}

// restoreGit puts the repository in a recorded state, and returns the events that follow from that.
func (l *Loop) restoreGit(git *event.Git) (notices []event.Body, err error) {
	switch startWas, err := l.ws.RestoreGit(git); {
	case l.mustRetry(err):
		return nil, err
	case err != nil:
		notices = append(notices, event.Notice{Text: "the files are right, but the repository could not be put in order: " + err.Error(), Warning: true})
		if own := l.Journal.State().Current().Good.Git; own.OwnBranch() != "" {
			behind := *own
			behind.Behind = true
			notices = append(notices, event.RepoChanged{Git: &behind})
		}
	case startWas != "":
		notices = append(notices, event.Notice{Warning: true, Text: fmt.Sprintf("%s moved during the step, and is put back; it was at %s",
			git.StartBranch(), startWas[:snapshot.ShortID])})
	}
	return notices, nil
}

// makeUpDue reports whether the branch may lack kept work that could be committed now.
func makeUpDue(g state.Generation) bool {
	return g.Good.Git != nil && g.Good.Git.Behind && !g.Pending() && !g.Unjudged
}

// makeUp commits what the branch lacks. If that fails, it is tried again after the next step.
func (l *Loop) makeUp(s state.State) error {
	good := s.Current().Good
	if !l.ws.HasRepo() {
		l.madeUp = true
		return nil
	}
	git, err := l.ws.MakeUp(good)
	if err == nil {
		err = l.ws.Steady()
	}
	if l.madeUp = !l.mustRetry(err); !l.madeUp {
		return err
	}
	if err != nil {
		return nil // the step's own warning has given the cause, and the card says that work is missing
	}
	return l.Journal.Append(event.RepoChanged{Git: git, Settle: true})
}

// beatFile is touched while a launch is under way, so that the next start can tell when furrow was killed.
const beatFile = "beat"

// overLaunch returns a context that ends if the person switches branch, since the agent would go on
// to edit theirs. It also keeps the beat.
func (l *Loop) overLaunch(parent context.Context) (ctx context.Context, done func()) {
	ctx, cancel := context.WithCancel(parent)
	switched := l.ws.Switched()
	var watching sync.WaitGroup
	watching.Go(func() {
		for tick := time.Tick(200 * time.Millisecond); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
			if l.Journal.State().Launch == nil { // it is waiting
				continue
			}
			if switched() {
				cancel()
			}
			if l.Sandbox != nil { // outside it, an agent may outlive furrow
				_ = os.WriteFile(l.Task.Path(beatFile), []byte("."), 0o600)
			}
		}
	})
	return ctx, func() {
		cancel()
		watching.Wait()
		_ = os.Remove(l.Task.Path(beatFile))
	}
}

// agentGone returns the moment by which the agent of a killed furrow had surely ended, if that is known.
func (l *Loop) agentGone() (time.Time, bool) {
	const grace = 3 * time.Second // the shim's 2, and a beat
	info, err := os.Stat(l.Task.Path(beatFile))
	if err != nil {
		return time.Time{}, false
	}
	return info.ModTime().Add(grace), true
}
