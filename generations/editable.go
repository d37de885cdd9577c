package generations

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
)

// CheckImports refuses a copy whose shared or tracked environment loads the project's code from the
// original, as one does after pip install -e: the gates would never see the agent's work.
func (res Result) CheckImports() error {
	if !res.ws.Nested || res.ws.Throwaway {
		return nil
	}
	environments := slices.Clone(res.ws.site.Config.Generations.Shared)
	for _, glob := range []string{"*/pyvenv.cfg", "*/*/pyvenv.cfg"} {
		found, _ := fs.Glob(os.DirFS(res.ws.Root), glob)
		for _, marker := range found {
			environments = append(environments, filepath.Dir(marker))
		}
	}
	for _, name := range environments {
		dir := disk.RealPath(filepath.Join(res.ws.Root, name))
		for _, source := range editableSources(sitePackages(dir)) {
			if res.isOriginal(source) {
				return strayImports(name, source, "python3 -m venv .venv && .venv/bin/pip install -e .")
			}
		}
		for _, source := range linkedPackages(dir) {
			if res.isOriginal(source) {
				return strayImports(name, source, "npm ci")
			}
		}
	}
	return nil
}

func strayImports(environment, source, setup string) error {
	return fault.Setupf("%s loads the project from %s, so the gates would test that and not the generation's copy: "+
		"take it out of shared and track, and make one in each generation with --setup %s; or use furrow loop",
		text.Quote(environment), text.Quote(source), text.Quote(setup))
}

// isOriginal reports whether a path is project code in the task directory, outside this copy.
func (res Result) isOriginal(path string) bool {
	within := func(dir string) bool { _, inside := disk.Inside(dir, path); return inside }
	return within(res.ws.site.Task.Dir) && !within(res.ws.Root) && !slices.ContainsFunc(res.ws.site.Resolve(res.ws.site.Config.Generations.Shared), within)
}

// importDirs lists the directories of the project, relative to its root, from which the person's own
// Python environments import it. A copy has to put its own in front of them.
func (s *Site) importDirs(original string) (dirs []string) {
	isPython := func(name string) bool { return disk.Exists(filepath.Join(s.Task.Dir, name)) }
	if !slices.ContainsFunc([]string{"pyproject.toml", "setup.py", "setup.cfg"}, isPython) {
		return nil
	}
	sites := sitePackages(filepath.Join(s.Task.Dir, ".venv"))
	if python, err := s.Env.LookPath("python3"); err == nil {
		const list = "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep='\\n')"
		// With -S, nothing that the agent may have installed runs; Python before 3.14 then overlooks a
		// virtual environment, which is found from its place.
		out, _ := proc.Runner(proc.Direct).Output(context.Background(), proc.Cmd{Argv: []string{python, "-I", "-S", "-c", list}, Dir: "/", Env: s.Env, Timeout: time.Minute})
		sites = slices.Concat(sites, sitePackages(filepath.Dir(filepath.Dir(python))), strings.Split(strings.TrimSpace(string(out)), "\n"))
	}
	for _, source := range editableSources(sites) {
		dir, inside := disk.Inside(original, source)
		if top, _, _ := strings.Cut(dir, "/"); inside && !IsSibling(top) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func sitePackages(environment string) (dirs []string) {
	found, _ := fs.Glob(os.DirFS(environment), "lib/python*/site-packages")
	for _, dir := range found {
		dirs = append(dirs, filepath.Join(environment, dir))
	}
	return dirs
}

// editableSources lists the directories that editable installs add to Python's path.
func editableSources(sites []string) (dirs []string) {
	mapped := regexp.MustCompile(`['"](/[^'"\n]+)['"]`)
	for _, site := range sites {
		entries, _ := os.ReadDir(site)
		for _, entry := range entries {
			name := entry.Name()
			isFinder := strings.Contains(name, "editable") && strings.HasSuffix(name, ".py")
			if !isFinder && !strings.HasSuffix(name, ".pth") {
				continue
			}
			content, _ := disk.Read(filepath.Join(site, name), 1<<20)
			for line := range strings.Lines(string(content)) {
				if line = strings.TrimSpace(line); !isFinder && filepath.IsAbs(line) {
					dirs = append(dirs, disk.RealPath(line))
				}
				for _, match := range mapped.FindAllStringSubmatch(line, -1) { // a package, not its parent
					dirs = append(dirs, disk.RealPath(filepath.Dir(match[1])))
				}
			}
		}
	}
	return dirs
}

// linkedPackages lists where the links in a node_modules lead, as those of npm's workspaces.
func linkedPackages(dir string) (targets []string) {
	if filepath.Base(dir) != "node_modules" {
		return nil
	}
	plain, _ := fs.Glob(os.DirFS(dir), "*")
	scoped, _ := fs.Glob(os.DirFS(dir), "@*/*")
	for _, name := range slices.Concat(plain, scoped) {
		if target := disk.RealPath(filepath.Join(dir, name)); target != filepath.Join(dir, name) {
			targets = append(targets, target)
		}
	}
	return targets
}
