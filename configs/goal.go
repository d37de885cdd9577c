package configs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/text"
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

// GoalPath returns the file that a goal argument names, or "" if the argument is the goal itself. What can
// only be meant as a path, and names no file, is an error.
func GoalPath(dir, argument string) (string, error) {
	path := Resolve(dir, argument)
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		return path, nil
	}
	if strings.ContainsFunc(argument, unicode.IsSpace) || strings.Contains(argument, "://") {
		return "", nil
	}
	// In some languages a whole sentence has no blank, and may end in a file's name.
	plain := !strings.ContainsFunc(argument, func(r rune) bool { return r > unicode.MaxASCII })
	isDocument := slices.Contains([]string{".md", ".markdown", ".txt", ".json", ".org", ".rst"}, strings.ToLower(filepath.Ext(argument)))
	inDirectory := strings.Contains(strings.TrimPrefix(argument, "/"), "/") && disk.Exists(filepath.Dir(path))
	if plain && isDocument || inDirectory {
		return "", fmt.Errorf("the goal %s looks like a path, but there is no such file in %s: correct it, or say the goal in a sentence", text.Quote(argument), dir)
	}
	return "", nil
}
