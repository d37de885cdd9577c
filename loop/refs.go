package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/harness/roster"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// A refWatch notices what is done with git beside furrow: by the person, or by the agent.
type refWatch struct {
	*scope
	keeper *keeper
	waiter *waiter
	looked bool          // at the refs, since the generation was opened
	merged *state.Launch // the last that a merge of the person's held up
}

// lookAtRefs comes before every move, since the person may use git at any moment.
func (rw *refWatch) lookAtRefs(s state.Lane) (Refs, gitrepo.Moves, error) {
	g := s.Generation
	git := g.Good.Git
	if rw.built { // a new clone, which has yet to be adopted
		git = nil
	}
	rw.ws.Begun = s.HoldsWork() || s.Run.Launched
	m, err := rw.ws.Branch.Look(git, g.Unsettled != "")
	if err == nil && !rw.looked { // a switch while furrow was starting is one under a live run
		rw.looked, rw.underWay = true, rw.underWay || m.Away && rw.ws.Branch.SwitchedSince(rw.Started)
	}
	switch {
	case mustRetry(rw.Task, err):
		return AsRecorded, m, err
	case err != nil || git == nil || !rw.ws.HasRepo():
	case m.Away && rw.underWay && m.Tip(git.Branch) != "":
		return Away, m, nil
	case m.Lost || m.ByPerson(git):
		return Moved, m, nil
	}
	rw.underWay = true
	return AsRecorded, m, nil
}

func goalOf(s state.Lane) generations.Goal {
	id, _, _ := strings.Cut(s.Run.GoalDigest, "/")
	return generations.Goal{ID: id, Title: s.Run.Title}
}

// follow takes in what has become of the refs while the workspace holds work of the agent's.
func (rw *refWatch) follow(s state.Lane, m gitrepo.Moves) error {
	g := s.Generation
	// An agent in a container commits as the person does. So such a commit stays, but is still checked,
	// unless it is a merge: once reverted, git would never merge those changes again.
	inLaunch := rw.underWay && s.Launch != nil && s.Launch.Work == "" && !m.Away
	if inLaunch && (m.Merged || rw.merged != nil && rw.merged.Launch == s.Launch.Launch) {
		inLaunch = false
	}
	if m.Lost || inLaunch {
		git, err := rw.ws.Branch.Absorb(g.Good.Git, m)
		if err != nil {
			return err
		}
		events := []event.Body{event.RepoChanged{Git: git}}
		if m.Lost {
			events = append(events, event.Notice{Warning: true, Text: fmt.Sprintf("the commit %s is no longer in the repository, which was pruned or made anew; "+
				"furrow goes on from what is left, and commits the kept work again", g.Good.Git.Commit[:snapshot.ShortID])})
		}
		return rw.ledger.Append(events...)
	}
	good, paths, err := rw.ws.Branch.Follow(g.Good, m, g.Unsettled != "", goalOf(s))
	if err != nil {
		return err
	}
	events := []event.Body{event.Followed{Good: good, Paths: few(paths), Count: len(paths)}}
	if s.Launch != nil { // there is nothing to judge it against until the new state has been measured
		aside, err := rw.interrupted(s, good)
		if err != nil {
			return err
		}
		events = append(events, aside)
	}
	if err := rw.ws.Steady(); err != nil {
		return err
	}
	if err := rw.ledger.Append(append(events, rw.keeper.branchNews(g, good.Git)...)...); err != nil {
		return err
	}
	if rw.adopted = false; good.Git.OwnBranch() == "" {
		return nil
	}
	return rw.ws.Branch.EnterBranch(good.Git)
}

// interrupted returns the event that leaves a launch's work for the next one, since the person has used git.
func (rw *refWatch) interrupted(s state.Lane, good event.Good) (aside event.SetAside, err error) {
	aside = event.SetAside{Changed: true, Snapshot: s.Launch.Work, Why: "the person committed or switched branch"}
	if aside.Snapshot == "" && s.Parked != nil { // held work that is on its way back into the files
		aside.Snapshot = s.Parked.Snapshot
	}
	if aside.Snapshot == "" {
		var work generations.Work
		work, err = rw.ws.Peek(good, fmt.Sprintf("launch %d, as the person interrupted it", s.Launch.Launch))
		aside.Snapshot = work.Snapshot
	}
	return aside, err
}

// standBack leaves the checkout to the person until they switch back, or say that furrow is to go on there.
func (rw *refWatch) standBack(ctx context.Context, s state.Lane, m gitrepo.Moves) error {
	g := s.Generation
	if s.Launch != nil && s.Launch.Work == "" {
		aside, err := rw.interrupted(s, g.Good)
		if err == nil {
			aside.Snapshot, err = rw.ws.Branch.WithStashed(aside.Snapshot, g.Good, s.Launch.At)
		}
		if err != nil {
			return err
		}
		if err := rw.ledger.Append(aside); err != nil {
			return err
		}
	}
	branch := g.Good.Git.Branch
	stamp := rw.ws.Repo.RefStamp(branch)
	if again, _, err := rw.lookAtRefs(s); err != nil || again != Away { // so that no move is missed before the stamp
		return err
	}
	there := cmp.Or(event.ShortBranch(m.Branch), "a detached commit")
	detail := fmt.Sprintf("HEAD was moved to %s, so furrow leaves the files alone; it goes on after %s (or, on a new branch from %[1]s: furrow retry)",
		there, text.Quote("git", "switch", event.ShortBranch(branch)))
	rw.Awake.Release()
	return rw.waiter.waitUntil(ctx, event.Waiting{Cause: event.ForPerson, Detail: detail}, func(now state.Lane) bool {
		rw.underWay = now.Run.Retries == s.Run.Retries && !replied(s, now)
		if !rw.underWay || rw.ws.Repo.RefStamp(branch) == stamp {
			return !rw.underWay
		}
		stamp = rw.ws.Repo.RefStamp(branch)
		again, _, err := rw.lookAtRefs(now)
		return err != nil || again != Away
	})
}

// replied reports whether the person has replied to an ask between two states.
func replied(before, after state.Lane) bool {
	for _, open := range before.Asks.Open() {
		if ask, _ := after.Asks.Find(open.ID); ask.Reply != "" && ask.Reply != event.Unanswered {
			return true
		}
	}
	return false
}

// awaitGit waits for a git command of the person's.
func (rw *refWatch) awaitGit(ctx context.Context) error {
	waiting := event.Waiting{Cause: event.ForBackoff, Detail: gitrepo.ErrInUse.Error()}
	if rw.ws.Repo.PersonIsMerging() {
		waiting = event.Waiting{Cause: event.ForPerson, Detail: gitrepo.ErrMerging.Error()}
		rw.merged = rw.ledger.Lane().Launch
		rw.Awake.Release()
	}
	return rw.waiter.waitUntil(ctx, waiting, func(state.Lane) bool { return rw.ws.AwaitGit() == nil })
}

// awaitQuiet leaves the repository for a while, when one move after another is interrupted.
func (rw *refWatch) awaitQuiet(ctx context.Context) error {
	problem := errors.New("something other than the agent keeps moving HEAD, so that no step can be finished: stop it")
	return rw.waiter.wait(ctx, roster.TryLater(problem, rw.Now()).Wait)
}

// retrieveHead brings HEAD back after the agent has taken it to another branch, with the agent's own
// changes and nothing else from there.
func (rw *refWatch) retrieveHead(s state.Lane, m gitrepo.Moves) error {
	good := s.Good
	if good.Git.OwnBranch() == "" || !rw.Config.Loop.Commit || !m.Strayed && (m.Head == "" || m.Head == good.Git.Commit) {
		return nil
	}
	git, made, err := rw.ws.Branch.Followers(good.Git)
	if err == nil && len(made) > 0 {
		good.Git, err = git, rw.ledger.Append(event.RepoChanged{Git: git}, event.Notice{Text: fmt.Sprintf("the agent made the branch %s; "+
			"its work is judged and committed on %s all the same, and furrow keeps the two level", event.ShortBranch(made[0]), git.OwnBranch())})
	}
	if err != nil || !m.Strayed {
		return err
	}
	var events []event.Body
	if m.Base != "" && m.Base != good.Git.Commit {
		clashes, err := rw.ws.Branch.Untangle(good, m.Base)
		if err != nil {
			return err
		}
		report := fmt.Sprintf("the agent switched to %s; only its own changes there count as the step", cmp.Or(event.ShortBranch(m.Branch), "another commit"))
		if len(clashes) > 0 {
			report += ", less those to " + text.List(few(clashes), len(clashes)) + ", which clash with the kept work"
		}
		events = append(events, event.Notice{Text: report, Warning: true})
	}
	notices, err := rw.keeper.restoreGit(good.Git)
	return errors.Join(err, rw.ledger.Append(append(events, notices...)...))
}

// beatFile is touched while a launch is under way, so that the next start can tell when furrow was killed.
// Side by side, each generation has its own.
func (rw *refWatch) beatFile() string {
	if s := rw.ledger.Lane(); s.Run.SideBySide {
		return rw.Task.Path("beat." + strconv.Itoa(s.Number))
	}
	return rw.Task.Path("beat")
}

// overLaunch returns a context that ends if the person switches branch, since the agent would go on
// to edit theirs. It also keeps the beat, and guards their logs.
func (rw *refWatch) overLaunch(parent context.Context) (ctx context.Context, done func()) {
	ctx, cancel := context.WithCancel(parent)
	if rw.away != nil { // no agent is at work in this directory
		return ctx, cancel
	}
	switched, releaseLogs := rw.ws.Branch.Switched(), rw.ws.Guardian.HoldLogs()
	file := rw.beatFile()
	beat := func() {
		if rw.Sandbox != nil { // outside it, an agent may outlive furrow
			rw.Log.Dropped("keep the beat", os.WriteFile(file, []byte("."), 0o600))
		}
	}
	beat()
	var watching sync.WaitGroup
	watching.Go(func() {
		for tick := time.Tick(200 * time.Millisecond); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
			if rw.ledger.Lane().Launch == nil { // it is waiting
				continue
			}
			if switched() {
				cancel()
			}
			beat()
		}
	})
	return ctx, func() {
		cancel()
		watching.Wait()
		rw.Log.Dropped("put back the logs", releaseLogs())
		rw.Log.Removed(os.Remove(rw.beatFile()))
	}
}

// agentGone returns the moment by which the agent of a killed furrow had surely ended, if that is known.
func (rw *refWatch) agentGone() (time.Time, bool) {
	const grace = 3 * time.Second // the shim's 2, and a beat
	info, err := os.Stat(rw.beatFile())
	if err != nil {
		return time.Time{}, false
	}
	return info.ModTime().Add(grace), true
}
