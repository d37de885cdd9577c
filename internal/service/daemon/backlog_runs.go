package daemon

import (
	"context"

	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/service/control"
)

// runs are what the queue's worker starts and watches. A test puts a simulated month in their place.
type runs interface {
	look(home.Task) (taskState, error)
	alive(home.Task) bool
	// start delivers the end of a new process or, if adopted, of the one that is alive.
	start(task home.Task, o Order, adopted bool) <-chan exit
	stop(task home.Task, now bool)
}

// processes are the real ones. self is the furrow executable.
type processes struct{ self string }

func (processes) look(task home.Task) (taskState, error) { return look(task) }

func (processes) alive(task home.Task) bool { return alive(task, 0) }

func (p processes) start(task home.Task, o Order, adopted bool) <-chan exit {
	ended := make(chan exit, 1)
	wait, err := func() int { return outlive(task) }, checkPlace(task)
	if err == nil && !adopted {
		wait, err = spawn(p.self, task, o)
	}
	if err != nil && !adopted {
		ended <- exit{badSetup, err.Error()}
		return ended
	}
	go func() {
		code := wait()
		ended <- exit{code, lastWords(outputPath(task))}
	}()
	return ended
}

func (processes) stop(task home.Task, now bool) {
	ctx, cancel := context.WithTimeout(context.Background(), glance)
	defer cancel()
	_, _ = control.Client{Task: task}.Send(ctx, control.Command{Verb: control.Stop, Now: now}) // it is sent again while the run lives
}
