package configs

import (
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/furrow/furrow/internal/base/proc"
)

var outerEnv = proc.Env{"HOME=/home/me", "OUTER=out er"}

// asInBash maps env files to the value that they give A.
var asInBash = map[string]string{
	"A=1":                                  "1",
	"  export\tA=1  # why\n\n# A=2":        "1",
	"A=1\nexport A\nA=$A$A":                "11",
	"A=a#b":                                "a#b",
	"A=#b":                                 "#b",
	"A= #b":                                "",
	"A=\nB=1":                              "",
	"A=b=c":                                "b=c",
	`A='$OUTER \ "#" '`:                    `$OUTER \ "#" `,
	`A="$OUTER \$ \" \\ \n '#' "`:          `out er $ " \ \n '#' `,
	`A=a\ b\'"c"'d'`:                       "a b'cd",
	"A='1\n2'\"\n3\\\n4\"\\\n5":            "1\n2\n345",
	"A=${OUTER}s$UNSET.$":                  "out ers.$",
	`A="5$ $"`:                             "5$ $",
	"A=${OUTER:-no}${UNSET:-yes}":          "out eryes",
	`A="${UNSET:-$HOME/x y}"`:              "/home/me/x y",
	`A=${UNSET:-"a }"}${UNSET:-${B:-'c'}}`: "a }c",
	"A=~/x":                                "/home/me/x",
	"A=~":                                  "/home/me",
	"A=${UNSET:-~/x}":                      "/home/me/x",
	"A='~/x'":                              "~/x",
	"A=пароль":                             "пароль",
}

func TestEnvFileIsReadAsBashReadsIt(t *testing.T) {
	bash, noBash := exec.LookPath("bash")
	for source, want := range asInBash {
		if vars, err := parseEnv(source, outerEnv); err != nil || vars.Get("A") != want {
			t.Errorf("%q: got %q, %v; want %q", source, vars, err, want)
		}
		if noBash == nil {
			cmd := exec.Command(bash, "--norc", "-c", source+"\nprintf %s \"$A\"")
			cmd.Env = outerEnv
			if out, err := cmd.Output(); err != nil || string(out) != want {
				t.Errorf("%q: bash gives %q, %v; want %q", source, out, err, want)
			}
		}
	}
}

func TestEnvFileAllowsWhatOtherReadersDo(t *testing.T) {
	for source, want := range map[string]string{
		"A = 1": "1", "A\u00a0=\u00a01": "1", "A=two  words # why": "two  words", "A=Host=a;User=b": "Host=a;User=b",
		"A=https://h/?a=1&b=2": "https://h/?a=1&b=2", "A=p*(<w)|$%": "p*(<w)|$%",
	} {
		if vars, err := parseEnv(source, nil); err != nil || vars.Get("A") != want {
			t.Errorf("%q: got %q, %v", source, vars, err)
		}
	}
}

var unreadable = map[string]string{
	"A=$(hunter2)": "would run", `A="` + "`hunter2`" + `"`: "would run", "A=${B:-$(hunter2)}": "would run",
	"hunter2": "NAME=value", "source hunter2\nA=1": "NAME=value", "A='hunter2\nB=1": "never closed", "A=${B:-hunter2": "never closed",
	"A=hunter2 B=2": "more than one", "A=hunter2; export A": "more than one", "A=(hunter2 b)": "array",
	"A=${B#hunter2}": "single quotes", "A=hunter2$1": "single quotes", "A=hunter2$$": "single quotes", "A=$'hunter2'": "single quotes",
	"A=" + strings.Repeat("${B:-", 50): "single quotes",
}

func TestEnvFileErrorNamesTheLineButNotItsText(t *testing.T) {
	for source, says := range unreadable {
		_, err := parseEnv("OK='1\n2'\n"+source+"\n", nil)
		if err == nil || !strings.HasPrefix(err.Error(), "line 3 ") || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", source, err, says)
		}
	}
	if _, err := parseEnv("A=a\n"+strings.Repeat("A=$A$A\n", 64), nil); err == nil || !strings.Contains(err.Error(), "too much") {
		t.Errorf("a value that doubles: got %v", err)
	}
}

func FuzzEnvFile(f *testing.F) {
	for _, seeds := range []map[string]string{asInBash, unreadable} {
		for source := range seeds {
			f.Add(source)
		}
	}
	f.Fuzz(func(t *testing.T, source string) {
		if _, err := parseEnv(source, outerEnv); err != nil && !strings.HasPrefix(err.Error(), "line ") {
			t.Fatal(err)
		}
		quoted := "A='" + strings.ReplaceAll(source, "'", `'\''`) + "'"
		if vars, err := parseEnv(quoted, outerEnv); err != nil || len(vars) != 1 || vars.Get("A") != source {
			t.Fatalf("%q: got %q, %v", quoted, vars, err)
		}
	})
}

func TestEnvironmentWinsOverEnvFile(t *testing.T) {
	dir := taskWith(t, "keys", "\ufeffOUTER=file\r\nKEY=k\r\n")
	env, err := mustParse(t, "sandbox.env_file = 'keys'").Environment(dir, outerEnv)
	if err != nil || env.Get("OUTER") != "out er" || env.Get("KEY") != "k" {
		t.Errorf("got %q, %v", env, err)
	}
}

func animaTask(t *testing.T, settings string) string {
	return taskWith(t, "MAIN_GOAL.md", "goal", "meta_loop.sh", "", AnimaEnvName, settings, "harnesses/my-own.sh", "")
}

func TestAnimaChoosesTheHarness(t *testing.T) {
	for _, c := range []struct {
		file, env, config string
		want              Agent
	}{
		{want: Agent{}},
		{file: "ANIMA_HARNESS=codex\nANIMA_CODEX_ARGS='-a  b'\nANIMA_PI_BIN=x", env: "ANIMA_MODEL=m", want: Agent{Name: "codex", Model: "m", Args: []string{"-a", "b"}}},
		{file: "ANIMA_HARNESS=pi", env: "ANIMA_HARNESS=codex", want: Agent{Name: "pi"}},
		{file: "ANIMA_HARNESS=${ANIMA_HARNESS:-pi}", env: "ANIMA_HARNESS=codex", want: Agent{Name: "codex"}},
		{file: "ANIMA_HARNESS=free_code", want: Agent{Name: "claude", Bin: "free-code"}},
		{file: "ANIMA_HARNESS=free-code\nANIMA_FREE_CODE_BIN=/opt/fc", want: Agent{Name: "claude", Bin: "/opt/fc"}},
		{file: "ANIMA_HARNESS=pi\nANIMA_HARNESS_CMD='a b'", want: Agent{Command: "exec bash -c 'a b'"}},
		{file: "ANIMA_HARNESS=my-own", want: Agent{Command: "exec bash 'DIR/harnesses/my-own.sh'"}},
		{file: "ANIMA_HARNESS=pi\nANIMA_MODEL=m", config: "harness.model = 'mine'", want: Agent{Name: "pi", Model: "mine"}},
		{file: "ANIMA_HARNESS=pi\nANIMA_MODEL=m", config: "harness.name = 'codex'", want: Agent{Name: "codex"}},
		{file: "ANIMA_HARNESS=absent\nANIMA_HARNESS_CMD=a", config: "harness.command = 'mine'", want: Agent{Command: "mine"}},
	} {
		dir := animaTask(t, c.file)
		c.want.Command = strings.Replace(c.want.Command, "DIR", dir, 1)
		if got, err := Parse(c.config, dir, strings.Fields(c.env)); err != nil || !reflect.DeepEqual(got.Harness.Agent, c.want) {
			t.Errorf("%+v: got %+v, %v", c, got.Harness.Agent, err)
		}
	}
	if _, err := Parse("", animaTask(t, "ANIMA_HARNESS=no-such"), nil); err == nil || !strings.Contains(err.Error(), "harnesses/no-such.sh") {
		t.Errorf("got %v", err)
	}
}

func TestAnimaDefaults(t *testing.T) {
	dir := animaTask(t, "ANIMA_PROMPT_FILE=other.md\nANIMA_SLEEP=1\nANIMA_PI_ARGS=x\nTHEIRS=1")
	c, err := Parse("", dir, []string{"ANIMA_SLEEP=2", "ANIMA_DEBUG=1", "ANIMA_EMPTY="})
	if err != nil {
		t.Fatal(err)
	}
	want := &Anima{goalFile: filepath.Join(dir, "other.md"), Env: []string{"ANIMA_SLEEP=1", "ANIMA_PI_ARGS=x", "THEIRS=1"}, Ignored: []string{"ANIMA_DEBUG", "ANIMA_SLEEP"}}
	if !reflect.DeepEqual(c.Anima, want) || !c.TracksAll() {
		t.Errorf("got %+v", c.Anima)
	}
	toml := examples(t, "toml")
	if c.Anima = nil; !reflect.DeepEqual(c, mustParse(t, toml[slices.IndexFunc(toml, func(s string) bool { return strings.Contains(s, "AGENTS.md") })])) {
		t.Errorf("these are not the manual's defaults: %+v", c)
	}

	c, err = Parse("loop = { on_done = 'end', track = [] }\ngenerations = { inherit = [], shared = [] }", dir, nil)
	if err != nil || c.TracksAll() || c.Loop.OnDone != "end" || len(c.Generations.Inherit)+len(c.Generations.Shared)+len(c.Sandbox.Writable) > 0 {
		t.Errorf("furrow.toml did not win: %+v, %v", c, err)
	}
	if c, err := Parse("", taskWith(t, "MAIN_GOAL.md", "goal"), []string{"ANIMA_HARNESS=pi"}); err != nil || !reflect.DeepEqual(c, defaults()) {
		t.Errorf("an ordinary task: got %+v, %v", c, err)
	}
}
