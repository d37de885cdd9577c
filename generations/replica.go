package generations

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/event"
)

// mostReplicated bounds the ignored files that a dry run copies.
const mostReplicated = 2 << 30

// Replica writes the workspace into dir with its ignored files, for a dry run to change at will. It returns
// the layout of that, and the ignored paths that were too large to take. run starts git, and must let it
// write there.
func (res Result) Replica(good event.Good, dir string, run proc.Runner) (l Layout, lacks []string, err error) {
	l = res.ws.Layout
	l.Root, l.Dir, l.GitDir, l.Around = dir, filepath.Join(dir, res.ws.Prefix), "", append(res.ws.Own(), res.ws.Around...)
	if l.Shared && l.Fence == nil {
		l.ImportDirs = res.ws.site.importDirs(res.ws.Root)
	}
	l.Shared, l.Throwaway, l.Fence = false, true, nil
	if lacks, err = res.replicateFiles(good, dir); err != nil || !res.ws.HasRepo() {
		return l, lacks, err
	}
	source := *res.ws.Repo
	source.Run = run
	clone, err := source.Clone(dir, "", "")
	if err != nil {
		return l, nil, err
	}
	clone.Run, l.GitDir, l.commonDir = run, clone.GitDir, clone.CommonDir
	return l, lacks, clone.AttachSubmodules()
}

func (res Result) replicateFiles(good event.Good, dir string) (lacks []string, err error) {
	_, work, err := res.ws.Adopt(good)
	if err != nil {
		return nil, err
	}
	if err := res.ws.Export(work.Snapshot, dir); err != nil {
		return nil, err
	}
	room := int64(mostReplicated)
	steering := skipList{}
	steering.add(res.ws.Root, res.ws.site.Steering()...)
	for _, path := range slices.Concat(steering.paths(), work.scan.Ignored, work.scan.Caches) {
		from, to := filepath.Join(res.ws.Root, path), filepath.Join(dir, path)
		size := sizeOf(from, room)
		if size > room {
			lacks = append(lacks, path)
			continue
		}
		room -= size
		if err := errors.Join(os.MkdirAll(filepath.Dir(to), 0o755), disk.RemoveAll(to), disk.Copy(from, to)); err != nil {
			return nil, err
		}
		rehome(to, res.ws.Root, dir)
	}
	return lacks, nil
}

// sizeOf stops counting once it is past a limit.
func sizeOf(path string, limit int64) (size int64) {
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		if size > limit {
			return filepath.SkipAll
		}
		return nil
	})
	return size
}

// rehome makes the scripts of a copied Python environment use the copy: they name its place in full.
func rehome(environment, from, to string) {
	if !disk.Exists(filepath.Join(environment, "pyvenv.cfg")) || disk.RealPath(filepath.Join(environment, "bin")) != filepath.Join(environment, "bin") {
		return
	}
	entries, _ := os.ReadDir(filepath.Join(environment, "bin"))
	for _, entry := range entries {
		path := filepath.Join(environment, "bin", entry.Name())
		if script, err := disk.ReadNoLink(path, 64<<10); err == nil && !bytes.Contains(script, []byte{0}) {
			_ = os.WriteFile(path, bytes.ReplaceAll(script, []byte(from+"/"), []byte(to+"/")), 0o755)
		}
	}
}
