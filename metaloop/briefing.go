package metaloop

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/harness"
	"github.com/furrow/furrow/internal/harness/roster"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/loop"
)

type notices []event.Body

func (n *notices) say(format string, args ...any) {
	*n = append(*n, event.Notice{Text: fmt.Sprintf(format, args...)})
}

func (n *notices) warn(format string, args ...any) {
	*n = append(*n, event.Notice{Text: fmt.Sprintf(format, args...), Warning: true})
}

// briefing finds out who pays, and returns what the person should know as the run starts.
func (r *run) briefing(ctx context.Context, s state.State, forgotten bool) (n notices, err error) {
	r.onHarnesses(&n)
	if err := r.onMoney(ctx, &n); err != nil {
		return nil, err
	}
	r.onSafety(&n)
	r.onPlan(&n)
	if reviewer := r.Roster.Reviewer; reviewer != nil {
		n = append(n, event.ReviewerSet{Harness: reviewer.Label})
	}
	if file := r.Config.GoalFile(r.Task.Dir); r.opened.Goal+r.opened.GoalFile != "" && file != "" {
		n.say("the goal is the one given on the command line; to go by the file again, give its name as the goal: %s", filepath.Base(file))
	}
	if going := len(s.Run.Active); r.opened.Resumed && going > r.Config.Generations.Parallel {
		n.say("the %d generations that were under way all go on; a new one starts once there are fewer than %d", going, r.Config.Generations.Parallel)
	}
	if len(s.Messages) > 0 && !r.opened.Resumed {
		n.say("standing in every prompt: %s of yours (furrow tell --list)", text.Count(len(s.Messages), "message"))
	}
	if sources, err := r.options.sources(r.Task.Dir); err != nil || sources != r.opened.Sources() {
		n.say("a killed run keeps the settings that it had; to use the present %s, stop the run and start it again", configs.FileName)
	}
	if file := r.Config.Conventions().LaterSettings; file != "" {
		n.say("%s chooses the harness or the model, and wins over the task's own", file)
	}
	if ignored := r.Config.Conventions().Unhonoured; len(ignored) > 0 {
		n.warn("set, but not honoured by furrow: %s", strings.Join(ignored, ", "))
	}
	r.Log.Dropped("mend generation_best", r.onFound(s, &n))
	if hasCopies := r.Site.Highest() > 0 && !r.opened.InPlace; forgotten && !hasCopies && len(s.Generations) == 0 && !r.Config.Conventions().ByDirectory {
		n.warn("furrow has worked here before, but has no record of it in %s; it starts afresh from the files as they are", r.Task.Home)
	}
	return n, nil
}

func (r *run) onHarnesses(n *notices) {
	var bound []string
	for _, c := range r.Config.Capabilities {
		if c.MCP != "" {
			bound = append(bound, c.Name)
		}
	}
	for i, h := range r.here() {
		if version := r.versions[i]; version != "" {
			n.say("%s: version %s", h.Label, version)
		}
		for _, advice := range h.Advice(bound) {
			n.warn("%s: %s", h.Label, advice)
		}
	}
}

// findPayer asks a harness on this machine who pays for it.
func (r *run) findPayer(ctx context.Context, h *roster.Entry, n *notices) (event.Payer, error) {
	scratch := r.Task.Path("run", "scratch")
	if err := disk.MakeEmpty(scratch); err != nil {
		return "", err
	}
	payer, why := h.FindPayer(ctx, harness.Launch{Dir: scratch, Scratch: scratch, Env: r.Vault.Env(h.Credentials...), Run: proc.Run})
	switch payer {
	case event.APIKey:
		n.say("%s: an API key is paying (%s)", h.Label, why)
	case event.Subscription:
		n.say("%s: a subscription is paying (%s)", h.Label, why)
	}
	return payer, nil
}

func (r *run) onMoney(ctx context.Context, n *notices) (err error) {
	budget := r.Config.Budget
	bounded := budget.Steps > 0 || budget.Generations > 0 || budget.Time > 0 || r.Config.Quota.Leftover > 0
	for _, h := range r.Roster.All() {
		var payer event.Payer
		away := !slices.Contains(r.here(), h)
		if !away {
			if payer, err = r.findPayer(ctx, h, n); err != nil {
				return err
			}
		}
		bounded = onBudget(n, budget, h, payer, away) || bounded
	}
	if !bounded && r.Config.Loop.OnDone != "end" && !r.opened.InPlace {
		n.say("there is no budget, and done starts another generation, so this run goes on until you stop it")
	}

	first := r.Roster.First()
	r.opened.Payer = first.Paying()
	if quota := r.Config.Quota; first.Paying() == event.APIKey && (quota.Reserve > 0 || quota.Leftover > 0) {
		return fault.Setupf("reserve and leftover are for a subscription, but an API key is paying for %s: unset the key, or leave them out", first.Label)
	}
	return nil
}

// onBudget says what a budget of cost or tokens is worth with one harness, and reports whether it binds.
func onBudget(n *notices, budget configs.Budget, h *roster.Entry, payer event.Payer, away bool) bool {
	unknown := payer == "" && h.Traits.Cost
	capped := budget.Dollars() > 0 || budget.Cost == nil && (payer == event.APIKey || unknown)
	switch {
	case capped && !h.Traits.Cost:
		n.warn("%s reports no cost, so the cost budget cannot bind; use --max-steps or --max-time", h.Label)
	case capped && budget.Cost == nil && away:
		n.say("the cost budget is %s, the default, for whatever no worker's subscription pays; --max-cost sets another", text.Dollars(configs.DefaultCost))
	case budget.Cost == nil && payer == "" && h.Traits.Tokens && !h.Traits.Cost:
		n.warn("%s reports no cost, and furrow cannot tell who pays; unless the model is free, use --max-steps or --max-time", h.Label)
	case capped && budget.Cost == nil && unknown:
		n.say("%s: furrow cannot tell who pays, so the cost budget is %s, the default; --max-cost sets another", h.Label, text.Dollars(configs.DefaultCost))
	case capped && budget.Cost == nil:
		n.say("the cost budget is %s, the default for an API key; --max-cost sets another", text.Dollars(configs.DefaultCost))
	}
	if budget.Tokens > 0 && !h.Traits.Tokens {
		n.warn("%s reports no tokens, so the token budget cannot bind", h.Label)
	}
	binds := capped && h.Traits.Cost || budget.Tokens > 0 && h.Traits.Tokens
	if binds && h.Traits.Optional {
		n.say("%s: a budget of cost or tokens binds only if the agent reports them", h.Label)
	}
	return binds
}

func (r *run) onSafety(n *notices) {
	r.onPlace(n)
	if workers := r.opened.Flags.Workers(); len(r.workers()) > 0 { // each says the rest for itself
		n.say("the harness and the checks run on workers: %s", strings.Join(workers, ", "))
		if writable := r.Config.Sandbox.Writable; slices.ContainsFunc(r.Config.Generations.Shared, func(path string) bool { return slices.Contains(writable, path) }) {
			n.warn("each worker has its own shared paths: what is written there stays on it")
		}
		return
	} else if len(workers) > 0 {
		n.say("this is a rehearsal on this machine; each worker is checked when it is given a generation")
	}
	r.onSandbox(n, r.journal.State().Grants)
}

func (r *run) onSandbox(n *notices, grants state.Grants) {
	if r.unconfined != nil {
		n.warn("running unconfined, since %v", r.unconfined)
	}
	if hidden := slices.Concat(r.Config.Sandbox.Hide, r.Config.Sandbox.ChecksOnly); r.Sandbox == nil && len(hidden) > 0 {
		n.warn("with no sandbox, the agent can read %s", text.List(hidden, len(hidden)))
	}
	allowed := loop.AllowedSecrets(grants, r.Config)
	for _, h := range r.Roster.All() {
		allowed = append(allowed, h.Credentials...)
	}
	for _, c := range r.Config.Capabilities {
		if c.Secret != "" && r.Site.Env.Get(c.Secret) == "" {
			n.warn("the capability %s is the secret %s, which is not set", c.Name, c.Secret)
		}
		if c.MCP != "" && !r.Roster.First().Traits.MCP {
			n.warn("the capability %s is an MCP server, which %s cannot be given", c.Name, r.Roster.First().Label)
		}
	}
	if withheld := r.Vault.Withheld(allowed...); len(withheld) > 0 {
		n.say("withheld from the agent and the gates, unless named in [sandbox] secrets: %s", strings.Join(withheld, ", "))
	}
}
