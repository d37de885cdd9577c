package loop

import (
	"cmp"

	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// maxMessage bounds a commit message, in bytes.
const maxMessage = 8000

// messageOf describes the work that a step leaves. A repair adds to the description of the work that it
// mends, and does not replace it.
func messageOf(s state.Lane) string {
	var earlier string
	if last := s.ThisRun.Last; s.Pending() && last != nil && last.Verdict == event.Pending {
		earlier = last.Message
	}
	own := cmp.Or(s.Launch.Ended.Committed, generations.Describe(s.Launch.Ended.Summary))
	return text.Head(generations.Paragraphs(earlier, own), maxMessage)
}
