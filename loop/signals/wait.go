package signals

import (
	"regexp"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
)

// unsaidWait is for a wait with no duration that can be read.
const unsaidWait = 10 * time.Minute

// span matches one term of a duration at the start of a text: "90s", "1h" of "1h30m", or "5 minutes".
var span = regexp.MustCompile(`(?i)\A\s*(\d+(?:\.\d+)?) ?(?:(s)(?:ec(?:ond)?s?)?|(m)(?:in(?:ute)?s?)?|(h)(?:(?:ou)?rs?)?|(d)(?:ays?)?)(\d|\b)`)

// parseWait reads a duration, and the reason after it.
func parseWait(content string) *event.WaitSignal {
	var wait time.Duration
	rest := content
	for range 4 {
		at := span.FindStringSubmatch(rest)
		if at == nil {
			break
		}
		term, err := text.ParseSpan(at[1] + strings.ToLower(at[2]+at[3]+at[4]+at[5]))
		if err != nil {
			break
		}
		wait, rest = min(wait, 100*365*24*time.Hour)+term, rest[len(at[0])-len(at[6]):]
	}
	if rest == content {
		wait = unsaidWait
	}
	return &event.WaitSignal{For: wait, Why: text.Line(strings.TrimLeft(rest, " \t\n:,;-"), 300)}
}
