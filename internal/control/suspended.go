package control

import (
	"errors"
	"fmt"

	"github.com/furrow/furrow/internal/event"
	"github.com/furrow/furrow/internal/journal"
	"github.com/furrow/furrow/internal/proc"
)

// suspended returns the pid of a run that holds the task and is suspended, as after Ctrl-Z, or 0.
func (c Client) suspended() int {
	pid := c.Task.Holder()
	if !proc.Suspended(pid) || !journal.InUse(c.Task.Journal()) { // the pid may be another's by now
		return 0
	}
	return pid
}

// answerFor stands in for a suspended run. Its journal cannot change, so a copy of that tells all.
func (c Client) answerFor(pid int, req request) (res response, err error) {
	why := fmt.Sprintf("the run is suspended; bring it back with fg, or kill -CONT %d", pid)
	if req.Query == nil {
		return res, Refusal{errors.New(why)}
	}
	j, err := journal.OpenCopy(c.Task.Journal())
	if err != nil {
		return res, fmt.Errorf("%s: %w", why, err)
	}
	defer j.Close()
	err = res.Update.read(j, *req.Query)
	res.Update.Live, res.Update.PID = true, pid
	res.Update.State.Wait = &event.Waiting{Cause: event.ForPerson, Detail: why}
	return res, err
}
