package generations

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/pattern"
	"github.com/furrow/furrow/internal/files/snapshot"
)

// manifests are the files in which package managers keep what is to be installed.
var manifests = []string{
	"*.lock", "*.lockb", "*.lockfile", "*-lock.*", "*.lock.*", "package.json", "npm-shrinkwrap.json", "pnpm-workspace.yaml", "deno.json",
	"pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "*requirements*.txt", "*requirements*.in", "**/requirements/*", "constraints*.txt",
	"environment.y*ml", "pixi.toml", "go.mod", "go.sum", "go.work", "Cargo.toml", "Gemfile", "*.gemspec", "composer.json", "mix.exs",
	"pom.xml", "*.gradle", "*.gradle.kts", "*.csproj", "packages.config", "Package.swift", "Podfile", "pubspec.yaml", "*.cabal", "vcpkg.json", "conanfile.*",
}

// NeedSetup reports whether some changes alter what the setup would install: they are to a manifest, a
// lock file, or a file that the setup or its own script names.
func (w *Workspace) NeedSetup(changes []snapshot.Change) bool {
	setup := w.site.Config.Loop.Setup
	if setup == "" || len(changes) == 0 {
		return false
	}
	named := shellWords(setup)
	for _, word := range slices.Clone(named) {
		if script, err := disk.ReadNoLink(filepath.Join(w.Dir, word), 64<<10); err == nil && (filepath.Ext(word) == ".sh" || strings.HasPrefix(string(script), "#!")) {
			named = append(named, shellWords(string(script))...)
		}
	}
	known := pattern.New(manifests...)
	return slices.ContainsFunc(changes, func(c snapshot.Change) bool {
		return known.Covers(c.Path, false) || slices.ContainsFunc(named, func(word string) bool { return filepath.Join(w.Prefix, word) == c.Path })
	})
}

// shellWords splits a script into whatever could be the name of a file.
func shellWords(script string) []string {
	return strings.FieldsFunc(script, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`;&|()<>=", r) })
}
