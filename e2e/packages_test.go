//go:build packages

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A bug is a word of a package's source, and what it is changed to.
type bug struct{ file, right, wrong string }

func (b bug) seed() string { return replaceIn(b.file, b.right, b.wrong) }
func (b bug) fix() string  { return replaceIn(b.file, b.wrong, b.right) }

func replaceIn(file, from, to string) string {
	return fmt.Sprintf("grep -qe '%s' %s; sed -i 's|%[1]s|%[3]s|' %[2]s", from, file, to)
}

// A realPackage is one that scripts/packages/install.sh fetches. Its other strings are shell commands.
type realPackage struct {
	name, gate, setup string
	failure           *regexp.Regexp // names a failing test; furrow's own reading is what is under test
	prepare           string
	bugs              [4]bug // the first three are seeded, and the agent makes the last
	garble            string // stops the package from building
	depend, use       string // declares and installs a dependency; imports it
	addTest           string
}

var realPackages = []realPackage{{
	name: "go", gate: "go test ./...", setup: "go mod download",
	failure: regexp.MustCompile(`(?m)^--- FAIL: (\S+)`),
	bugs: [4]bug{
		{"ordinals.go", `"nd"`, `"ND"`}, {"comma.go", "-9,223,372", "-8,223,372"},
		{"times.go", `"now"`, `"NOW"`}, {"bytes.go", `"B", "kB"`, `"B", "KB"`},
	},
	garble:  "echo 'func (' >>ordinals.go",
	depend:  "go get github.com/google/uuid@v1.6.0",
	use:     `printf 'package humanize\n\nimport _ "github.com/google/uuid"\n' >ids.go`,
	addTest: `printf '\nfunc TestZeroth(t *testing.T) {\n\tif Ordinal(0) != "0th" {\n\t\tt.Fail()\n\t}\n}\n' >>ordinals_test.go`,
}, {
	name: "python", gate: ".venv/bin/pytest",
	setup:   "python3 -m venv --clear --without-pip .venv && .venv/bin/python $PIP_WHEEL/pip install -q --no-compile -r requirements.txt",
	failure: regexp.MustCompile(`(?m)^FAILED (\S+)`),
	prepare: "echo pytest==8.3.3 >requirements.txt; rm -r *.egg-info",
	bugs: [4]bug{ // each keeps the file's size, which is all that tells Python of a change within a second
		{"inflection/__init__.py", `2: "nd"`, `2: "ND"`}, {"inflection/__init__.py", `3: "rd"`, `3: "RD"`},
		{"inflection/__init__.py", "return string.lower()", "return string.upper()"}, {"inflection/__init__.py", "return word.lower()", "return word.upper()"},
	},
	garble:  "echo 'def (' >>inflection/__init__.py",
	depend:  "echo six==1.16.0 >>requirements.txt; .venv/bin/python $PIP_WHEEL/pip install -q six==1.16.0",
	use:     "echo 'import six' >>inflection/__init__.py",
	addTest: `printf '\n\ndef test_zeroth() -> None:\n    assert inflection.ordinalize(0) == "0th"\n' >>test_inflection.py`,
}, {
	name: "node", gate: "npm test", setup: "npm ci",
	failure: regexp.MustCompile(`(?m)^ +at: .*/(test/\w+\.js:\d+)`),
	bugs: [4]bug{
		{"index.js", `/^0x\[0-9a-f\]`, `/^0y\[0-9a-f\]`}, {"index.js", "notFlags.slice()", "notFlags.slice(1)"},
		{"index.js", "flags.unknownFn = opts.unknown;", "flags.unknownFn = opts.unknowable;"}, {"index.js", "return key in o;", "return !!o;"},
	},
	garble:  "echo 'function (' >>index.js",
	depend:  "npm install --save-exact is-number@7.0.0",
	use:     `echo 'require("is-number");' >>index.js`,
	addTest: `echo 'test("no arguments", function (t) { t.same(parse([]), { _: [] }); t.end(); });' >>test/num.js`,
}}

// steps is what the agent does, and what is to become of each step.
func (p realPackage) steps() (script, verdicts string) {
	var words []string
	for i, step := range []struct{ does, verdict string }{
		{p.bugs[0].fix(), "kept"},
		{p.bugs[1].fix() + "; " + p.bugs[3].seed(), "pending"}, // trades one failure for another
		{p.garble, "rejected"},
		{p.depend + "; " + p.bugs[3].seed(), "pending"},
		{"echo 'could not mend it' >NOTES.md", "rejected"},
		{p.bugs[1].fix() + "; " + p.use, "pending"}, // works only if the rolled-back dependency is still installed
		{p.depend, "kept"},
		{p.bugs[2].fix() + "; " + p.addTest + "; touch .furrow/done", "kept"},
	} {
		script, words = script+fmt.Sprintf("%d) %s ;;\n", i+1, step.does), append(words, step.verdict)
	}
	return "set -e\ntrap 'test $? = 0 || echo the script failed >.furrow/stop' EXIT\ncat >$OUT/prompt.$FURROW_STEP\ncase $FURROW_STEP in\n" + script + "esac\n", strings.Join(words, " ")
}

// withToolchains gives a world the three languages' tools, which find what they need on disk.
func (w *world) withToolchains(packages string) {
	python, err := exec.Command("python3", "-c", "import sys; print(sys.executable)").Output() // not a version manager's shim
	w.must(err)
	bin := w.path("$ROOT/bin")
	w.must(os.Mkdir(bin, 0o755))
	w.must(os.Symlink(strings.TrimSpace(string(python)), filepath.Join(bin, "python3")))
	for _, tool := range []string{"go", "node", "npm"} {
		path, err := exec.LookPath(tool)
		w.must(err)
		w.must(os.Symlink(path, filepath.Join(bin, tool)))
	}
	w.env = append(w.env, "PATH="+bin+":"+basePath,
		"GOPROXY=file://"+packages+"/modules/cache/download", "GOSUMDB=off", "GOFLAGS=-modcacherw", "CGO_ENABLED=0", "GOCACHE="+packages+"/built",
		"PIP_NO_INDEX=1", "PIP_FIND_LINKS="+packages+"/wheels", "PIP_WHEEL="+packages+"/wheels/pip-24.2-py3-none-any.whl",
		"npm_config_offline=true", "npm_config_cache="+packages+"/npm", "npm_config_audit=false", "npm_config_update_notifier=false",
		"npm_config_registry="+strings.TrimSpace(w.read(packages+"/registry")))
}

func TestPackagesFromRegistries(t *testing.T) {
	packages, err := filepath.Abs("../.tools/packages")
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range realPackages {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.withToolchains(packages)
			script, verdicts := p.steps()
			w.write("$ROOT/bin/agent", "#!/bin/sh\n"+script)
			w.sh(fmt.Sprintf("cp -R %s/%s/. .; printf '.venv/\\nnode_modules/\\n__pycache__/\\n' >.gitignore\n%s", packages, p.name, p.prepare))
			for _, b := range p.bugs[:3] {
				w.sh(b.seed())
			}
			w.repo()

			out := w.furrow(0, "loop", "make the tests pass", "--gate", p.gate, "--max-time", "8h", "--max-steps", "8", "--setup", p.setup, "--harness", "agent --go")
			w.verdicts(verdicts)
			w.has(out, "Run ended (done)", " failing, from ")
			w.lacks(out, "guards nothing", "on a clean copy of", "not in the result", "flaky", "weakened")
			w.has(w.read("$OUT/prompt.2"), " failing, from ", ".furrow/output/")

			branch := w.status().Best.Branch
			commits := strings.Fields(w.sh("git rev-parse main; git rev-list --reverse main.." + branch))
			var before []string
			fixes := 0
			for i, commit := range commits {
				now, passed := p.tryClone(w, commit)
				if passed != (len(now) == 0) || i > 0 && slices.ContainsFunc(now, func(test string) bool { return !slices.Contains(before, test) }) {
					t.Fatalf("commit %d fails %v, and the one before it %v", i, now, before)
				}
				if len(now) < len(before) {
					fixes++
				}
				before = now
			}
			if fixes != 3 || len(before) > 0 {
				t.Errorf("%d commits fix something, want 3; at the end these fail: %v", fixes, before)
			}
		})
	}
}

// tryClone runs the gate on a fresh clone.
func (p realPackage) tryClone(w *world, commit string) (failing []string, passed bool) {
	clone := w.path("$ROOT/clone-" + commit)
	w.sh(fmt.Sprintf("git clone -q . %s; cd %[1]s; git checkout -q %s; %s", clone, commit, p.setup))
	out, err := w.command("/bin/sh", "-c", "cd "+clone+" && "+p.gate).CombinedOutput()
	for _, match := range p.failure.FindAllStringSubmatch(string(out), -1) {
		failing = append(failing, match[1])
	}
	return failing, err == nil
}
