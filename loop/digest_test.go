package loop

import (
	"testing"

	"github.com/furrow/furrow/configs"
)

// Journals hold these digests. If one changed, every task would measure its state again.
func TestChecksKeepTheirDigests(t *testing.T) {
	const checks = `[[gate]]
run = "go test ./..."
[[gate]]
name = "slow"
run = "make e2e"
when = "done"
timeout = "1h"
[score]
run = "./bench.sh"
pattern = "took (.*)"
better = "lower"
holdout = "./bench.sh other"`
	for source, want := range map[string]string{"": "aceab365381bb3fb", checks: "fb021580618a412f"} {
		if c, err := configs.Parse(source, t.TempDir(), nil); err != nil || checksDigest(c) != want {
			t.Errorf("%q: got %s, %v", source, checksDigest(c), err)
		}
	}
}
