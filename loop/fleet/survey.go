package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/service/remote"
)

// A Standing is how a worker is at one moment.
type Standing struct {
	remote.Member
	remote.Presence
	Taken   int   // places
	Problem error // with the hub
}

// Connected reports whether the worker has been heard within its grace.
func (s Standing) Connected() bool { return !s.At.IsZero() && !s.Left }

// Survey looks at some workers once.
func Survey(ctx context.Context, members []remote.Member) []Standing {
	standings := make([]Standing, len(members))
	var looks sync.WaitGroup
	for i, m := range members {
		if standings[i].Member = m; m.Joined() {
			looks.Go(func() { standings[i].look(ctx) })
		}
	}
	looks.Wait()
	return standings
}

func (s *Standing) look(ctx context.Context) {
	line, err := remote.Dial(s.Link)
	if err != nil {
		s.Problem = unreachable(s.Member)
		return
	}
	defer line.Close()
	if s.Presence, s.Problem = line.Presence(ctx); s.Connected() {
		holders, _ := line.Holders(ctx, s.Places)
		s.Taken = len(slices.DeleteFunc(holders, func(holder string) bool { return holder == "" }))
	}
}

// CheckNames says which of some names is no worker's.
func CheckNames(h home.Home, names []string) error {
	members := named(h, names)
	for _, name := range names {
		if name != remote.Any && !slices.ContainsFunc(members, func(m remote.Member) bool { return m.Name == name }) {
			return fmt.Errorf("no worker called %.40q has joined; furrow worker list shows them", name)
		}
	}
	if len(members) == 0 {
		return errors.New("no worker has joined: start furrow daemon --listen HOST:PORT, and then see furrow worker invite --help")
	}
	return nil
}

// Connected lists those of some workers that could start now, or says why there are none.
func Connected(ctx context.Context, h home.Home, names []string) ([]Standing, error) {
	members := named(h, names)
	for tries := 1; ; tries++ {
		ready, err := connected(Survey(ctx, members))
		if len(ready) > 0 || tries == 10 || errors.Is(err, remote.ErrNoHub) || ctx.Err() != nil {
			return ready, err
		}
		time.Sleep(members[0].Beat() / 6) // after the hub has started, it takes them a moment
	}
}

func connected(all []Standing) (ready []Standing, problem error) {
	var absent []string
	for _, s := range all {
		switch {
		case s.Problem != nil:
			problem = s.Problem
		case !s.Connected():
			absent = append(absent, s.Name)
		case s.Version != remote.Version:
			problem = otherVersion(s.Name, s.Version)
		default:
			ready = append(ready, s)
		}
	}
	if len(ready) > 0 {
		return ready, nil
	}
	if problem == nil {
		problem = fmt.Errorf("no worker is connected: run furrow worker join on %s", strings.Join(absent, " or "))
	}
	return nil, problem
}
