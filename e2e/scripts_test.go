package e2e

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/furrow/furrow/internal/record/view"
)

// TestScripts runs the stories in testdata/scripts. Each starts in $WORK/task. Its harness is the
// command 'sh $AGENT', which saves its prompt as $OUT/prompt.STEP and then runs $WORK/agent.sh.
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:   filepath.Join("testdata", "scripts"),
		Setup: setUpScript,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits CODE ARGS... runs furrow.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				code := 0
				if exit := new(exec.ExitError); errors.As(ts.Exec(furrowBin, args[1:]...), &exit) {
					code = exit.ExitCode()
				}
				if strconv.Itoa(code) != args[0] {
					ts.Fatalf("furrow exited %d, want %s", code, args[0])
				}
			},
			// verdicts WORD... checks each launch's verdict, or its outcome if it has none.
			"verdicts": func(ts *testscript.TestScript, _ bool, want []string) {
				ts.Check(ts.Exec(furrowBin, "log", "--json"))
				var launches []view.Launch
				for line := range strings.Lines(ts.ReadFile("stdout")) {
					launches = append(launches, view.Launch{})
					ts.Check(json.Unmarshal([]byte(line), &launches[len(launches)-1]))
				}
				if got := story(launches); got != strings.Join(want, " ") {
					ts.Fatalf("the launches were: %s", got)
				}
			},
			// sh SCRIPT runs a shell script.
			"sh": func(ts *testscript.TestScript, _ bool, args []string) { ts.Check(ts.Exec("sh", "-ec", args[0])) },
			// repo makes the current directory a repository, with everything committed on main.
			"repo": func(ts *testscript.TestScript, _ bool, _ []string) {
				ts.Check(ts.Exec("sh", "-ec", "git init -q -b main && git add -A && git commit -q --allow-empty -m start"))
			},
		},
		Condition: func(name string) (bool, error) { return name == "sandbox" && sandboxWorks(), nil },
	})
}

func setUpScript(env *testscript.Env) error {
	in := func(name string) string { return filepath.Join(env.WorkDir, name) }
	env.Cd = in("task")
	env.Vars = slices.Concat(env.Vars, gitIdentity(), []string{
		"PATH=" + in("bin") + ":" + basePath, "HOME=" + in("home"), "FURROW_HOME=" + in("state"), "OUT=" + in("out"), "AGENT=" + in("prelude.sh"), "TZ=UTC",
	})
	return errors.Join(os.MkdirAll(in("task"), 0o755), os.MkdirAll(in("home"), 0o755), os.MkdirAll(in("out"), 0o755),
		os.WriteFile(in("prelude.sh"), []byte(`cat >"$OUT/prompt.$FURROW_STEP"; . "$WORK/agent.sh"`), 0o644))
}
