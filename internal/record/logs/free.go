package logs

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/furrow/furrow/internal/base/crash"
	"github.com/furrow/furrow/internal/base/disk"
)

// freedNote stands in for the prompt and the transcript of a launch whose logs have been freed.
const freedNote = "(this log was pruned by furrow gc or [keep], to make room)\n"

// freedList has the numbers of those launches.
func (d Dir) freedList() string { return string(d) + ".freed" }

func (d Dir) wasFreed(launch int) bool {
	list, _ := os.ReadFile(d.freedList())
	return slices.Contains(strings.Fields(string(list)), strconv.Itoa(launch))
}

// Free deletes the logs of some launches, unless it is a dry run. It returns how many had any, and their size.
func (d Dir) Free(launches map[int]bool, dryRun bool) (count int, size int64) {
	entries, _ := os.ReadDir(string(d))
	list, _ := os.ReadFile(d.freedList())
	var paths []string
	last := 0
	for _, entry := range entries {
		number, _, _ := strings.Cut(entry.Name(), ".")
		launch, _ := strconv.Atoi(number)
		if !launches[launch] {
			continue
		}
		path := filepath.Join(string(d), entry.Name())
		paths, size = append(paths, path), size+disk.Use(path)
		if launch != last {
			list, count, last = fmt.Appendln(list, launch), count+1, launch
		}
	}
	if dryRun || count == 0 {
		return count, size
	}
	noted := disk.Replace(d.freedList(), list, 0o600)
	for _, path := range paths {
		_ = os.Remove(path) // Tidy may have been quicker
	}
	crash.Point()
	if noted != nil { // there may be room for it now
		_ = disk.Replace(d.freedList(), list, 0o600)
	}
	return count, size
}
