//go:build long

package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/base/clock"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/journal"
	"github.com/furrow/furrow/internal/record/logs"
	"github.com/furrow/furrow/internal/service/notify"
	"github.com/furrow/furrow/metaloop/gc"
)

const (
	stepsANight  = 9
	nightlyTable = "[schedule]\ncron = '0 3 * * *'\ntimezone = 'UTC'\nfresh = true\n[budget]\nsteps = 9\n[keep]\nrolled_back = '3d'\ngenerations = 5\n"
)

// A night stands in for the process of a nightly run. Its journal, generations, snapshots, logs, notifications
// and gc are the real ones. Each step writes 100 KB that do not compress, and every third is rolled back.
type night struct {
	t       *testing.T
	site    *generations.Site
	journal *journal.Journal
}

func runNight(ctx context.Context, t *testing.T, task home.Task, o Order) {
	cfg, err := configs.Sources{Task: readFile(filepath.Join(task.Dir, configs.FileName))}.Parse(task.Dir, o.Env)
	n := night{t: t, site: &generations.Site{Task: task, Config: cfg, Env: o.Env}}
	n.must(errors.Join(err, n.site.Survey(false)))
	n.site.Store, err = snapshot.Open(task.Snapshots(), o.Env, "")
	n.must(err)
	n.journal, err = journal.Open(task.Journal(), time.Second, time.Now)
	n.must(err)
	defer n.journal.Close()
	defer notify.Start(n.journal, task, cfg.Notify, o.Env)()

	n.open(o)
	for n.journal.State().Run.Steps < stepsANight {
		if !n.step(ctx) {
			return // the power is cut
		}
	}
	s := n.journal.State()
	best, _ := s.Best()
	n.record(event.ResultMade{Generation: best.Number, From: best.Good.Snapshot, Head: fmt.Sprint("Findings of night ", s.Run.Number)}, event.RunClosed{Reason: event.Budget})
	n.must(n.site.LinkBest(best.Dir))
	s = n.journal.State()
	events, err := n.journal.Events(0, s.Seq)
	n.must(err)
	_, err = gc.Collect(gc.Task{Site: n.site, State: s, Events: events, Append: n.journal.Append}, gc.PolicyOf(cfg.Keep, time.Now()))
	n.must(err)
}

func (n night) must(err error) {
	if n.t.Helper(); err != nil {
		n.t.Error(err)
	}
}

func (n night) record(events ...event.Body) { n.must(n.journal.Append(events...)) }

func (n night) open(o Order) {
	before := n.journal.State()
	opened := event.RunOpened{Resumed: !before.Run.Ended(), Scheduled: true, Fresh: true, Result: "REPORT.md"}
	if opened.Resumed {
		n.record(event.LaunchEnded{Outcome: event.Killed, Unseen: true}, opened, event.SetAside{})
		return
	}
	if !o.Scheduled || !o.Fresh {
		n.t.Errorf("a night was started as %+v", o)
	}
	origin, err1 := n.site.SaveOrigin(before.Run.Origin)
	generation, err2 := n.site.Seed(len(before.Generations)+1, origin, generations.Lineage{})
	n.record(opened, origin, generation)
	_, err3 := n.site.Lay(n.journal.State().Lane(generation.Generation))
	n.must(errors.Join(err1, err2, err3))
}

func (n night) step(ctx context.Context) (ended bool) {
	s := n.journal.State()
	g, number := s.Current(), s.Steps+1
	n.record(event.Launched{Launch: s.Launches + 1, Step: number, Generation: g.Number})
	if !clock.Sleep(ctx, stepTime) {
		return false
	}
	content, dir := make([]byte, 100_000), filepath.Join(n.site.Task.Dir, g.Dir)
	_, _ = rand.NewChaCha8([32]byte{byte(number), byte(number >> 8)}).Read(content)
	file, log := filepath.Join(dir, fmt.Sprint("data.", number)), logs.Dir(n.site.Task.Logs()).Create(s.Launches+1, logs.Transcript)
	_, _ = log.Write(content[:20_000])
	log.Close()
	n.must(os.WriteFile(file, content, 0o644))
	scan, err1 := (&snapshot.Scanner{Dir: dir}).Scan(snapshot.Rules{})
	id, err2 := n.site.Store.Save(scan.Tree, dir, g.Good.Snapshot, "a step")
	n.must(errors.Join(err1, err2))
	j := event.Decided{Step: number, Generation: g.Number, Verdict: event.Kept, Before: g.Good.Snapshot, Snapshot: id, Good: event.Good{Snapshot: id, Step: number}}
	if number%3 == 0 {
		j.Verdict, j.Good = event.Rejected, g.Good
		n.must(os.Remove(file))
	}
	n.record(event.LaunchEnded{Outcome: event.OK}, j, event.Settled{})
	return true
}

func readFile(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

// A notification is what the person gets.
type notification struct {
	ID, Event, Message string
	Time               time.Time
	Best               struct{ Generation int }
}

func readNotifications(t *testing.T, path string) (all []notification) {
	for line := range strings.Lines(readFile(path)) {
		all = append(all, notification{})
		check(t, json.Unmarshal([]byte(line), &all[len(all)-1]))
	}
	return all
}

// roomOf returns what a task takes apart from its journal, and then that.
func roomOf(task home.Task) (rest, ofJournal int64) {
	ofJournal = disk.Use(task.Journal())
	return disk.Use(task.Dir) + disk.Use(task.Path()) - ofJournal, ofJournal
}
