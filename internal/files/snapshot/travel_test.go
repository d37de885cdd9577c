package snapshot

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestASnapshotThatLeadsOutIsNotLoaded(t *testing.T) {
	s, err := Open(t.TempDir(), os.Environ(), "")
	if err != nil {
		t.Fatal(err)
	}
	inline := func(mode, path, content string) string {
		return fmt.Sprintf("M %s inline %s\ndata %d\n%s\n", mode, path, len(content), content)
	}
	for i, files := range []string{
		inline("100644", "%../x", "x"),
		inline("100644", "%/etc/x", "x"),
		inline("100644", modesName, "20000000755 ../x\x00"),
		inline("120000", "link", "/etc") + inline("100644", "%link/x", "x"),
	} {
		id, err := s.run(strings.NewReader(fmt.Sprintf("commit refs/heads/%d\nmark :1\ncommitter x <> 0 +0000\ndata 0\n%s\nget-mark :1\n", i, files)), nil, "fast-import", "--quiet")
		if err != nil {
			t.Fatal(err)
		}
		if _, err := s.Load(strings.TrimSpace(string(id))); err == nil || !strings.Contains(err.Error(), "leads out") {
			t.Errorf("%q: %v", files, err)
		}
	}
}
