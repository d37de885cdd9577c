package agenda

import "testing"

func TestAGoalIsKnownByWhatItSays(t *testing.T) {
	for goal, want := range map[string][2]string{
		"Fix the parser.\n\nIt drops commas.":                     {"Fix the parser.", ""},
		"# Main Goal\n\nWrite about\ncats.\n\nBe brief.":          {"Write about", "Main Goal Write about cats."},
		"---\ntags: [a]\n---\n<!-- edit me -->\n\nCount sheep.":   {"Count sheep.", "Count sheep."},
		"# A guide to lichens\n\n## Task\n\n- Start in the north": {"A guide to lichens", "A guide to lichens Task Start in the north"},
		"# Main Goal\n## Mode\nresearch\n## Task\nCount sheep.":   {"Count sheep.", "Main Goal Mode research Task Count sheep."},
		"# Цель": {"Цель", "Цель"},
	} {
		if title, opening := Opening(goal); [2]string{title, opening} != want {
			t.Errorf("%q: got %q and %q", goal, title, opening)
		}
	}
}
