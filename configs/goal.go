package configs

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
)

// InboxName is the file in a task directory through which the person can steer a run.
const InboxName = "INBOX.md"

// MaxGoalSize is about as much as the largest context windows hold.
const MaxGoalSize = 2 << 20

// GoalNames lists the names that a goal file may have; the first that exists counts.
func GoalNames() []string { return []string{"GOAL.md", "MAIN_GOAL.md", "PROMPT.md"} }

// GoalFile returns the path of the task's goal file, or "" if it has none.
func (c Config) GoalFile(dir string) string {
	if c.Anima != nil {
		return c.Anima.goalFile
	}
	for _, name := range GoalNames() {
		if path := filepath.Join(dir, name); disk.Exists(path) {
			return path
		}
	}
	return ""
}

// ReadGoal reads a goal file.
func ReadGoal(path string) (string, error) {
	if path == "" {
		return "", errors.New(`there is no goal: give one, as in furrow run "write a field guide to lichens", or write it in GOAL.md`)
	}
	goal, err := readText(path, MaxGoalSize)
	if errors.Is(err, disk.ErrTooLarge) {
		return "", fmt.Errorf("%w; move the material into files, and name them in the goal", err)
	}
	if goal = strings.TrimSpace(goal); err == nil && goal == "" {
		return "", fmt.Errorf("%s is empty: write the goal in it", path)
	}
	return goal, err
}
