// Package custody looks after the files that steer a task, its goal and its settings, where an
// agent could get at them.
package custody

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
)

const maxSize = 4 << 20

// Digest names the copy of a file.
func Digest(content []byte) string { return fmt.Sprintf("%.12x", sha256.Sum256(content)) }

func copyPath(task home.Task, digest string) string { return task.Path("files", digest) }

// keep copies the content of the file at path, and its mode, since it may hold secrets.
func keep(task home.Task, path string, content []byte) (string, error) {
	name, mode := Digest(content), fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm() | 0o400
	}
	if info, err := os.Stat(copyPath(task, name)); err == nil && info.Mode() == mode {
		return name, nil
	}
	if err := os.MkdirAll(task.Path("files"), 0o700); err != nil {
		return "", err
	}
	return name, disk.Replace(copyPath(task, name), content, mode)
}

// Save keeps a copy of each file as the person has left it. guarded says whether the sandbox will
// keep the agent from changing the file at a path.
func Save(task home.Task, names []string, guarded func(path string) bool) ([]event.TaskFile, error) {
	files := make([]event.TaskFile, len(names))
	for i, name := range names {
		path := configs.Resolve(task.Dir, name)
		files[i] = event.TaskFile{Name: name, Exposed: !guarded(path)}
		content, err := disk.Read(path, maxSize)
		if err != nil {
			continue // absent, or so wrong that whoever reads it will say so
		}
		if files[i].Digest, err = keep(task, path, content); err != nil {
			return nil, fmt.Errorf("save %s: %w", name, err)
		}
	}
	return files, nil
}

// Check compares the files that an agent could have changed with their copies, and returns what
// the person should be told. A changed goal stays; a deleted goal or changed settings are put back.
func Check(task home.Task, files []event.TaskFile) (notices []event.Body, err error) {
	for _, file := range files {
		path := configs.Resolve(task.Dir, file.Name)
		content, readErr := disk.Read(path, maxSize)
		gone := errors.Is(readErr, fs.ErrNotExist) && !disk.Exists(path)
		if !file.Exposed || gone && file.Digest == "" || readErr == nil && Digest(content) == file.Digest || !disk.Exists(task.Dir) {
			continue
		}
		notice := file.Name + " changed while the agent was at work; if that was not you, look at it"
		if file.Digest != "" {
			notice += ". As it was: " + copyPath(task, file.Digest)
		}
		isGoal := file.Name != configs.FileName && file.Name != configs.AnimaEnvName
		if _, unusable := configs.ReadGoal(path); !isGoal || unusable != nil {
			if notice, err = putBack(task, file, path); err != nil {
				return nil, fmt.Errorf("put %s back: %w", file.Name, err)
			}
		}
		notices = append(notices, event.Notice{Text: notice, Warning: true})
	}
	return notices, nil
}

func putBack(task home.Task, file event.TaskFile, path string) (notice string, err error) {
	notice = file.Name + " was deleted while the agent was at work, and has been put back"
	if content, err := disk.Read(path, maxSize); err == nil {
		changed, err := keep(task, path, content)
		if err != nil {
			return "", err
		}
		notice = fmt.Sprintf("%s changed while the agent was at work, and has been put back as it was; "+
			"if the change was yours, stop the run first. The changed file: %s", file.Name, copyPath(task, changed))
	} else if disk.Exists(path) {
		aside, err := disk.MoveAside(path, filepath.Join(task.Dir, home.SignalDir, "aside", filepath.Base(path)))
		if err != nil {
			return "", err
		}
		notice = fmt.Sprintf("%s was replaced while the agent was at work, and has been put back; what took its place: %s", file.Name, aside)
	}
	if file.Digest == "" {
		return notice, os.RemoveAll(path)
	}
	original, err := os.ReadFile(copyPath(task, file.Digest))
	if err != nil {
		return "", err
	}
	info, err := os.Stat(copyPath(task, file.Digest))
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return "", err
	}
	return notice, disk.Replace(path, original, info.Mode())
}
