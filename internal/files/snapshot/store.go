package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
)

// A Store is a bare git repository in which each snapshot is a commit, all reachable from one
// branch. Once pruned, it is a shallow one. A commit's tree is the files as they were, with two additions: a name that git would
// refuse, or that starts with %, has a % put in front; and %modes lists what git cannot record.
//
// Any number of goroutines may use it. Saves take turns.
type Store struct {
	dir, git string
	env      proc.Env
	tag      string

	saving  sync.Mutex // held for a whole save, and guards the next five
	tip     string
	arrived []string          // the last few trees that Accept has kept
	put     [][20]byte        // the last few blobs from Put, which no snapshot may have yet
	packs   int               // roughly
	stored  map[[20]byte]bool // blobs that need not be sent again

	mu     sync.Mutex
	loaded []loadedTree // the most recently used, last
	extra  int          // trees that are remembered beyond the usual number

	parsed sync.Map // ignore files, from blob to pattern.List
}

const (
	branch    = "refs/heads/snapshots"
	modesName = "%modes"
	// The store never unpacks, so that a snapshot is one pack and a fixed number of syncs.
	storeConfig = `[core]
	repositoryformatversion = 0
	bare = true
	fsync = all
	compression = 1
	bigFileThreshold = 16m
	protectNTFS = false
	protectHFS = false
[fastimport]
	unpackLimit = 0
[gc]
	auto = 0
[pack]
	threads = 1
	windowMemory = 64m
[repack]
	writeBitmaps = false
	updateServerInfo = false
`
)

// OpenToRead opens a store for reading, which is safe while a run saves into it.
func OpenToRead(dir string, env proc.Env) (*Store, error) {
	git, err := FindGit(env)
	// Nothing of the person's reaches this git: no configuration, attributes, hooks or variables.
	return &Store{dir: dir, git: git, env: proc.Env{
		"PATH=" + env.Get("PATH"), "GIT_DIR=" + dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "LC_ALL=C",
	}}, err
}

// FindGit returns the path of the git program.
func FindGit(env proc.Env) (string, error) {
	git, err := env.LookPath("git")
	if err != nil {
		return "", errors.New("git is not on PATH: install it, since furrow keeps its snapshots with git")
	}
	return git, nil
}

// Open opens a store for saving, creating it if need be. The caller must be its only writer. tag
// marks the git processes for proc.Sweep.
func Open(dir string, env proc.Env, tag string) (*Store, error) {
	s, err := OpenToRead(dir, env)
	if err != nil {
		return nil, err
	}
	s.tag, s.stored = tag, map[[20]byte]bool{}
	if !disk.Exists(filepath.Join(dir, "HEAD")) {
		err := errors.Join(
			os.MkdirAll(filepath.Join(dir, "objects", "pack"), 0o700), os.MkdirAll(filepath.Join(dir, "refs", "heads"), 0o700),
			disk.Replace(filepath.Join(dir, "config"), []byte(storeConfig), 0o600),
			disk.Replace(filepath.Join(dir, "HEAD"), []byte("ref: refs/heads/none\n"), 0o600))
		if err != nil {
			return nil, fmt.Errorf("create the snapshot store: %w", err)
		}
	}
	s.clearLeftovers()
	packs, _ := fs.Glob(os.DirFS(dir), "objects/pack/*.pack")
	s.packs = len(packs)
	tip, err := s.run(nil, nil, "for-each-ref", "--format=%(objectname)", branch)
	s.tip = strings.TrimSpace(string(tip))
	return s, err
}

// Borrow lets the store that is about to be opened in dir read the snapshots of another.
func Borrow(dir, from string) error {
	info := filepath.Join(dir, "objects", "info")
	return errors.Join(os.MkdirAll(info, 0o700), os.WriteFile(filepath.Join(info, "alternates"), []byte(filepath.Join(from, "objects")+"\n"), 0o600),
		disk.Copy(filepath.Join(from, shallowName), filepath.Join(dir, shallowName)), disk.Copy(filepath.Join(from, freedName), filepath.Join(dir, freedName)))
}

// clearLeftovers removes what a git that was killed, or ran out of room, leaves behind.
func (s *Store) clearLeftovers() {
	store := os.DirFS(s.dir)
	for _, glob := range []string{branch + ".lock", "shallow.lock", "packed-refs.lock", "objects/pack/tmp_*", "objects/pack/.tmp-*", "objects/pack/*.keep", "fast_import_crash_*"} {
		names, _ := fs.Glob(store, glob)
		for _, name := range names {
			_ = os.Remove(filepath.Join(s.dir, name))
		}
	}
}

func (s *Store) run(stdin io.Reader, stdout io.Writer, args ...string) ([]byte, error) {
	cmd := proc.Cmd{Argv: append([]string{s.git}, args...), Dir: s.dir, Env: s.env, Stdin: stdin, Stdout: stdout, Tag: s.tag}
	out, err := proc.Runner(proc.Direct).Output(context.Background(), cmd)
	if err != nil {
		return nil, fmt.Errorf("snapshot store %s: git %s: %w", s.dir, args[0], disk.DiagnoseGit(err))
	}
	return out, nil
}

func encodeName(name string) string {
	if name[0] == '%' || strings.EqualFold(name, ".git") || strings.EqualFold(name, ".gitmodules") {
		return "%" + name
	}
	return name
}

func mapNames(path string, change func(string) string) string {
	names := strings.Split(path, "/")
	for i, name := range names {
		names[i] = change(name)
	}
	return strings.Join(names, "/")
}

// IsID reports whether s could name a snapshot, whole or shortened.
func IsID(s string) bool {
	return len(s) >= ShortID && len(s) <= 40 && strings.Trim(s, "0123456789abcdef") == ""
}

// ShortID is how many characters of an ID are shown.
const ShortID = 12
