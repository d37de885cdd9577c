package parcel

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/confine/custody"
	"github.com/furrow/furrow/internal/record/event"
)

// listState lists what travels of the task's state directory.
func (e *export) listState() error {
	copies := map[string]bool{}
	eachEvent(e.lines, "task_files_saved", func(saved event.TaskFilesSaved) {
		for _, file := range saved.Files {
			copies[file.Digest] = file.Name != configs.AnimaEnvName
		}
	})
	return filepath.WalkDir(e.task.Path(), func(path string, found fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name, _ := disk.Inside(e.task.Path(), path)
		if name != "." && !stateFile.MatchString(name) || !found.IsDir() && !found.Type().IsRegular() {
			if found.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		taken := entry{path: path}
		switch dir, _, _ := strings.Cut(name, "/"); {
		case found.IsDir(), dir == "indexes", dir == "lifted": // they are not text
		case dir == "files" && !copies[found.Name()]:
			return nil
		case dir == "files":
			taken.rewrite = e.redactText
			if name, err = e.renameCopy(path); err != nil {
				return err
			}
		case dir == "gates" || filepath.Ext(name) == ".json":
			taken.rewrite = func(content []byte) ([]byte, error) { return e.sieve.redactJSON(content), nil }
		case filepath.Ext(name) == ".gz":
			taken.rewrite = e.redactZipped
		default:
			taken.rewrite = e.redact
		}
		taken.info, err = found.Info()
		e.entries[filepath.Join(stateName, name)] = taken
		return err
	})
}

// renameCopy returns the name that a copy of the goal or the settings has once it is redacted, which is its digest.
func (e *export) renameCopy(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	content, err = e.redactText(content)
	digest := custody.Digest(content)
	if digest != filepath.Base(path) {
		e.digests[filepath.Base(path)] = digest
	}
	return filepath.Join("files", digest), err
}

// cleanJournal returns the events, less any secret.
func (e *export) cleanJournal() (clean []byte) {
	for line := range bytes.Lines(e.lines) {
		clean = append(clean, e.sieve.redactJSON(line)...)
	}
	for old, digest := range e.digests {
		clean = bytes.ReplaceAll(clean, []byte(old), []byte(digest))
	}
	return clean
}

func (e *export) redact(content []byte) ([]byte, error) { return e.sieve.redact(content), nil }

// redactText is redact for a file that the person may have saved as UTF-16.
func (e *export) redactText(content []byte) ([]byte, error) {
	if decoded, err := text.Decode(content); err == nil && len(e.sieve.in([]byte(decoded))) > len(e.sieve.in(content)) {
		content = []byte(decoded)
	}
	return e.redact(content)
}

func (e *export) redactZipped(zipped []byte) ([]byte, error) {
	if len(e.sieve.secrets) == 0 {
		return zipped, nil
	}
	var content []byte
	if r, err := gzip.NewReader(bytes.NewReader(zipped)); err == nil {
		if content, err = io.ReadAll(r); err == nil && len(e.sieve.in(content)) == 0 {
			return zipped, nil
		}
	}
	var again bytes.Buffer // of a garbled log, what could be read
	w := gzip.NewWriter(&again)
	_, err := w.Write(e.sieve.redact(content))
	err = errors.Join(err, w.Close())
	return again.Bytes(), err
}
