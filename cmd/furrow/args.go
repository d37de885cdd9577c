package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
)

// arrange rewrites a command line as COMMAND FLAGS -- ARGUMENTS, since urfave/cli stops reading flags
// at the first argument. It also explains a misspelt command or flag.
func arrange(app *cli.App, args []string) ([]string, error) {
	path, flags, words := args[:1:1], []string{}, []string{}
	command := &cli.Command{Subcommands: app.Commands, Flags: append(slices.Clone(app.Flags), cli.VersionFlag)}
	for rest := args[1:]; len(rest) > 0; rest = rest[1:] {
		switch arg := rest[0]; {
		case arg == "--":
			words, rest = append(words, rest[1:]...), rest[:1]
		case isFlag(arg):
			length, err := flagLength(command, path, rest)
			if err != nil {
				return nil, err
			}
			flags, rest = append(flags, rest[:length]...), rest[length-1:]
		case len(command.Subcommands) == 0 || len(words) > 0:
			words = append(words, arg)
		case arg == "help":
			flags = append(flags, "--help")
		default:
			var err error
			if command, err = subcommand(command, path, arg); err != nil {
				return nil, err
			}
			path = append(path, arg)
		}
	}
	switch {
	case slices.Contains(flags, "--help") || slices.Contains(flags, "-h"):
		return append(path, "--help"), nil
	case len(words) > 0:
		flags = append(flags, "--")
	}
	return slices.Concat(path, flags, words), nil
}

// isFlag lets text that merely starts with a dash, such as "- a list item" or -1, be an argument.
func isFlag(arg string) bool {
	name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	return strings.HasPrefix(arg, "-") && name != "" && !strings.ContainsAny(name, " \n") && (name[0] < '0' || name[0] > '9')
}

// flagLength says how many of the arguments the flag at their head takes up.
func flagLength(command *cli.Command, path, args []string) (int, error) {
	name, _, hasValue := strings.Cut(strings.TrimLeft(args[0], "-"), "=")
	var known []string
	for _, flag := range append(slices.Clone(command.Flags), cli.HelpFlag) {
		if known = append(known, flag.Names()...); !slices.Contains(flag.Names(), name) {
			continue
		}
		if doc, ok := flag.(cli.DocGenerationFlag); hasValue || !ok || !doc.TakesValue() {
			return 1, nil
		}
		if len(args) == 1 {
			return 0, fault.Setupf("%s needs a value; see %s --help", args[0], commandName(path))
		}
		return 2, nil
	}
	if nearest, near := text.Nearest(name, slices.DeleteFunc(known, func(n string) bool { return len(n) == 1 })); near {
		return 0, fault.Setupf("%s has no flag %s; did you mean --%s?", commandName(path), text.Quote(args[0]), nearest)
	}
	return 0, fault.Setupf("%s has no flag %s; see %[1]s --help", commandName(path), text.Quote(args[0]))
}

func subcommand(parent *cli.Command, path []string, name string) (*cli.Command, error) {
	var known []string
	for _, c := range parent.Subcommands {
		if c.HasName(name) {
			return c, nil
		}
		if !c.Hidden {
			known = append(known, c.Name)
		}
	}
	if nearest, near := text.Nearest(name, known); near && !strings.Contains(name, " ") {
		return nil, fault.Setupf("%s has no command %s; did you mean %s?", commandName(path), text.Quote(name), nearest)
	}
	return nil, fault.Setupf("%s has no command %s; see %[1]s --help", commandName(path), text.Quote(name))
}

func commandName(path []string) string {
	return strings.Join(append([]string{"furrow"}, path[1:]...), " ")
}

// arguments checks how many arguments a command was given.
func arguments(c *cli.Context, least, most int) error {
	switch {
	case c.NArg() < least:
		return fault.Setupf("too few arguments; the usage is: %s %s", c.Command.HelpName, c.Command.ArgsUsage)
	case c.NArg() > most && most == 0:
		return fault.Setupf("%s takes no arguments; name the task with -C DIR", c.Command.HelpName)
	case c.NArg() > most:
		return fault.Setupf("too many arguments (put text in quotes); the usage is: %s %s", c.Command.HelpName, c.Command.ArgsUsage)
	}
	return nil
}
