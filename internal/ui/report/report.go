// Package report writes a task's story as one file: HTML that needs nothing else, Markdown, or the
// steps as TSV. Whatever an agent wrote stays text in each.
package report

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/ui/pages"
)

// A Format is a kind of report.
type Format struct {
	names   []string // for --format, and as a file's extension
	opening string   // every such report starts so, which is how Save knows one
	write   func(io.Writer, pages.Task) error
}

func formats() []Format {
	return []Format{
		{[]string{"html", "htm"}, "<!doctype html>\n<!-- furrow report -->\n", writeHTML},
		{[]string{"md", "markdown"}, "<!-- furrow report -->\n", writeMarkdown},
		{[]string{"tsv"}, "step\tgeneration\tverdict\toutcome\t", writeTSV},
	}
}

// Stdout is the output that stands for standard output.
const Stdout = "-"

// FormatFor returns the format with this name or, given none, the one that the output's extension
// names. Standard output gets Markdown.
func FormatFor(name, output string) (Format, error) {
	wanted := name
	switch {
	case name == "" && output == Stdout:
		wanted = "md"
	case name == "":
		wanted = strings.TrimPrefix(filepath.Ext(output), ".")
	}
	for _, f := range formats() {
		if slices.Contains(f.names, strings.ToLower(wanted)) {
			return f, nil
		}
	}
	if name == "" {
		return Format{}, fmt.Errorf("the name %s does not say which format you want: end it in .html, .md or .tsv, or give --format", text.Quote(output))
	}
	return Format{}, fmt.Errorf("there is no format %s: choose html, md or tsv", text.Quote(name))
}

// Render returns the report of the task in dir, from an update that holds all its events.
func (f Format) Render(dir string, u view.Update, now time.Time) ([]byte, error) {
	out := bytes.NewBufferString(f.opening)
	err := f.write(out, pages.TaskOf(dir, u, view.History{}.With(u.Events), anchors{}, now))
	return out.Bytes(), err
}

// anchors keeps every link within the file.
type anchors struct{}

func (anchors) Step(number int) string { return "#step-" + strconv.Itoa(number) }
func (anchors) Launch(int) string      { return "" }
func (anchors) Files(int) string       { return "" }

// errNotReport means that the output holds something other than an earlier report.
var errNotReport = errors.New("exists, and is not a furrow report: choose another name, or remove it first")

// Save writes a report to a file. It replaces an earlier report or an empty file, and nothing else.
func Save(path string, report []byte) error {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		start, err := disk.Read(path, 100)
		if err != nil && !errors.Is(err, disk.ErrTooLarge) {
			return err
		}
		if !slices.ContainsFunc(formats(), func(f Format) bool { return bytes.HasPrefix(start, []byte(f.opening)) }) {
			return fmt.Errorf("%s %w", text.Quote(path), errNotReport)
		}
	}
	if err := os.WriteFile(path, report, 0o666); err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	return nil
}
