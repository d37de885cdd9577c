package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// fromNow is a time as a vendor gives it, in whole seconds.
func fromNow(d time.Duration) time.Time { return time.Now().Add(d).Truncate(time.Second) }

func TestLimitIsWaitedOut(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`if [ ! -e half ]; then touch half; echo "Claude AI usage limit reached|$(($(date +%s) + 3))" >&2; exit 1; fi
echo "You've hit your limit · resets 11pm"; touch f$FURROW_STEP`, "")
	w.furrow(0, "loop", "--max-steps", "2")
	w.verdicts("rate_limited kept kept") // merely saying it causes no wait
	if l := w.launches(); l[1].Step != 1 || l[1].Started.Before(l[0].ResetsAt) || l[1].Changed != 2 {
		t.Errorf("launches: %+v", l)
	}
}

func TestRetryEndsAWaitAndEditsMeanwhileAreThePersons(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`if [ ! -e $OUT/once ]; then touch $OUT/once; echo "the well is dry" >&2; exit 1; fi; touch bad`,
		"limit_patterns = ['well is dry']\n[[gate]]\nrun = 'test ! -e bad'\n[loop]\nrepairs = 0")
	run := w.start("loop", "--max-steps", "1")
	if status := w.reaches(state.Waiting); status.Reason != "rate_limited" || status.Until.IsZero() {
		t.Fatalf("status: %+v", status)
	}
	w.write("mine.txt", "by hand")
	w.furrow(0, "retry")
	run.exits(0)
	w.verdicts("rate_limited rejected")
	w.has(w.read("mine.txt"), "by hand")
}

func TestLaterTroubleWaitsForThePerson(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`touch f$FURROW_STEP; [ $FURROW_STEP = 1 ] || [ -e $OUT/mended ] || { echo "Not logged in · Please run /login" >&2; exit 1; }`, "")
	run := w.start("loop", "--max-steps", "2")
	if status := w.reaches(state.Waiting); !status.NeedsPerson() {
		t.Fatalf("status: %+v", status)
	}
	w.write("$OUT/mended", "")
	w.furrow(0, "retry")
	run.exits(0)
	w.verdicts("kept auth kept")
}

func TestFallbackAndBack(t *testing.T) {
	t.Parallel()
	inTime(t, 3*time.Second, func(limit time.Duration) bool {
		w, reset := newWorld(t), fromNow(limit)
		w.task(fmt.Sprintf(`if [ ! -e $OUT/once ]; then touch $OUT/once; echo "usage limit reached|%d" >&2; exit 1; fi; touch first`, reset.Unix()),
			fmt.Sprintf(`fallback = [{ command = 'touch second; until [ $(date +%%s) -gt %d ]; do sleep 0.1; done' }]`, reset.Unix()+1))
		w.furrow(0, "loop", "--max-steps", "2")
		l := w.launches()
		if !l[1].Started.Before(reset) {
			return false
		}
		w.verdicts("rate_limited kept kept")
		if l[1].Paths[0] != "second" || l[2].Paths[0] != "first" {
			t.Errorf("launches: %+v", l)
		}
		return true
	})
}

func quotaEvent(used string, weekly time.Time) string {
	return fmt.Sprintf(`say '{"type":"rate_limit_event","rate_limit_info":{"status":"allowed","unifiedWindows":{"seven_day":{"utilization":'%s',"resetsAt":%d}}}}'`+"\n", used, weekly.Unix())
}

func TestReserveIsLeftAloneAcrossTasks(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.pricedTask(quotaEvent("0.$((FURROW_STEP * 3))", time.Now().Add(48*time.Hour))+"touch f$FURROW_STEP", "[quota]\nreserve = 0.5")
	w.sh("cp -R . ../other")
	for dir, steps := range []int{2, 0} {
		w.dir = w.path([]string{"$ROOT/task", "$ROOT/other"}[dir])
		w.start("run")
		if status := w.reaches(state.Waiting); status.Reason != "reserve" || status.Steps != steps || status.Quota[0].Used != 0.6 {
			t.Fatalf("status: %+v", status)
		}
	}
}

func TestLeftoverEndsBeforeTheReset(t *testing.T) {
	t.Parallel()
	// The run sleeps for one limit, works for another, and stops a margin before the reset.
	const margin = 3 * time.Second
	inTime(t, 3*time.Second, func(limit time.Duration) bool {
		w, reset, stretch := newWorld(t), fromNow(2*limit+margin), limit+margin
		w.pricedTask(quotaEvent("0.5", reset)+`grep -q Goal $OUT/prompt.1 && { `+workAndHang+`; }`, "")
		run := w.start("run", "--leftover", stretch.String())
		if run.wait(); !w.exists("$OUT/worked") {
			return false
		}
		w.has(run.exits(0), "resets")
		w.keptOneStep(event.Capped)
		if started := w.launches()[0].Started; started.Before(reset.Add(-stretch)) {
			t.Errorf("it started at %s, with the reset at %s", started, reset)
		}
		return true
	})
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	small := w.path("$ROOT/small")
	w.must(os.Mkdir(small, 0o755))
	if out, err := w.command("/bin/sh", "-c", `mount -t tmpfs -o size=12m tmpfs "$0"`, small).CombinedOutput(); err != nil {
		t.Skipf("cannot mount a small tmpfs: %s", out)
	}
	t.Cleanup(func() { w.sh("cd /; umount -l " + small) })
	w.dir, w.env = small+"/task", append(w.env, "FURROW_HOME="+small+"/state")
	// The disk fills up in the middle of a step, and later in the middle of a gate.
	w.pricedTask(`seq 1000 >f$FURROW_STEP; [ $FURROW_STEP = 2 ] && hold filling; true`, `[[gate]]
run = 'if [ $FURROW_STEP = 3 ] && [ ! -e $OUT/gate ]; then touch $OUT/gate; cat /dev/zero >../filler; fi; echo x >scratch'`)
	w.repo()
	run := w.start("loop", "--max-steps", "4")
	w.held("filling")
	w.sh("cat /dev/zero >../filler || true")
	w.release("filling")
	for round := 1; round <= 2; round++ {
		w.eventually("the run says that it waits", func() bool { return strings.Count(run.output(), "is almost full") >= round && w.exists("../filler") })
		if status := w.status(); status.Steps != round {
			t.Fatalf("status on a full disk: %+v", status)
		}
		w.sh("rm ../filler")
	}
	run.exits(0)
	w.verdicts("kept kept kept kept")
	if status := w.status(); status.Cost != 1 || w.sh("git rev-list --count main..HEAD") != "4" {
		t.Errorf("status: %+v", status)
	}
}

func TestSetupThatFailsInMidRunIsTriedAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task("touch f .furrow/stop", "[loop]\nsetup = 'test $FURROW_GENERATION = 1 -o -e $OUT/mended'")
	run := w.start("run", "--max-generations", "2")
	w.has(w.reaches(state.Waiting).Detail, "the setup failed")
	w.write("$OUT/mended", "")
	w.furrow(0, "retry")
	run.exits(0)
	w.verdicts("kept kept")
}
