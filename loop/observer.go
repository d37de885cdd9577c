package loop

import (
	"fmt"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/harness"
	"github.com/furrow/furrow/internal/harness/roster"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/logs"
	"github.com/furrow/furrow/internal/record/view"
)

// An observer passes what a launch reports on to the log, the watchers and the journal. A failure
// to record its progress loses nothing that LaunchEnded will not hold.
type observer struct {
	launcher   *launcher
	h          *roster.Entry
	step       int
	transcript *logs.Writer
	reply      text.Ends // what it has said since it last used a tool
}

func (o *observer) Activity(a event.Activity) {
	a.Text = o.launcher.Vault.Redact(a.Text)
	fmt.Fprintf(o.transcript, "%-4s  %s\n", a.Kind, strings.ReplaceAll(strings.TrimRight(a.Text, "\n"), "\n", "\n      "))
	if a.Kind == event.Did || o.reply.HeadSize == 0 {
		o.reply = text.Ends{HeadSize: 6000, TailSize: 2000}
	}
	if a.Kind == event.Said {
		fmt.Fprintln(&o.reply, a.Text)
	}
	if a.Kind != event.Got {
		o.launcher.Hub.Show(o.launcher.permit.Generation, a)
	}
}

func (o *observer) Progress(p harness.Progress) {
	o.launcher.Hub.SetProgress(o.launcher.permit.Generation, view.Progress{Context: p.Context, Zone: p.Zone})
	if p.Usage != o.launcher.ledger.Lane().Launch.Usage {
		o.record(event.Spent{Usage: p.Usage})
	}
}

func (o *observer) Quota(windows []event.Window) {
	windows = o.launcher.Roster.Account(o.h).Update(windows, o.launcher.Now())
	same := func(a, b event.Window) bool {
		return a.Name == b.Name && a.Used == b.Used && a.ResetsAt.Equal(b.ResetsAt)
	}
	if o.h != o.launcher.Roster.Reviewer && !slices.EqualFunc(windows, o.launcher.ledger.Lane().Run.Quota, same) {
		o.record(event.QuotaRead{Windows: windows})
	}
}

func (o *observer) Delivered(id int) {
	o.record(event.Delivered{ID: id, Step: o.step})
}

func (o *observer) record(e event.Body) {
	o.launcher.Log.Dropped("record a launch's progress", o.launcher.ledger.Append(e))
}
