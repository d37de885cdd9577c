package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
	"github.com/furrow/furrow/internal/ui/tui"
	"github.com/furrow/furrow/metaloop"
)

// foreground runs a task in this process, shows it, and ends with its card. terse is as for view.Narrator.
func foreground(parent context.Context, o metaloop.Options, terse bool) error {
	ctx, cutOff := context.WithCancel(parent)
	defer cutOff()
	keys := &interrupter{cutOff: cutOff}
	defer keys.listen()()

	var closing view.Update
	o.Watch = func(source control.Source, from view.Cursor) (stop func()) {
		keys.attach(source)
		watching, done := context.WithCancel(context.Background())
		var shown sync.WaitGroup
		shown.Go(func() {
			show(watching, source, from, view.Narrator{Furrow: commandsFor(o.Dir), Terse: terse}, keys.interrupt)
		})
		return func() {
			closing, _ = source.Look(watching, control.Query{})
			done()
			shown.Wait()
		}
	}
	result, err := metaloop.Run(ctx, o)
	if closing.State.Run.Steps > 0 || err == nil {
		closing.Live, closing.PID = false, 0
		fmt.Print("\n" + tui.Card(view.CardOf(o.Dir, closing, commandsFor(o.Dir), time.Now()), os.Stdout, os.Environ()))
	}
	if err == nil && !result.Success {
		return unsuccessful
	}
	return err
}

// show follows a run until the context ends or, with no interrupt, until the run does. If the
// terminal goes away, the run carries on unseen.
func show(ctx context.Context, source control.Source, from view.Cursor, narrator view.Narrator, interrupt func()) {
	if tui.Usable(os.Stdin, os.Stdout, os.Environ()) {
		if tui.Run(ctx, tui.Options{Source: source, From: from, Furrow: narrator.Furrow, Interrupt: interrupt, In: os.Stdin, Out: os.Stdout}) == nil || ctx.Err() != nil {
			return
		}
	}
	out := bufio.NewWriter(os.Stdout)
	_ = control.Follow(ctx, source, from, func(u view.Update) bool {
		for _, line := range narrator.Tell(u) {
			fmt.Fprintln(out, line)
		}
		return out.Flush() == nil && u.Live
	})
}

// An interrupter turns the first Ctrl-C into a stop after the step, and the second into a stop now.
type interrupter struct {
	cutOff func()

	mu      sync.Mutex
	source  control.Source
	pressed bool
}

func (i *interrupter) attach(source control.Source) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.source = source
}

func (i *interrupter) interrupt() {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.pressed || i.source == nil {
		i.cutOff()
		return
	}
	i.pressed = true
	if _, err := i.source.Send(context.Background(), control.Command{Verb: control.Stop}); err != nil {
		i.cutOff()
	}
}

// listen handles signals until stop is called. A hang-up and a broken pipe are caught rather than
// ignored, since commands would inherit the ignoring.
func (i *interrupter) listen() (stop func()) {
	signals := make(chan os.Signal, 4)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		for received := range signals {
			if received == syscall.SIGINT {
				i.interrupt()
			} else {
				i.cutOff()
			}
		}
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
	}
}
