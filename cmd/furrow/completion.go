package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/internal/base/fault"
)

// The scripts for bash and zsh ask furrow itself, so they never go out of date. A lone dash asks
// for flags rather than commands.
const (
	bashCompletion = `_furrow() {
  local typed=${COMP_WORDS[COMP_CWORD]} words=("${COMP_WORDS[@]:0:COMP_CWORD}")
  [[ $typed == -* ]] && words+=(-)
  mapfile -t COMPREPLY < <(compgen -W "$("${words[@]}" --generate-bash-completion 2>/dev/null)" -- "$typed")
}
complete -o default -F _furrow furrow
`
	zshCompletion = `#compdef furrow
_furrow() {
  local -a line=("${(@)words[1,CURRENT-1]}") offers
  [[ ${words[CURRENT]} == -* ]] && line+=(-)
  offers=(${(f)"$("${line[@]}" --generate-bash-completion 2>/dev/null)"})
  compadd -a offers || _files
}
if [[ ${funcstack[1]} == _furrow ]]; then _furrow "$@"; else compdef _furrow furrow; fi
`
)

func completionCommand() *cli.Command {
	return &cli.Command{
		Name: "completion", ArgsUsage: "bash|zsh|fish",
		Usage: "print a shell's completion script",
		Description: `Load it from your shell's start-up file.

  source <(furrow completion bash)
  furrow completion fish | source`,
		Action: func(c *cli.Context) (err error) {
			var script string
			switch c.Args().First() {
			case "bash":
				script = bashCompletion
			case "zsh":
				script = zshCompletion
			case "fish":
				script, err = c.App.ToFishCompletion()
			default:
				err = fault.Setupf("name the shell: bash, zsh or fish")
			}
			fmt.Print(script)
			return err
		},
	}
}

// offer prints the words that may come next on a command line, one a line. It runs no command,
// whatever the line says.
func offer(app *cli.App, line []string) {
	command := &cli.Command{Subcommands: app.Commands, Flags: app.Flags}
	for _, word := range line {
		if next, err := subcommand(command, line, word); err == nil {
			command = next
		}
	}
	if line[len(line)-1] != "-" {
		for _, c := range command.VisibleCommands() {
			fmt.Println(c.Name)
		}
		return
	}
	for _, flag := range command.VisibleFlags() {
		fmt.Println(dashed(flag.Names()[0]))
	}
}

func dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}
