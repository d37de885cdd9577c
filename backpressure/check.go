package backpressure

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/text"
)

// A Check is a command for Checks.Run.
type Check struct {
	Label   string
	Command string
	Timeout time.Duration
	Gate    bool   // later checks may need what it builds
	Alone   bool   // it may be a timing, so no other generation's check may run meanwhile
	Report  string // the JUnit files that it writes, as a path or a glob

	Control bool // run it on the last good state, not on the step's files
	Retry   bool // first undo all that the try before it wrote
	Keep    bool // what it writes joins the step's files
}

// SetupCheck is the task's setup as a Check.
func SetupCheck(c configs.Config) Check {
	return Check{Label: "the setup", Command: c.Loop.Setup, Timeout: 30 * time.Minute}
}

// Ran is how a Check went.
type Ran struct {
	Exit           int
	TimedOut       bool
	Stdout, Stderr string   // their ends
	Output         string   // both, as they came, fit to be shown
	Reports        [][]byte // the files of Check.Report that it wrote
	Wrote          bool     // a check with Keep changed the files
}

// OK reports whether the command ended in time, with exit status 0.
func (r Ran) OK() bool { return r.Exit == 0 && !r.TimedOut }

// Ending says how a check that failed came to its end.
func (r Ran) Ending(timeout configs.Duration) string {
	if r.TimedOut {
		return "timed out after " + text.Span(timeout.Std())
	}
	return fmt.Sprintf("exit status %d", r.Exit)
}

// Tampered is the error for a check that changed protected paths.
type Tampered struct {
	Label string
	Paths []string
}

func (t *Tampered) Error() string {
	return fmt.Sprintf("running %s changed the protected %s", t.Label, text.List(t.Paths, len(t.Paths)))
}

// Overtime is the error for a check that was ended because the run's time was up.
type Overtime struct{ Label string }

func (o *Overtime) Error() string {
	return "the time budget ran out while " + o.Label + " was running"
}

// Grace is how long a check may take once a run's time budget is used up. The last step's checks run
// then, and must get through; one that hangs must not. usual is the longest that it has taken, or 0.
func Grace(budget, usual time.Duration) time.Duration {
	if usual > 0 {
		return 5*time.Second + 3*usual
	}
	return 5*time.Second + budget/10
}

var firstTrouble = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^.*(\bFAIL|\bERROR\b|[Ee]rror[:\[ ]|\bpanic|Traceback|\bnot ok\b|[Aa]ssert).*$`)
})

// Excerpt picks the useful part of a command's output: where the trouble starts, and the end,
// where most tools sum up.
func Excerpt(output string) string {
	const half, searched = 1500, 1 << 20
	output = strings.TrimSpace(text.Plain(output))
	if len(output) <= 2*half {
		return output
	}
	body := output[:len(output)-half]
	if at := firstTrouble().FindStringIndex(body[:min(len(body), searched)]); at != nil {
		body = body[at[0]:]
	}
	return text.Head(body, half) + "\n" + text.Tail(output, half)
}

var namesCause = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?im)^.*(error[:\[]|refused|not found|no such|denied|timed out|cannot |could not ).*$`)
})

// Gist is the one line of a failure's output that is likeliest to name its cause, or else its end.
func Gist(output string) string {
	const size = 200
	return text.Line(cmp.Or(namesCause().FindString(output), text.Tail(output, size)), size)
}
