package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

func TestHarnessThatIsTooOldIsASetupError(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.pricedTask("touch f", "")
	w.has(w.furrow(0, "doctor"), "claude: version 2.1.358")
	w.write("$ROOT/claude", strings.Replace(w.read("$ROOT/claude"), "2.1.358", "2.1.9", 1))
	for _, command := range []string{"doctor", "loop"} {
		w.has(w.furrow(2, command), "2.1.9 is too old", "npm install -g")
	}
}

func TestProjectsMCPServersAreNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.pricedTask("touch f", "[[capability]]\nname = 'bound'\nmcp = 'true'\ngranted = true")
	w.write(".mcp.json", "\ufeff"+`{"mcpServers": {"bound": {"command": "true"}, "browser": {"command": "true"}}}`)
	w.has(w.furrow(0, "loop", "--max-steps", "1"), ".mcp.json are left off (browser)", "[[capability]]")
}

func TestRefusedToolsAreASetupErrorUnlessWorkIsDone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.pricedTask(`say '{"type":"system","subtype":"permission_denied","tool_name":"Bash"}'
echo "step $FURROW_STEP: no shell" >>NOTES.md; [ ! -e $OUT/can-write ] || touch f`, "")
	w.has(w.furrow(2, "loop"), "refused the agent's calls of Bash")
	w.write("$OUT/can-write", "")
	w.furrow(0, "loop", "--max-steps", "1")
	w.verdicts("setup kept")
}

func TestLimitWithExitZeroIsWaitedOutUnlessWorkIsDone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`[ $FURROW_STEP = 2 ] || touch f; echo "The well is dry, and resets in 2h"`, "limit_patterns = ['well is dry']")
	w.start("loop")
	if status := w.reaches(state.Waiting); status.Reason != "rate_limited" || time.Until(status.Until) < time.Hour {
		t.Errorf("status: %+v", status)
	}
	w.verdicts("kept rate_limited")
}

func TestQuietHarnessLivesWhileItChangesFiles(t *testing.T) {
	t.Parallel()
	inTime(t, time.Second, func(limit time.Duration) bool {
		w := newWorld(t)
		// It works for twice the limit, and then hangs.
		w.task(fmt.Sprintf(`mkdir deep; for i in $(seq %.0f); do echo $i >>deep/work; sleep 0.1; done; touch $OUT/worked; sleep 300`, 20*limit.Seconds()),
			fmt.Sprintf("idle_timeout = %q", limit))
		if w.furrow(0, "loop", "--max-steps", "1"); !w.exists("$OUT/worked") {
			return false
		}
		w.keptOneStep(event.Timeout)
		return true
	})
}

func TestLaunchesThatFailAlikeCallThePerson(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`echo "no way in (process $$)" >&2; exit 1`, "[notify]\ncommand = 'cat >$OUT/told'")
	w.start("loop")
	w.eventually("the person is told", func() bool { return strings.Contains(w.read("$OUT/told"), "no way in") })
	w.has(w.read("$OUT/told"), `"event":"needs_person"`, "failed 5 times running")
}
