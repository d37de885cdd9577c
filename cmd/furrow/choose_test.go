package main

import (
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/base/fault"
)

func TestASuggestionKeepsFlagsAndArguments(t *testing.T) {
	var fit func(commands []*cli.Command)
	fit = func(commands []*cli.Command) {
		for _, c := range commands {
			c.Action = func(*cli.Context) error { return fault.Setup(generations.SeveralWorktrees{"/a b"}) }
			fit(c.Subcommands)
		}
	}
	for want, typed := range map[string][]string{
		"gc --dry-run --forget":                                 {"-C", "here", "gc", "--forget", "--dry-run"},
		"gc --dry-run=false --keep-generations 0":               {"gc", "--keep-generations=0", "--dry-run=false"},
		"log --follow":                                          {"log", "-f"},
		"restore --to 'my dir' best":                            {"restore", "best", "--to", "my dir"},
		"tell --now -- --force 'is $bad'":                       {"tell", "--now", "--", "--force", "is $bad"},
		"schedule add --gate 'a, b' --gate c --max-cost 2.5 go": {"schedule", "add", "go", "--gate", "a, b", "--gate", "c", "--max-cost", "2.5"},
	} {
		app := newApp()
		app.Commands = commands()
		fit(app.Commands)
		complete(app.Commands)
		args, err := arrange(app, append([]string{"furrow"}, typed...))
		if err == nil {
			err = app.Run(args)
		}
		if !fault.IsSetup(err) || !strings.HasSuffix(err.Error(), "\n  furrow -C '/a b' "+want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
