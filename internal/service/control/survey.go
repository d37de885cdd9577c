package control

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/view"
)

// A Glance is how one task of many stands, or why that is not known.
type Glance struct {
	Task home.Task
	view.Update
	Err error
}

var errSilent = errors.New("its run does not answer; if it is suspended, bring it back with fg")

// Survey looks at every task in a state directory. It waits only so long for each, so that a
// suspended run does not hide the rest.
func Survey(ctx context.Context, h home.Home) []Glance {
	const atOnce, each = 16, 3 * time.Second
	tasks := h.Tasks()
	all := make([]Glance, len(tasks))
	var looking sync.WaitGroup
	turns := make(chan struct{}, atOnce)
	for i, task := range tasks {
		turns <- struct{}{}
		looking.Go(func() {
			defer func() { <-turns }()
			ctx, cancel := context.WithTimeout(ctx, each)
			defer cancel()
			u, err := Client{Task: task}.Look(ctx, Query{})
			if err != nil && ctx.Err() != nil {
				err = errSilent
			}
			all[i] = Glance{task, u, err}
		})
	}
	looking.Wait()
	return all
}
