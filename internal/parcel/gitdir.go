package parcel

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/files/snapshot"
)

// A git directory holds credentials, and hooks and settings that make git run programs. So only what is
// known to be plain data travels, and an import that holds anything else is refused.

// A gitPart is what a path in a git directory is.
type gitPart int

const (
	foreign  gitPart = iota // it does not travel
	gitRoot                 // a git directory: the outermost, or that of a submodule or a worktree
	data                    // it travels as it is
	reflog                  // less any secret
	settings                // less the keys that do not
)

var (
	gitData = regexp.MustCompile(`^(HEAD|(ORIG|MERGE|CHERRY_PICK|REVERT)_HEAD|MERGE_(MSG|MODE)|index|sharedindex\.\w+|packed-refs|shallow|` +
		`(refs|reftable|lfs/objects)(/.+)?|objects(/(pack|[0-9a-f]{2})(/[^/]+)?)?|lfs|info(/(exclude|attributes|sparse-checkout))?)$`)
	gitNested = regexp.MustCompile(`^(modules|worktrees)(/|$)`)
)

func partOf(name string, entry fs.DirEntry) gitPart {
	switch {
	case !entry.IsDir() && !entry.Type().IsRegular():
	case gitData.MatchString(name) && !strings.HasSuffix(name, ".lock"), entry.IsDir() && gitNested.MatchString(name):
		return data
	case name == "logs" || strings.HasPrefix(name, "logs/"):
		return reflog
	case (name == "config" || name == "config.worktree") && !entry.IsDir():
		return settings
	}
	return foreign
}

// walkGit visits all that is in a git directory, but nothing below what is foreign. visit may return fs.SkipDir.
func walkGit(dir string, visit func(path string, part gitPart) error) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		name, _ := disk.Inside(dir, path)
		switch {
		case err != nil:
			return err
		case path == dir:
			return visit(path, gitRoot)
		case entry.IsDir() && gitNested.MatchString(name) && disk.Exists(filepath.Join(path, "HEAD")):
			err = walkGit(path, visit)
		default:
			part := partOf(name, entry)
			if err = visit(path, part); part != foreign || !entry.IsDir() {
				return err
			}
		}
		if err != nil {
			return err
		}
		return fs.SkipDir
	})
}

// pointee returns the git directory that a .git file leads to, or "".
func pointee(file string) string {
	content, _ := disk.ReadNoLink(file, 8192)
	dir, ok := strings.CutPrefix(strings.TrimRight(string(content), "\r\n"), "gitdir: ")
	switch {
	case !ok || climbsLate(dir):
		return ""
	case filepath.IsAbs(dir):
		return filepath.Clean(dir)
	}
	return filepath.Join(filepath.Dir(file), dir)
}

// A gitSetting is one line of git's configuration.
type gitSetting struct{ key, value string }

var (
	plainKeys = regexp.MustCompile(`^(core\.(repositoryformatversion|filemode|logallrefupdates|symlinks|autocrlf|eol|sparsecheckout(cone)?)|index\.sparse|` +
		`extensions\.(objectformat|refstorage|partialclone|worktreeconfig)|user\.(name|email)|filter\..+\.required|submodule\.active|` +
		`remote\..+\.((push)?url|fetch|push|promisor|partialclonefilter|tagopt)|branch\..+\.((push)?remote|merge|rebase)|submodule\..+\.(url|active|branch))$`)
	// localKeys describe the machine, and nobody will miss them.
	localKeys = regexp.MustCompile(`^core\.(bare|worktree|ignorecase|precomposeunicode)$`)
	webLogin  = regexp.MustCompile(`^(https?://)[^/]*@`)
	helperURL = regexp.MustCompile(`^(-|\w+::)`)
)

func (s gitSetting) travels() bool {
	return plainKeys.MatchString(s.key) && !helperURL.MatchString(s.value) && !strings.Contains(s.value, "\n")
}

func (s gitSetting) String() string {
	quote := func(word string) string { return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(word) + `"` }
	last := strings.LastIndexByte(s.key, '.')
	section, subsection, nested := strings.Cut(s.key[:last], ".")
	if nested {
		section += " " + quote(subsection)
	}
	return fmt.Sprintf("[%s]\n\t%s = %s\n", section, s.key[last+1:], quote(s.value))
}

// readSettings has git read one file, and none that it includes.
func readSettings(file string, env proc.Env) (all []gitSetting, err error) {
	git, err := snapshot.FindGit(env)
	if err != nil {
		return nil, err
	}
	cmd := proc.Cmd{Argv: []string{git, "config", "--file", file, "--no-includes", "--list", "-z"}, Dir: "/", Env: proc.Env{"GIT_CONFIG_NOSYSTEM=1"}}
	out, err := proc.Runner(proc.Direct).Output(context.Background(), cmd)
	for entry := range strings.FieldsFuncSeq(string(out), func(r rune) bool { return r == 0 }) {
		key, value, given := strings.Cut(entry, "\n")
		if !given {
			value = "true"
		}
		all = append(all, gitSetting{key, value})
	}
	return all, err
}
