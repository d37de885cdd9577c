package harness

import (
	"strings"
	"testing"

	"github.com/furrow/furrow/internal/record/event"
)

func TestLongProseKeepsItsLastLine(t *testing.T) {
	got := shortened(event.Said, "First.\n"+strings.Repeat("é", 9000)+"\nVERDICT: reject")
	if !strings.HasPrefix(got, "First.\n") || !strings.HasSuffix(got, "\nVERDICT: reject") || len(got) > maxActivity+10 {
		t.Errorf("got %d bytes: %q", len(got), got)
	}
}
