package view

import (
	"fmt"
	"path/filepath"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// resultPath is where the result file is or, while the run is open, where it is to be.
func resultPath(dir string, s state.State) string {
	best, ok := s.Best()
	made := s.Run.Made
	if !ok || s.Run.Result == "" || made != nil && made.Problem != "" || made == nil && (best.Good.Step == 0 || s.Run.Builds) {
		return ""
	}
	return filepath.Join(dir, best.Dir, s.Run.Result)
}

// choiceLines say how the best was chosen, where no score shows it.
func choiceLines(s state.State) []string {
	best, _ := s.Best()
	all := s.Contenders()
	switch merged := len(best.Merges) > 0; {
	case len(all) < 2 || s.Run.Better != "":
		return nil
	case s.Guessed() && best.Ranked():
		return []string{fmt.Sprintf("the reviewer found generations %d and %d equal, so this is only a guess", all[0].Number, all[1].Number)}
	case s.Guessed() && merged && !best.ToBeRanked:
		return []string{"a merge of the others; nobody checked that it is better (--review would)"}
	case s.Guessed() && s.Run.Reviewer != "":
		return []string{"only a guess, since the reviewer has given no verdict on these generations"}
	case s.Guessed():
		return []string{"only a guess, by kept steps: no score tells these generations apart (--review would rank them)"}
	}
	return []string{"as ranked by the reviewer; furrow log has its reasons"}
}

// tellResult puts the events that lead to the one result in words.
func tellResult(body event.Body) (Tone, string) {
	switch b := body.(type) {
	case event.Compared:
		head := fmt.Sprintf("the reviewer, with generation %d as A and %d as B", b.A, b.B)
		if b.Better == 0 {
			return Alert, head + ": " + text.Line(b.Reasons, 600)
		}
		return Normal, fmt.Sprintf("%s, prefers %d: %s", head, b.Better, text.Line(b.Reasons, 600))
	case event.MergeBegun:
		if len(b.Of) == 0 {
			return Normal, "there is nothing to merge, since fewer than two generations have kept work"
		}
		return Normal, fmt.Sprintf("the next generation is the last, and merges %s", text.Count(len(b.Of), "generation"))
	case event.ResultMade:
		if b.Problem != "" {
			return Alert, "there is no result: " + text.Line(b.Problem, 600)
		}
	}
	return Normal, ""
}
