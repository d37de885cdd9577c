package prompt

import (
	"slices"
	"strings"
	"testing"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

func TestUnseenMessagesComeFirstWithinTheLimit(t *testing.T) {
	var all []state.Message
	for id, seen := range []int{1, 2, 0, 3, 0} {
		all = append(all, state.Message{Told: event.Told{ID: id + 1, Text: strings.Repeat("x", messagesBudget/3-20)}, Seen: seen})
	}
	shown, omitted := standing(all)
	var ids []int
	for _, m := range shown {
		ids = append(ids, m.ID)
	}
	if !slices.Equal(ids, []int{3, 4, 5}) || omitted != 2 {
		t.Errorf("shown %v, omitted %d", ids, omitted)
	}
}
