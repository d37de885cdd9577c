package logs

import (
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func write(t *testing.T, d Dir, launch int, content string) {
	t.Helper()
	w := d.Create(launch, Transcript)
	defer w.Close()
	if n, err := io.WriteString(w, content); n != len(content) || err != nil {
		t.Fatal(n, err)
	}
}

func TestLongLogKeepsItsEnds(t *testing.T) {
	d := Dir(filepath.Join(t.TempDir(), "logs"))
	head, tail := strings.Repeat("h", headSize), strings.Repeat("t", tailSize)
	for content, want := range map[string]string{"short": "short", head + tail: head + tail, head + "middle" + tail: head + "\n[… 6 bytes left out …]\n" + tail} {
		if write(t, d, 1, content); d.Read(1, Transcript) != want {
			t.Errorf("got %d bytes, want %d", len(d.Read(1, Transcript)), len(want))
		}
	}
}

func TestLogThatCannotBeWrittenStopsNothing(t *testing.T) {
	d := Dir(filepath.Join(t.TempDir(), "gone", "logs"))
	if write(t, d, 1, "text"); d.Read(1, Transcript) != "" {
		t.Error("it was written after all")
	}
}

func TestTidyCompressesOlderLogsAndDropsTheOldest(t *testing.T) {
	const latest, size, block = plain + 10, 10_000, 4096
	d := Dir(t.TempDir())
	content := func(launch int) string { return strings.Repeat(strconv.Itoa(1000+launch), size/4) }
	for launch := 1; launch <= latest; launch++ {
		write(t, d, launch, content(launch))
	}
	for range 2 {
		d.tidy(latest, plain*size+6*block)
	}
	for launch := 1; launch <= latest; launch++ {
		_, err := os.Stat(d.path(launch, Transcript))
		if kept := d.Read(launch, Transcript) == content(launch); kept != (launch > 4) || (err == nil) != (launch > 10) {
			t.Errorf("launch %d: kept is %v, and plain is %v", launch, kept, err == nil)
		}
	}
}
