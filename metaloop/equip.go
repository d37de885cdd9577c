package metaloop

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/loop"
	"github.com/furrow/furrow/loop/job"
)

// Equip makes on a worker the checks that a run makes as it starts, and returns what a generation's commands need
// there. It serves furrow worker.
func Equip(ctx context.Context, site *generations.Site) (loop.Setting, job.Opened, error) {
	r := &run{inputs: inputs{options: Options{Env: site.Env}}}
	r.Setting = loop.Setting{Site: site, Config: site.Config, Task: site.Task, Log: site.Log, Now: time.Now}
	opened := job.Opened{TaskDir: site.Task.Dir, Payers: map[string]event.Payer{}}
	for _, settle := range []func() error{r.readSecrets, r.findHarnesses, r.findPrograms} {
		if err := settle(); err != nil {
			return r.Setting, opened, fault.Setup(err)
		}
	}
	if err := cmp.Or(r.askVersions(ctx), r.findSandbox(ctx)); err != nil {
		return r.Setting, opened, fault.Setup(err)
	}
	var n notices
	r.onHarnesses(&n)
	r.Config.Sandbox.Hide = nil // those are the worker's own directories, and no news
	r.onSandbox(&n, nil)
	r.Config = site.Config
	for _, h := range r.Roster.All() {
		payer, err := r.findPayer(ctx, h, &n)
		if opened.Payers[h.Label] = payer; err != nil {
			return r.Setting, opened, err
		}
	}
	for _, notice := range n {
		opened.Notices = append(opened.Notices, notice.(event.Notice))
	}
	return r.Setting, opened, r.keepSelf()
}

// keepSelf gives commands a name for this program that outlasts an upgrade.
func (r *run) keepSelf() (err error) {
	r.Bin = r.Task.Path("run", "furrow", "furrow")
	if failure := proc.KeepSelf(r.Bin); failure != nil { // for want of room: the installed file will have to do
		r.Log.Dropped("keep a link to this program", failure)
		r.Bin, err = os.Executable()
	}
	if r.Furrow = r.Bin; !proc.IsFurrow() {
		r.Furrow, _ = r.Site.Env.LookPath("furrow") // "" if there is none
	}
	return err
}
