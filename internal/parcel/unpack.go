package parcel

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/furrow/furrow/internal/base/disk"
)

// trees returns the directory for each of the export's trees.
func (a *arrival) trees() map[string]string {
	trees := map[string]string{filesName: a.Staging, stateName: a.Path()}
	if a.worktree != nil {
		trees[worktreeName] = a.worktree.Root
	}
	return trees
}

// unpack writes the entries up to the end. Each lies in a directory that an earlier one has made, and
// replaces nothing, so none is written through a link.
func (a *arrival) unpack() error {
	roots, isDir := map[string]*os.Root{}, map[string]bool{}
	for name, dir := range a.trees() {
		root, err := os.OpenRoot(dir)
		if err != nil {
			return err
		}
		defer root.Close()
		roots[name], isDir[name] = root, true
	}
	var dirs []*tar.Header
	for {
		h, err := a.next()
		if err != nil {
			return err
		}
		if h.Name == endName {
			break
		}
		h.Name = strings.TrimSuffix(h.Name, "/")
		if err := admit(h, isDir); err != nil {
			return err
		}
		if tree, name, _ := strings.Cut(h.Name, "/"); name != "" {
			err = create(roots[tree], name, h, a.stream)
		}
		if errors.Is(err, fs.ErrExist) {
			return refusal("it has %q twice, or names that this file system cannot tell apart", h.Name)
		} else if err != nil {
			return err
		}
		if h.Typeflag == tar.TypeDir {
			isDir[h.Name], dirs = true, append(dirs, h)
		}
	}
	// The checksum comes after the padding.
	if n, err := io.Copy(io.Discard, io.LimitReader(a.unzipped, 1<<20)); err != nil || n == 1<<20 {
		return refusal("it goes on after its end")
	}
	for _, h := range slices.Backward(dirs) {
		tree, name, _ := strings.Cut(h.Name, "/")
		mode := h.FileInfo().Mode().Perm() | 0o500
		if name == "" || !strings.Contains(name, "/") { // these may yet be moved, which takes the right to write them
			name, mode = filepath.Clean(name), mode|0o700
		}
		if tree != stateName {
			if err := errors.Join(roots[tree].Chmod(name, mode), roots[tree].Chtimes(name, h.ModTime, h.ModTime)); err != nil {
				return err
			}
		}
	}
	return nil
}

// admit refuses an entry that is not plain data in its place. isDir has the directories so far.
func admit(h *tar.Header, isDir map[string]bool) error {
	tree, name, _ := strings.Cut(h.Name, "/")
	switch {
	case !isPlain(h.Name):
		return refusal("the path %q leads out of it", h.Name)
	case h.Typeflag != tar.TypeReg && h.Typeflag != tar.TypeDir && h.Typeflag != tar.TypeSymlink:
		return refusal("%q is a device, a hard link or the like", h.Name)
	case name == "" && isDir[tree] && h.Typeflag == tar.TypeDir:
		return nil
	case !isDir[tree] || name == "" || tree == stateName && (!stateFile.MatchString(name) || h.Typeflag == tar.TypeSymlink):
		return refusal("%q is no part of an export", h.Name)
	case !isDir[filepath.Dir(h.Name)]:
		return refusal("%q would be written through a link, or in no directory", h.Name)
	case h.Typeflag == tar.TypeSymlink && !linkStaysInside(h.Name, h.Linkname):
		return refusal("the link %q leads out of it", h.Name)
	}
	return nil
}

func create(root *os.Root, name string, h *tar.Header, content io.Reader) error {
	switch h.Typeflag {
	case tar.TypeDir:
		return root.Mkdir(name, 0o700)
	case tar.TypeSymlink:
		return root.Symlink(h.Linkname, name)
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(h.FileInfo().Mode().Perm()), file.Close(), root.Chtimes(name, h.ModTime, h.ModTime))
}

// flush puts all that was unpacked on the disk. Syncs that run at once share the file system's commits.
func (a *arrival) flush() error {
	var syncs errgroup.Group
	syncs.SetLimit(32)
	for _, root := range a.trees() {
		_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
			syncs.Go(func() error {
				file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW, 0)
				if err != nil {
					return nil // a link, which goes with its directory
				}
				defer file.Close()
				return syscall.Fsync(int(file.Fd()))
			})
			return nil
		})
	}
	return syncs.Wait()
}

// checkRepos refuses a git directory with anything in it that an export leaves out.
func (a *arrival) checkRepos() error {
	for tree, root := range a.trees() {
		var pointers, gitDirs []string
		nameOf := func(path string) string { return tree + strings.TrimPrefix(path, root) }
		check := func(path string, part gitPart) error {
			switch part {
			case foreign:
				return refusal("%q could make git run a program, or read from elsewhere", nameOf(path))
			case gitRoot:
				gitDirs = append(gitDirs, path)
			case settings:
				return a.checkSettings(path, nameOf(path))
			}
			return nil
		}
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil || !strings.EqualFold(entry.Name(), ".git"):
				return err
			case !entry.IsDir():
				pointers = append(pointers, path)
				return nil
			}
			if err := walkGit(path, check); err != nil {
				return err
			}
			return fs.SkipDir
		})
		if err != nil {
			return err
		}
		for _, path := range pointers {
			if !slices.Contains(gitDirs, pointee(path)) {
				return refusal("%q leads out of it", nameOf(path))
			}
		}
	}
	if a.worktree != nil && (!disk.Exists(filepath.Join(a.Staging, ".git", "worktrees", a.manifest.Admin, "HEAD")) || disk.Exists(filepath.Join(a.worktree.Root, ".git"))) {
		return refusal("its worktree is not one of its repository")
	}
	return nil
}

func (a *arrival) checkSettings(path, name string) error {
	all, err := readSettings(path, a.env)
	if err != nil {
		return refusal("git cannot read %q: %v", name, err)
	}
	if i := slices.IndexFunc(all, func(s gitSetting) bool { return !s.travels() }); i >= 0 {
		return refusal("%q sets %q, which could make git run a program", name, all[i].key)
	}
	return nil
}
