package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/harness/agent"
	"github.com/furrow/furrow/internal/harness/mailbox"
	"github.com/furrow/furrow/internal/record/event"
)

func agentCommand() *cli.Command {
	return &cli.Command{
		Name: "agent", ArgsUsage: "[PROMPT]",
		Usage: "run the built-in coding agent once, on any OpenAI-compatible server",
		Description: "The prompt is the arguments, or else stdin. The agent asks nothing, and on its own it has\n" +
			"no sandbox and no rollback.\n\n" +
			`  furrow agent --base-url http://localhost:8080/v1 "make the tests pass"`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "base-url", Usage: "the server's `URL`", DefaultText: "[harness] base_url, else $" + agent.URLVariable},
			&cli.StringFlag{Name: "model", Usage: "the model's `NAME`", DefaultText: "[harness] model"},
			&cli.StringFlag{Name: "api-key", Usage: "the server's `KEY`", DefaultText: "$" + agent.KeyVariable},
			&cli.StringFlag{Name: "profile", Usage: "a profile's `FILE`, or a shipped one's name", DefaultText: "by the model's name"},
			&cli.IntFlag{Name: "max-calls", Usage: "give up after `N` model calls", Value: agent.DefaultMaxCalls},
			&cli.BoolFlag{Name: "json", Usage: "print events, one a line"},
			&cli.StringFlag{Name: "mailbox", Hidden: true}, // where furrow leaves messages for a launch
		},
		Action: runAgent,
	}
}

func runAgent(c *cli.Context) error {
	o, err := agentOptions(c)
	if err != nil {
		return fault.Setup(err)
	}
	prompt, err := agentPrompt(c.Args().Slice(), os.Stdin)
	if err != nil {
		return fault.Setup(err)
	}
	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	end := agent.Run(ctx, o, prompt)
	if end.Outcome != event.OK && !c.Bool("json") {
		fmt.Fprintln(os.Stderr, "furrow:", text.Plain(end.Reason))
	}
	switch {
	case end.Outcome == event.OK:
		return nil
	case end.Outcome.NeedsPerson():
		return exitStatus(2)
	case end.Outcome == event.Context, end.Outcome == event.Capped:
		return unsuccessful
	}
	return exitStatus(1)
}

func agentOptions(c *cli.Context) (agent.Options, error) {
	dir := taskDir(c)
	if _, err := os.ReadDir(dir); err != nil {
		return agent.Options{}, err
	}
	o := agent.Options{
		APIKey: cmp.Or(c.String("api-key"), os.Getenv(agent.KeyVariable)), MaxCalls: c.Int("max-calls"),
		Dir: dir, Env: os.Environ(), Emit: printAgentEvent,
	}
	if c.Bool("json") {
		out := json.NewEncoder(os.Stdout)
		out.SetEscapeHTML(false)
		o.Emit = func(e agent.Event) { _ = out.Encode(e) }
	}
	var choice configs.Agent
	if scratch := c.String("mailbox"); scratch != "" { // furrow has read the settings, and passes them as flags
		o.Inbox = func() []string { return mailbox.Take(scratch) }
	} else if config, err := configs.Load(dir); err != nil {
		return o, err
	} else if config.Harness.Name == "builtin" {
		choice = config.Harness.Agent
	}
	choice.Model, choice.Profile = cmp.Or(c.String("model"), choice.Model), cmp.Or(c.String("profile"), choice.Profile)
	o.Model, o.BaseURL = choice.Model, cmp.Or(c.String("base-url"), choice.BaseURL, os.Getenv(agent.URLVariable))
	if o.MaxCalls < 1 {
		return o, errors.New("--max-calls must be at least 1")
	}
	if err := agent.CheckBaseURL(o.BaseURL); err != nil {
		return o, err
	}
	var err error
	o.Profile, err = choice.LoadProfile(dir)
	return o, err
}

// agentPrompt never waits for a terminal, since the agent asks nothing.
func agentPrompt(args []string, stdin *os.File) (string, error) {
	prompt := strings.Join(args, " ")
	if info, err := stdin.Stat(); (len(args) == 0 || prompt == "-") && err == nil && info.Mode()&os.ModeCharDevice == 0 {
		data, err := io.ReadAll(stdin)
		if err != nil {
			return "", fmt.Errorf("read the prompt: %w", err)
		}
		prompt = string(data)
	}
	if strings.TrimSpace(prompt) == "" || prompt == "-" {
		return "", errors.New("there is no prompt; give it as an argument or on stdin")
	}
	return prompt, nil
}

// printAgentEvent keeps stdout for the last words, which a pipeline passes on.
func printAgentEvent(e agent.Event) {
	progress := func(line string) { fmt.Fprintln(os.Stderr, text.Line(line, 200)) }
	switch {
	case e.Type == agent.Start && e.Profile != "":
		progress("profile " + e.Profile)
	case e.Type == agent.Call:
		progress(e.Tool + " " + e.Text)
	case e.Type == agent.Output && e.Failed:
		progress("failed: " + text.Tail(e.Text, 120))
	case e.Type == agent.Note:
		progress(e.Text)
	case e.Type == agent.End && e.Text != "":
		fmt.Println(text.Plain(e.Text))
	}
}
