package metaloop

import (
	"testing"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/record/event"
)

// Journals hold these digests. If one changed, every earlier generation would drop out of "best".
func TestGoalsKeepTheirDigests(t *testing.T) {
	scored := goalDigest(event.RunOpened{Goal: "Make it fast", Title: "Make it fast", InPlace: true}, configs.Score{Run: "./bench.sh", Holdout: "./bench.sh other", Better: "lower"}, "app", "")
	if plain := goalDigest(event.RunOpened{Title: "A book"}, configs.Score{}, "", ""); scored != "ea78e9f60416/01a738d96582" || plain != "6a214f142f26/89f3edf8a57f" {
		t.Errorf("got %s and %s", scored, plain)
	}
}
