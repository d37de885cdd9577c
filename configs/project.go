package configs

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
)

// projectGates writes a [[gate]] for the test and lint commands that a project seems to have.
func projectGates(dir string) string {
	has := func(name, content string) bool {
		data, err := disk.Read(filepath.Join(dir, name), maxConfigSize)
		return err == nil && strings.Contains("\n"+string(data), content)
	}
	npm := "npm"
	for _, manager := range []struct{ name, lock string }{{"pnpm", "pnpm-lock.yaml"}, {"yarn", "yarn.lock"}} {
		if disk.Exists(filepath.Join(dir, manager.lock)) {
			npm = manager.name
		}
	}
	pythonTests, _ := fs.Glob(os.DirFS(dir), "test*/test_*.py")
	loose, _ := fs.Glob(os.DirFS(dir), "test_*.py")
	type guess struct {
		applies bool
		command string
	}
	var b strings.Builder
	for _, gate := range []struct {
		name    string
		guesses []guess
	}{
		{"tests", []guess{
			{has("Makefile", "\ntest:"), "make test"},
			{has("go.mod", ""), "go test ./..."},
			{has("Cargo.toml", ""), "cargo test"},
			{has("package.json", `"test":`) && !has("package.json", "no test specified"), npm + " test"},
			{has("pom.xml", ""), "mvn -q test"},
			{has("gradlew", ""), "./gradlew test"},
			{has("pyproject.toml", "") || has("pytest.ini", "") || has("setup.py", "") || len(pythonTests)+len(loose) > 0, "python3 -m pytest -q"},
		}},
		{"lint", []guess{
			{has("Makefile", "\nlint:"), "make lint"},
			{has("go.mod", ""), "go vet ./..."},
			{has("Cargo.toml", ""), "cargo clippy"},
			{has("package.json", `"lint":`), npm + " run lint"},
			{has("pyproject.toml", "[tool.ruff") || has("ruff.toml", ""), "ruff check ."},
		}},
	} {
		if i := slices.IndexFunc(gate.guesses, func(g guess) bool { return g.applies }); i >= 0 {
			fmt.Fprintf(&b, "[[gate]]\nname = %q\nrun = %q\n\n", gate.name, gate.guesses[i].command)
		}
	}
	if b.Len() == 0 {
		return "# No test command was found here. Name yours, or nothing checks the agent's work:\n# [[gate]]\n# run = \"make test\"\n"
	}
	return strings.TrimSuffix(b.String(), "\n")
}
