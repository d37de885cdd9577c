package snapshot

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
)

// A store goes to another machine as one pack and its Bounds. None of its files does, so no setting or hook can.

// Bounds say where a store's history ends and begins.
type Bounds struct {
	Refs    []string `json:"refs"`              // each is "ID NAME"
	Shallow []string `json:"shallow,omitempty"` // snapshots whose parents have been pruned
	Freed   []string `json:"freed,omitempty"`   // the short IDs of those that have
}

// Pack writes every snapshot as one git pack.
func (s *Store) Pack(to io.Writer) (Bounds, error) {
	refs, err := s.run(nil, nil, "for-each-ref", "--format=%(objectname) %(refname)")
	if err != nil {
		return Bounds{}, err
	}
	shallow, err := os.ReadFile(filepath.Join(s.dir, "shallow"))
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		_, err = s.run(strings.NewReader(""), to, "pack-objects", "--all", "--delta-base-offset", "--stdout", "-q")
	}
	return Bounds{strings.FieldsFunc(string(refs), func(r rune) bool { return r == '\n' }), strings.Fields(string(shallow)), slices.Sorted(maps.Keys(s.freedIDs()))}, err
}

var (
	wholeID = regexp.MustCompile(`^[0-9a-f]{40}$`)
	refLine = regexp.MustCompile(`^[0-9a-f]{40} refs(/[\w@+-]+(\.[\w@+-]+)*)+$`)
)

// Unpack fills a new store from what Pack wrote, and trusts none of it.
func (s *Store) Unpack(b Bounds, pack io.Reader) error {
	var refs, shallow []byte
	for _, ref := range b.Refs {
		if !refLine.MatchString(ref) || strings.Contains(ref, " refs/replace/") { // which would show one object for another
			return fmt.Errorf("%q is not a ref of a snapshot store", ref)
		}
		refs = fmt.Appendln(refs, ref)
	}
	for _, id := range b.Shallow {
		if !wholeID.MatchString(id) {
			return fmt.Errorf("%q is not a snapshot", id)
		}
		shallow = fmt.Appendln(shallow, id)
	}
	freed := map[string]bool{}
	for _, id := range b.Freed {
		if freed[id] = true; !IsID(id) {
			return fmt.Errorf("%q is not a snapshot", id)
		}
	}
	if _, err := s.run(pack, nil, "index-pack", "--stdin"); err != nil {
		return err
	}
	err := disk.Replace(filepath.Join(s.dir, "packed-refs"), refs, 0o600)
	if len(shallow) > 0 {
		err = errors.Join(err, disk.Replace(filepath.Join(s.dir, "shallow"), shallow, 0o600))
	}
	if len(freed) > 0 {
		err = errors.Join(err, s.writeIDs(freedName, freed))
	}
	if err == nil {
		_, err = s.run(nil, nil, "rev-list", "--objects", "--quiet", "--all")
	}
	if err != nil {
		return err
	}
	return s.EachObject(func(_, kind string) bool { return kind == "tree" }, checkNames)
}

// checkNames refuses a git tree with a name that would lead out of its directory.
func checkNames(id string, tree io.Reader) error {
	for r := bufio.NewReader(tree); ; {
		entry, err := r.ReadSlice(0) // "MODE NAME\0", and then the object
		if errors.Is(err, io.EOF) && len(entry) == 0 {
			return nil
		}
		_, name, _ := strings.Cut(strings.TrimSuffix(string(entry), "\x00"), " ")
		if name = strings.TrimPrefix(name, "%"); err != nil || !staysInside(name) || strings.Contains(name, "/") {
			return fmt.Errorf("the tree %s has the name %.80q, which leads out of it", id, name)
		}
		if _, err := r.Discard(len(File{}.Blob)); err != nil {
			return err
		}
	}
}

func staysInside(name string) bool {
	return name != "." && filepath.IsLocal(name) && path.Clean(name) == name
}

// checkPaths refuses a snapshot whose restore would write outside its directory, or through a link.
func checkPaths(dirs builder, files map[string]*node) error {
	for name := range dirs {
		if name != "" && !staysInside(name) || files[name] != nil {
			return fmt.Errorf("the path %q leads out of it", name)
		}
	}
	for name := range files {
		if !staysInside(name) {
			return fmt.Errorf("the path %q leads out of it", name)
		}
	}
	return nil
}

// EachObject calls use with the content of each object that is wanted. It works on any git directory.
func (s *Store) EachObject(wanted func(id, kind string) bool, use func(id string, content io.Reader) error) error {
	all, err := s.run(nil, nil, "cat-file", "--batch-all-objects", "--unordered", "--buffer", "--batch-check=%(objectname) %(objecttype)")
	if err != nil {
		return err
	}
	var ids bytes.Buffer
	for line := range strings.Lines(string(all)) {
		if id, kind, _ := strings.Cut(strings.TrimSpace(line), " "); wanted(id, kind) {
			fmt.Fprintln(&ids, id)
		}
	}
	pipe, out := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, err := s.run(&ids, out, "--no-replace-objects", "cat-file", "--batch=%(objectname) %(objectsize)", "--buffer")
		out.CloseWithError(err)
	}()
	defer func() { pipe.Close(); <-done }()
	for r := bufio.NewReaderSize(pipe, 64<<10); ; {
		header, err := r.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		id, content := "", &io.LimitedReader{R: r}
		if err == nil {
			_, err = fmt.Sscan(header, &id, &content.N)
		}
		if err == nil {
			err = use(id, content)
		}
		if err == nil {
			_, err = r.Discard(int(content.N) + 1)
		}
		if err != nil {
			return err
		}
	}
}

// PathOf returns a path at which the history has an object, or "".
func (s *Store) PathOf(id string) string {
	all, _ := s.run(nil, nil, "rev-list", "--objects", "--all")
	_, rest, _ := strings.Cut(string(all), id+" ")
	name, _, _ := strings.Cut(rest, "\n")
	return name
}
