// Package logs keeps what is too bulky for the journal: each launch's prompt, transcript and check
// output. Logs are capped, and losing one never stops a run, so writing reports no errors.
package logs

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/furrow/furrow/internal/base/text"
)

// Dir is the directory of a task's logs.
type Dir string

// Part is one of a launch's logs.
type Part string

// The parts.
const (
	Prompt     Part = "prompt"
	Transcript Part = "transcript"
	Checks     Part = "checks"
)

const (
	headSize = 3 << 20 // of one log; its middle is left out
	tailSize = 1 << 20
	maxTotal = 500 << 20
	plain    = 20 // launches whose logs are left uncompressed
)

func (d Dir) path(launch int, part Part) string {
	return filepath.Join(string(d), fmt.Sprintf("%06d.%s", launch, part))
}

// A Writer writes one log. The file is made at the first write.
type Writer struct {
	path    string
	file    *os.File
	written int
	rest    text.Ends
}

// Create starts a log, replacing any that a launch cut short has left.
func (d Dir) Create(launch int, part Part) *Writer {
	return &Writer{path: d.path(launch, part), rest: text.Ends{TailSize: tailSize}}
}

func (w *Writer) Write(p []byte) (int, error) {
	if w.file == nil {
		const flags = os.O_WRONLY | os.O_CREATE | os.O_TRUNC
		var err error
		if w.file, err = os.OpenFile(w.path, flags, 0o600); errors.Is(err, fs.ErrNotExist) && os.Mkdir(filepath.Dir(w.path), 0o700) == nil {
			w.file, _ = os.OpenFile(w.path, flags, 0o600)
		}
	}
	n := min(len(p), headSize-w.written)
	if n > 0 {
		_, _ = w.file.Write(p[:n])
	}
	w.written += n
	_, _ = w.rest.Write(p[n:])
	return len(p), nil
}

// Close ends the log.
func (w *Writer) Close() {
	if w.written == headSize {
		_, _ = w.file.WriteString(w.rest.String())
	}
	_ = w.file.Close()
}

// Read returns a log as it was written, or "" if there is none or it was over the cap. One that was freed says so.
func (d Dir) Read(launch int, part Part) string {
	if data, err := os.ReadFile(d.path(launch, part)); err == nil {
		return string(data)
	}
	file, err := os.Open(d.path(launch, part) + ".gz")
	if err != nil && part != Checks && d.wasFreed(launch) {
		return freedNote
	}
	if err != nil {
		return ""
	}
	defer file.Close()
	unzip, err := gzip.NewReader(file)
	if err != nil {
		return ""
	}
	data, _ := io.ReadAll(unzip)
	return string(data)
}

// Tidy compresses the logs of all but the last few launches, and removes the oldest while the
// total is over the cap.
func (d Dir) Tidy(latest int) { d.tidy(latest, maxTotal) }

func (d Dir) tidy(latest int, room int64) {
	const block = 4096 // what even the smallest file takes up
	entries, _ := os.ReadDir(string(d))
	zip := gzip.NewWriter(nil)
	for _, entry := range slices.Backward(entries) {
		path := filepath.Join(string(d), entry.Name())
		number, _, _ := strings.Cut(entry.Name(), ".")
		launch, _ := strconv.Atoi(number)
		info, err := entry.Info()
		if err != nil {
			continue
		}
		size := info.Size()
		if launch <= latest-plain && size > block && !strings.HasSuffix(path, ".gz") && room > 0 {
			path, size = compress(zip, path, size)
		}
		if room -= max(size, block); room < 0 {
			_ = os.Remove(path)
		}
	}
}

// compress returns where the log is afterwards, and its size.
func compress(zip *gzip.Writer, path string, size int64) (string, int64) {
	data, err := os.ReadFile(path)
	if err != nil {
		return path, size
	}
	var packed strings.Builder
	zip.Reset(&packed)
	_, _ = zip.Write(data)
	if zip.Close() != nil || os.WriteFile(path+".gz", []byte(packed.String()), 0o600) != nil {
		_ = os.Remove(path + ".gz")
		return path, size
	}
	_ = os.Remove(path)
	return path + ".gz", int64(packed.Len())
}
