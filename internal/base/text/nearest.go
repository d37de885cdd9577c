package text

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the choice most like word, and whether it is near enough to be a slip of the hand.
func Nearest(word string, choices []string) (nearest string, near bool) {
	word = strings.ToLower(Head(word, 100))
	least := 0
	for _, choice := range choices {
		distance := levenshtein.ComputeDistance(word, choice)
		if len(word) > 2 && (strings.Contains(choice, word) || strings.Contains(word, choice)) {
			distance = min(distance, 2)
		}
		if nearest == "" || distance < least {
			nearest, least = choice, distance
		}
	}
	return nearest, nearest != "" && least <= 2
}
