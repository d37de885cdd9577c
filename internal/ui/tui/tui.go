// Package tui is the live view of a run in a terminal: the story scrolls by as ordinary output,
// above a small panel that shows what is happening now and takes answers.
package tui

import (
	"context"
	"errors"
	"os"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
)

// Options says what to show, and where.
type Options struct {
	Source    control.Source
	From      view.Cursor // where the story starts
	Furrow    view.Commands
	Interrupt func() // called at each Ctrl-C; nil for one who only watches
	In, Out   *os.File
}

// farewell is how long the end of a run waits for a terminal that has stopped taking output.
const farewell = 3 * time.Second

var errStuck = errors.New("the terminal takes no output")

// Usable reports whether Run can work: both files are terminals, the terminal can move its
// cursor, and this process is in the foreground.
func Usable(in, out *os.File, env proc.Env) bool {
	return capable(out, env) && foreground(in)
}

// Run shows the run until the context ends. One who only watches also leaves at Ctrl-C or q, and
// when the run is no longer live. An error means that the terminal is lost, not that the run is.
func Run(ctx context.Context, o Options) error {
	env := proc.Env(os.Environ())
	keyboard, err := takeKeyboard(o.In, env)
	if err != nil {
		return err
	}
	defer keyboard.release()

	colours := paletteFor(o.Out, env)
	profile := colorprofile.ASCII
	if colours.enabled {
		profile = colorprofile.ANSI
	}
	// With no input of its own, Bubble Tea switches on none of the keyboard modes that would
	// outlive a kill -9.
	program := tea.NewProgram(newModel(o, colours, time.Now), tea.WithInput(nil), tea.WithOutput(o.Out),
		tea.WithColorProfile(profile), tea.WithoutSignalHandler(), tea.WithFPS(20))

	watching, leave := context.WithCancel(ctx)
	defer leave()
	ended, lost := make(chan error, 1), make(chan error, 2)
	feed := func(from func() error) {
		lost <- from()
		program.Send(leaveMsg{})
	}
	go feed(func() error { return keyboard.read(o.pressIn(program)) })
	go feed(func() error { return control.Follow(watching, o.Source, o.From, o.showIn(program, colours)) })
	go func() {
		_, err := program.Run()
		ended <- err
	}()

	select {
	case err = <-ended:
	case <-ctx.Done():
		select {
		case err = <-ended:
		case <-time.After(farewell):
			return errStuck
		}
	}
	select {
	case cause := <-lost:
		return errors.Join(cause, err)
	default:
		return err
	}
}

func (o Options) pressIn(program *tea.Program) func(key) {
	return func(k key) {
		if k == interrupt && o.Interrupt != nil {
			o.Interrupt() // not by way of the model, so that it works while the screen is held up
			return
		}
		program.Send(k)
	}
}

func (o Options) showIn(program *tea.Program, colours palette) func(view.Update) bool {
	story := story{narrator: view.Narrator{Furrow: o.Furrow}, colours: colours, told: map[string]bool{}}
	return func(u view.Update) bool {
		program.Send(u)
		// One row at a time: the renderer cannot insert more than fit above the panel.
		for _, row := range story.rows(u, width(o.Out)) {
			program.Println(row)
		}
		return u.Live || o.Interrupt != nil
	}
}
