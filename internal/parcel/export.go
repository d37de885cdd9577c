package parcel

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/journal"
	"github.com/furrow/furrow/internal/record/state"
)

// Options say what an export takes, beyond the usual.
type Options struct {
	Env     proc.Env
	With    []string    // secrets by name, and paths from the task directory, that travel after all
	Without fs.FileInfo // the file that is to hold the export, should it lie in the task
}

// TempPrefix begins the name of a file that holds half an export. No such file travels.
const TempPrefix = ".furrow-export-"

// An export is one task on its way out.
type export struct {
	Options
	task   home.Task
	state  state.State
	lines  []byte // the journal
	store  *snapshot.Store
	config configs.Config   // as it is now
	past   []configs.Config // that, and those of all its runs
	hidden []string         // from the agent, now or by the last run; as the settings have them
	repo   *gitrepo.Repo    // the one whose root is files/, if any

	manifest manifest
	sieve    sieve
	entries  map[string]entry  // by name
	gitDirs  []string          // that have objects
	digests  map[string]string // of the copies of settings that redaction has changed
	left     leftOut
}

// Export writes a task that is not running, and returns what the person should know is left out. It writes
// nothing if a secret lies in the work.
func Export(task home.Task, to io.Writer, o Options) (leftOut []string, err error) {
	lock, err := task.Lock()
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	e := &export{Options: o, task: task, sieve: sieve{allowed: o.With}, entries: map[string]entry{}, digests: map[string]string{}}
	for _, step := range []func() error{e.readRecord, e.locate, e.learnSecrets, e.listFiles, e.listState, e.searchWork} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	pack, err := os.CreateTemp(task.Path(), "export-")
	if err != nil {
		return nil, err
	}
	defer pack.Close()
	if err := os.Remove(pack.Name()); err != nil { // the open file outlasts its name
		return nil, err
	}
	if e.manifest.Snapshots, err = e.store.Pack(pack); err != nil {
		return nil, err
	}
	e.manifest.LeftOut, e.manifest.Awaited = e.explain(), e.awaited()
	return e.manifest.LeftOut, e.write(to, pack)
}

func (e *export) readRecord() error {
	if !disk.Exists(e.task.Dir) {
		return fault.Setupf("%s is gone, so there is no task to move; furrow restore can still bring back its files", e.task.Dir)
	}
	j, err := journal.OpenToRead(e.task.Journal(), time.Minute)
	if err != nil {
		return err
	}
	e.state = j.State()
	e.lines, err = j.Lines(0, e.state.Seq)
	if err := errors.Join(err, j.Close()); err != nil {
		return err
	}
	if e.store, err = snapshot.OpenToRead(e.task.Snapshots(), e.Env); err != nil {
		return fault.Setup(err)
	}
	if !disk.Exists(e.task.Snapshots()) || e.store.Lacks(e.state.Snapshots()) {
		return fault.Setupf("the task's snapshots are damaged or gone: start it once, which begins a new store, and then export it")
	}
	return nil
}

// locate decides where files/ is: a loop's workspace is its whole repository, and a worktree needs its checkout.
func (e *export) locate() (err error) {
	m := &e.manifest
	m.Format, m.Root = format, e.task.Dir
	repo, err := gitrepo.Find(e.task.Dir, e.Env)
	if err != nil || repo == nil {
		return fault.Setup(err)
	}
	if w, ok := home.WorktreeAt(repo.Root); ok {
		m.Root, m.Prefix, m.Worktree, m.Admin = w.Checkout, w.Prefix, &w, filepath.Base(repo.GitDir)
		if e.repo, err = gitrepo.Find(w.Checkout, e.Env); err == nil && (e.repo == nil || e.repo.CommonDir != repo.CommonDir || w.Dir() != e.task.Dir) {
			err = fmt.Errorf("this worktree no longer belongs to %s: put that checkout back, and export the loop from there", w.Checkout)
		}
		return fault.Setup(err)
	}
	prefix, _ := disk.Inside(repo.Root, e.task.Dir)
	if prefix != "." && slices.ContainsFunc(e.state.Generations, func(g state.Generation) bool { return g.InPlace() && g.Prefix == prefix }) {
		m.Root, m.Prefix = repo.Root, prefix
	}
	if m.Root == repo.Root {
		e.repo = repo
	} else {
		e.left.repo = repo.Root
	}
	return nil
}

// dirs lists the task directory and, for one in a worktree, the same in the checkout.
func (e *export) dirs() []string {
	return slices.Compact([]string{e.task.Dir, filepath.Join(e.manifest.Root, e.manifest.Prefix)})
}

// eachEvent visits the journal's events of one kind.
func eachEvent[T event.Body](lines []byte, kind string, visit func(T)) {
	for line := range bytes.Lines(lines) {
		var e event.Event
		if bytes.Contains(line, []byte(`"kind":"`+kind+`"`)) && e.UnmarshalJSON(line) == nil {
			if body, ok := e.Body.(T); ok {
				visit(body)
			}
		}
	}
}

// learnSecrets goes through the settings as they are and as every run had them, and the variables that they name.
func (e *export) learnSecrets() error {
	var all []configs.Sources
	for _, dir := range e.dirs() {
		sources, err := configs.ReadSources(dir, e.Env)
		if err != nil {
			return fault.Setup(err)
		}
		all = append(all, sources)
	}
	present := len(all)
	eachEvent(e.lines, "run_opened", func(opened event.RunOpened) {
		f := opened.Flags
		e.sieve.learnText(strings.Join(slices.Concat(f.Gates, f.Fallback, []string{f.Harness, f.Setup, f.Review}), "\n"))
		if !slices.Contains(all, opened.Sources()) {
			all = append(all, opened.Sources())
		}
	})
	for i, sources := range all {
		c, err := sources.Parse(e.task.Dir, e.Env)
		if err != nil && i < present {
			return fault.Setupf("export needs the settings, to know what is secret: %w", err)
		}
		if e.past = append(e.past, c); i < present || sources == e.state.Run.Sources() {
			e.hidden = slices.Concat(e.hidden, c.Sandbox.Hide, c.Sandbox.ChecksOnly)
		}
		e.sieve.learnSettings(c)
		e.sieve.learnText(sources.Task + "\n" + sources.Personal)
	}
	if e.config = e.past[0]; e.state.Run.Plan != "" {
		e.config.Loop.Plan = e.state.Run.Plan
	}
	e.sieve.learnEnv(e.Env)
	for _, file := range e.envFiles() {
		if err := e.sieve.learnEnvFile(file, e.Env); err != nil {
			return fault.Setupf("export needs to know what is secret: %w", err)
		}
	}
	for _, dir := range e.dirs() {
		_ = e.sieve.learnEnvFile(filepath.Join(dir, ".env"), e.Env) // it is another program's, and may be in another syntax
	}
	return nil
}

// envFiles lists the files of variables that the task has, or has had.
func (e *export) envFiles() (files []string) {
	for _, dir := range e.dirs() {
		for _, c := range e.past {
			if c.Sandbox.EnvFile != "" {
				files = append(files, configs.Resolve(dir, c.Sandbox.EnvFile))
			}
		}
	}
	files = append(files, filepath.Join(e.task.Dir, configs.AnimaEnvName))
	entries, _ := os.ReadDir(e.task.Dir)
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), "generation_") {
			files = append(files, filepath.Join(e.task.Dir, entry.Name(), configs.AnimaEnvName))
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// searchWork refuses an export whose files, snapshots or commits hold a secret.
func (e *export) searchWork() error {
	if len(e.sieve.secrets) == 0 {
		return nil
	}
	places, buffer := map[string]string{}, make([]byte, 1<<20) // the first, for each secret
	search := func(content io.Reader, place func() string) error {
		names, err := e.sieve.find(content, buffer)
		for _, name := range names {
			if places[name] == "" {
				places[name] = place()
			}
		}
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(e.entries)) {
		entry := e.entries[name]
		err := search(strings.NewReader(name+"\n"+entry.link), func() string { return "a name in " + text.Quote(filepath.Dir(entry.path)) })
		if entry.info.Mode().IsRegular() && entry.rewrite == nil && !entry.packed {
			err = entry.read(func(r io.Reader) error { return search(r, func() string { return text.Quote(entry.path) }) })
		}
		if err != nil {
			return err
		}
	}
	seen := map[string]bool{} // clones share most of their objects
	for _, dir := range append(e.gitDirs, e.task.Snapshots()) {
		if err := e.searchObjects(dir, seen, search); err != nil {
			return err
		}
	}
	var found, flags []string
	for _, name := range slices.Sorted(maps.Keys(places)) {
		found, flags = append(found, "the value of "+name+" is in "+places[name]), append(flags, "--with "+name)
	}
	if len(found) > 0 {
		return fault.Setupf("nothing is exported, since %s; furrow cannot take a secret out of the work or its history. "+
			"Remove it, or replace it with a new one so that this one is worth nothing; if it may travel, add %s",
			e.sieve.redact([]byte(strings.Join(found, ", and "))), strings.Join(flags, " "))
	}
	return nil
}

func (e *export) searchObjects(dir string, seen map[string]bool, search func(io.Reader, func() string) error) error {
	objects, err := snapshot.OpenToRead(dir, e.Env)
	if err != nil {
		return err
	}
	history := "the history of " + text.Quote(dir)
	if dir == e.task.Snapshots() {
		history = "a snapshot"
	}
	return objects.EachObject(func(id, _ string) bool { return !seen[id] }, func(id string, content io.Reader) error {
		seen[id] = true
		return search(content, func() string {
			if path := objects.PathOf(id); path != "" {
				return text.Quote(path) + " in " + history
			}
			return history
		})
	})
}
