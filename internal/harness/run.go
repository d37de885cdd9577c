package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/harness/mailbox"
	"github.com/furrow/furrow/internal/record/event"
)

const promptFile = "prompt.md"

// Run launches the agent and follows it to its end. It enforces the time-outs, the smart zone
// and the budgets, and puts the prompt in the file that FURROW_PROMPT_FILE names.
func (a *Harness) Run(ctx context.Context, l Launch) Result {
	l.Prompt = a.instructed(l.Prompt)
	inv, err := a.adapter.invoke(l)
	if err != nil {
		return Result{Outcome: event.Setup, Reason: err.Error()}
	}
	return a.start(ctx, l, inv)
}

// CommandLine returns the argv that Run would start.
func (a *Harness) CommandLine(l Launch) ([]string, error) {
	inv, err := a.adapter.invoke(l)
	return inv.argv, err
}

// Payer says who will be billed, and how furrow knows ("ANTHROPIC_API_KEY is set"). It calls no
// model. Only Dir, Scratch, Temp, Env and Run of l are used.
func (a *Harness) Payer(ctx context.Context, l Launch) (payer event.Payer, why string) {
	if finder, ok := a.adapter.(payerFinder); ok {
		payer, why = finder.payer(ctx, l)
	}
	a.onPlan.Store(payer == event.Subscription)
	return payer, why
}

// Billed says what has this launch pay by the token, if the harness's settings show that. They may
// have changed since Payer was asked, or be others in the workspace.
func (a *Harness) Billed(l Launch) string {
	switch watcher := a.adapter.(type) {
	case billWatcher:
		return watcher.billed(l)
	case planWatcher:
		if payer, why := watcher.stored(l.ownDirs()); payer == event.APIKey {
			return why
		} else if payer == "" && a.onPlan.Load() {
			return "its settings and logins no longer show that a plan covers every model"
		}
	}
	return ""
}

// Account tells the harness's present login from its others. It may hold a secret.
func (a *Harness) Account() string {
	if finder, ok := a.adapter.(accountFinder); ok {
		if account := finder.account(); account != "" {
			return account
		}
	}
	return strings.Join(a.StateDirs, "\x00")
}

// ErrNoQuota is wrapped by the errors of Quota that trying again will not cure: the harness, or
// the way it is paid for, has no windows to show.
var ErrNoQuota = errors.New("there is no quota to read")

// Quota reads the subscription's windows, with one tiny model call if there is no other way.
// Only Dir, Scratch, Temp, Env and Run of l are used.
func (a *Harness) Quota(ctx context.Context, l Launch) ([]event.Window, event.Usage, error) {
	if reader, ok := a.adapter.(quotaReader); ok {
		return reader.quota(ctx, a, Launch{Dir: l.Dir, Workspace: l.Dir, Scratch: l.Scratch, Temp: l.Temp, Env: l.Env, Run: l.Run})
	}
	return nil, event.Usage{}, fmt.Errorf("%w: the %s harness does not show one, as claude and codex do on a subscription", ErrNoQuota, a.Name)
}

func (a *Harness) start(parent context.Context, l Launch, inv invocation) Result {
	ctx, cancel := context.WithCancel(parent)
	defer cancel()
	s := newSession(a, l, cancel)
	scratch, err := s.prepare(inv)
	if err != nil {
		return Result{Outcome: event.Transient, Reason: "cannot prepare the launch: " + err.Error()}
	}
	defer scratch.Close()

	if p, ok := a.adapter.(preparer); ok {
		p.prepare(ctx, l)
	}
	cmd := a.command(l, inv)
	cmd.Stdout, cmd.Stderr = s.stdout, s.stderr
	run := l.Run
	if t, ok := s.reader.(talker); ok {
		run = t.run
	}
	stop := s.attend()
	ended, err := run(ctx, cmd)
	stop()
	if err != nil {
		return Result{Outcome: event.Setup, Reason: err.Error()}
	}
	return s.conclude(ended, context.Cause(parent))
}

// prepare fills Scratch. The agent can write there, so all access is through the returned root,
// which no link leads out of.
func (s *session) prepare(inv invocation) (*os.Root, error) {
	root, err := os.OpenRoot(s.launch.Scratch)
	if err != nil {
		return nil, err
	}
	err = root.WriteFile(promptFile, []byte(s.launch.Prompt), 0o600)
	for name, content := range inv.files {
		err = errors.Join(err, root.MkdirAll(filepath.Dir(name), 0o700), root.WriteFile(name, []byte(content), 0o600))
	}
	for name, target := range inv.links {
		err = errors.Join(err, root.MkdirAll(filepath.Dir(name), 0o700), root.Symlink(target, name))
	}
	if err == nil && s.harness.Traits.MidStep {
		s.mail, err = mailbox.Create(root)
	}
	if err != nil {
		root.Close()
		return nil, err
	}
	s.scratch = root
	return root, nil
}

func (a *Harness) command(l Launch, inv invocation) proc.Cmd {
	prompt := filepath.Join(l.Scratch, promptFile)
	cmd := proc.Cmd{
		Argv: inv.argv, Dir: l.Dir, Env: inv.env.With("FURROW_PROMPT_FILE", prompt), Stdin: strings.NewReader(l.Prompt),
		Timeout: a.settings.Timeout.Std(),
	}
	if l.Env.Get("ANIMA_TASK_DIR") != "" {
		cmd.Env = cmd.Env.With("ANIMA_PROMPT_FILE", prompt)
	}
	if l.Temp != "" {
		cmd.Env = cmd.Env.With("TMPDIR", l.Temp)
	}
	if inv.interrupt {
		cmd.Polite = syscall.SIGINT
	}
	return cmd
}

// instructed adds the profile's instructions to a prompt. The built-in agent gets the whole
// profile instead, and puts them in its system prompt.
func (a *Harness) instructed(prompt string) string {
	instructions := strings.TrimSpace(a.profile.Instructions)
	if instructions == "" || a.Name == builtinName {
		return prompt
	}
	return strings.TrimRight(prompt, "\n") + "\n\n# How to work\n\n" + instructions + "\n"
}
