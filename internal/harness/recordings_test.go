package harness

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/event"
)

const sharedDir = "../../../shared/harnesses"

// table reads a file of tab-separated values with a header.
func table(t testing.TB, path string) []map[string]string {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) && strings.HasPrefix(path, sharedDir) {
		t.Skip("the shared data is not beside the checkout")
	} else if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	var rows []map[string]string
	for _, line := range lines[1:] {
		row, cells := map[string]string{}, strings.Split(line, "\t")
		for i, name := range strings.Split(lines[0], "\t") {
			row[name] = cells[i]
		}
		rows = append(rows, row)
	}
	return rows
}

// A replay stands in for a harness's process.
type replay struct {
	stdout, stderr string
	ended          proc.Result
	hangs          bool // until it is interrupted
}

func (r replay) run(ctx context.Context, c proc.Cmd) (proc.Result, error) {
	if c.Stdin == nil { // not the launch, but a command that prepares it
		return proc.Result{}, nil
	}
	_, _ = c.Stderr.Write([]byte(r.stderr))
	for piece := range slices.Chunk([]byte(r.stdout), 997) {
		_, _ = c.Stdout.Write(piece)
	}
	if r.hangs {
		select {
		case <-ctx.Done():
			return proc.Result{Exit: 130, Ending: proc.Cancelled}, nil
		case <-time.After(10 * time.Second):
			return proc.Result{}, errors.New("the launch was never interrupted")
		}
	}
	return r.ended, nil
}

// named opens a harness whose executable is never started.
func named(t testing.TB, name string, l Launch, now time.Time) *Harness {
	a := mustOpen(t, configs.Harness{Agent: configs.Agent{Name: name, Bin: "/bin/sh"}, SmartZone: 0.4}, l.Env)
	a.now = func() time.Time { return now }
	return a
}

func TestRecordings(t *testing.T) {
	for name, dir := range map[string]string{"own": "testdata/recordings", "shared": sharedDir + "/recordings"} {
		t.Run(name, func(t *testing.T) {
			for _, row := range table(t, dir+"/expected.tsv") {
				// furrow launches no step through the app server.
				if !strings.Contains(row["scenario"], "appserver") {
					t.Run(row["harness"]+"/"+row["scenario"], func(t *testing.T) { checkRecording(t, dir, row) })
				}
			}
		})
	}
}

func checkRecording(t *testing.T, dir string, row map[string]string) {
	id := row["harness"] + "/" + row["scenario"]
	n := func(column string) int64 { return int64(number(row[column])) }
	file := func(suffix string) string { return string(readSettings(filepath.Join(dir, id+suffix))) }
	r := replay{stdout: file(".stdout"), stderr: file(".stderr"), ended: proc.Result{Exit: int(n("exit_code"))}}
	if r.ended.Exit < 0 {
		r.ended.Exit = 128 - r.ended.Exit
	}
	want := event.Outcome(row["class"])
	if strings.Contains(row["note"], "still running") {
		r.ended.Ending = proc.Stalled
		if slices.Contains([]string{"codex/stall", "codex/stall.bounded", "pi/usage_limit.anthropic", "opencode/usage_limit.anthropic"}, id) {
			want = event.Timeout // they hung in silence
		}
	}
	l, _ := newLaunch(t)
	l.Run, l.Env = r.run, l.Env.With("TZ", row["tz"])
	rollout := file(".rollout.jsonl")
	if rollout != "" {
		write(t, filepath.Join(l.Env.Get("HOME"), ".codex/sessions/2026/12/25", "rollout-0-"+gjson.Get(r.stdout, "thread_id").Str+".jsonl"), rollout)
	}
	got := named(t, row["harness"], l, time.Unix(n("recorded_unix")+int64(number(row["wall_s"])), 0)).Run(t.Context(), l)

	if got.Outcome != want || (got.Reason == "") != (want == event.OK) {
		t.Errorf("got %s (%s), want %s", got.Outcome, got.Reason, want)
	}
	// Claude Code prints a cost only at its end.
	estimated := row["harness"] == "claude" && row["cost_printed"] == "-" && n("output") > 0
	if got.Usage.CostEstimated != estimated || estimated && got.Usage.Cost == 0 || !estimated && math.Abs(got.Usage.Cost-number(row["cost_printed"])) > 1e-6 {
		t.Errorf("used %+v, want a cost of %s", got.Usage, row["cost_printed"])
	}
	tokens := event.Tokens{Input: n("input_uncached"), Output: n("output"), CacheRead: n("cache_read"), CacheWrite: n("cache_write")}
	if tokens = printedTokens(id, want, tokens, rollout != ""); got.Usage.Tokens != tokens {
		t.Errorf("tokens %+v, want %+v", got.Usage.Tokens, tokens)
	}
	// A time given as "in 122 min" is as exact as that.
	slack := time.Duration(0)
	if printed := row["reset_printed"]; strings.Contains(printed, " in ") || strings.Contains(printed, "after") {
		slack = time.Minute
	}
	if reset := time.Unix(n("reset_unix"), 0); row["reset_printed"] == "-" != got.ResetsAt.IsZero() || row["reset_printed"] != "-" && got.ResetsAt.Sub(reset).Abs() > slack {
		t.Errorf("resets at %s, want %s (%s)", got.ResetsAt, reset, row["reset_printed"])
	}
}

// printedTokens returns as much of what was served as a recording shows.
func printedTokens(id string, outcome event.Outcome, served event.Tokens, rollout bool) event.Tokens {
	switch name, _, _ := strings.Cut(id, "/"); {
	case name == "codex" && outcome != event.OK && !rollout, outcome == event.Killed && (name == "gemini" || name == "opencode"):
		return event.Tokens{}
	case id == "claude/sigterm" || id == "claude/sigkill.group":
		served.Output = 1 // recorded without partial messages
	case id == "pi/context_recovers":
		return event.Tokens{Input: 303, Output: 33, CacheRead: 3000} // its output ends where it compacts
	}
	return served
}

// failing returns the output of a harness that ends with this error text.
func failing(harness, message string) replay {
	quoted := encode(message)
	return replay{ended: proc.Result{Exit: 1}, stdout: map[string]string{
		"claude":   `{"type":"result","subtype":"success","is_error":true,"result":` + quoted + "}\n",
		"codex":    `{"type":"turn.failed","error":{"message":` + quoted + "}}\n",
		"gemini":   `{"type":"result","status":"error","error":{"type":"Error","message":` + quoted + "}}\n",
		"opencode": `{"type":"error","error":{"name":"APIError","data":{"message":` + quoted + "}}}\n",
		"pi":       `{"type":"message_end","message":{"role":"assistant","stopReason":"error","errorMessage":` + quoted + "}}\n",
	}[harness]}
}

// saying returns the output of a harness whose agent and tool print this text, and which ends well.
func saying(harness, message string) replay {
	return replay{stdout: strings.ReplaceAll(map[string]string{
		"claude": `{"type":"user","message":{"content":[{"type":"tool_result","content":TEXT}]}}
{"type":"assistant","message":{"content":[{"type":"text","text":TEXT}]}}
{"type":"result","subtype":"success","is_error":false,"result":TEXT}`,
		"codex": `{"type":"item.completed","item":{"type":"command_execution","aggregated_output":TEXT}}
{"type":"item.completed","item":{"type":"agent_message","text":TEXT}}
{"type":"turn.completed"}`,
		"gemini": `{"type":"init"}
{"type":"tool_result","output":TEXT}
{"type":"message","role":"assistant","content":TEXT}
{"type":"result","status":"success"}`,
		"opencode": `{"type":"tool_use","part":{"tool":"bash","state":{"output":TEXT}}}
{"type":"text","part":{"text":TEXT}}
{"type":"step_finish","part":{"reason":"stop"}}`,
		"pi": `{"type":"tool_execution_end","result":{"content":[{"text":TEXT}]}}
{"type":"message_end","message":{"role":"assistant","stopReason":"stop","content":[{"type":"text","text":TEXT}]}}`,
	}[harness], "TEXT", encode(message))}
}

func TestKnownMessages(t *testing.T) {
	now := time.Date(2026, 4, 27, 9, 30, 0, 0, time.UTC)
	l, _ := newLaunch(t)
	run := func(a *Harness, r replay) Result {
		l.Run, l.Scratch = r.run, t.TempDir()
		return a.Run(t.Context(), l)
	}
	command := commandAgent(t, "true", configs.Harness{})
	command.now = func() time.Time { return now }
	placeholders := strings.NewReplacer("<time>", "4:13 PM", "<h:mm AM/PM>", "4:13 PM", "<status>", "503")

	for _, row := range table(t, sharedDir+"/messages.tsv") {
		name, message := row["harness"], placeholders.Replace(row["message"])
		a := named(t, name, l, now)
		want := event.Outcome(cmp.Or(map[string]string{"by_status": "transient"}[row["outcome"]], row["outcome"]))
		if got := run(a, saying(name, message)); got.Outcome != event.OK || got.Summary != message {
			t.Errorf("said by the agent, %q gives %+v", message, got)
		}
		asError := replay{stderr: message + "\n", ended: proc.Result{Exit: 1}}
		if want == "none" {
			healthy := saying(name, "Done.")
			healthy.stdout, healthy.stderr = message+"\n"+healthy.stdout, message+"\n"
			if got, alone := run(a, healthy), run(command, asError); got.Outcome != event.OK || alone.lasts() {
				t.Errorf("%q gives %+v, and from a command %+v", message, got, alone)
			}
			continue
		}
		r := failing(name, message)
		if gjson.Get(message, "type").Exists() && message[0] == '{' {
			r.stdout = message + "\n"
		}
		hasTime := !slices.ContainsFunc([]string{"none", "backoff", "401", "an inter", "localised", "24h", "the bracket"}, func(start string) bool {
			return strings.HasPrefix(row["reset time"], start)
		})
		for source, got := range map[string]Result{"event": run(a, r), "stderr": run(a, asError), "command": run(command, asError)} {
			if got.Outcome != want || got.ResetsAt.IsZero() == hasTime {
				t.Errorf("%s: %q gives %s until %s, want %s (%s)", source, message, got.Outcome, got.ResetsAt, want, row["reset time"])
			}
		}
	}
}

func (r Result) lasts() bool { return ending{outcome: r.Outcome}.lasting() }

func FuzzStream(f *testing.F) {
	names := []string{"claude", "codex", "gemini", "opencode", "pi", "deepagents"}
	for _, row := range table(f, "testdata/recordings/expected.tsv") {
		stdout := readSettings(filepath.Join("testdata/recordings", row["harness"], row["scenario"]+".stdout"))
		exit, _ := strconv.Atoi(row["exit_code"])
		for line := range strings.Lines(string(stdout)) {
			f.Add(uint8(slices.Index(names, row["harness"])), line, `{"type":"refused","seconds":1e99}`, uint8(exit))
		}
	}
	l, _ := newLaunch(f)
	l.Observer = nil
	scratch, err := os.OpenRoot(l.Scratch)
	if err != nil {
		f.Fatal(err)
	}
	defer scratch.Close()
	var agents []*Harness
	for _, name := range names {
		agents = append(agents, named(f, name, l, time.Now()))
	}
	f.Fuzz(func(t *testing.T, harness uint8, stdout, stderr string, exit uint8) {
		s := newSession(agents[int(harness)%len(agents)], l, func() {})
		s.scratch = scratch
		_, _ = s.stderr.Write([]byte(stderr))
		_, _ = s.stdout.Write([]byte(stdout))
		r := s.conclude(proc.Result{Exit: int(exit)}, nil)
		if n := r.Usage.Tokens; r.Outcome == "" || (r.Reason == "") != (r.Outcome == event.OK) || len(r.Summary) > 2000 ||
			min(n.Input, n.Output, n.CacheRead, n.CacheWrite) < 0 || !(r.Usage.Cost >= 0) || r.ResetsAt.Year() > 9999 {
			t.Errorf("got %+v", r)
		}
	})
}
