package backpressure

import (
	"path"
	"slices"
	"strings"

	"github.com/furrow/furrow/backpressure/weaken"
	"github.com/furrow/furrow/internal/base/pattern"
)

// IsTest returns a function that tells tests, and the scripts that the gates run, from other
// files. Where the person has said what to protect, nothing is.
func (cs Checks) IsTest() func(path string) bool {
	if len(cs.Config.Limits.Protect) > 0 {
		return func(string) bool { return false }
	}
	var scripts []string
	for _, gate := range cs.Config.Gates {
		scripts = append(scripts, scriptsOf(gate.Run)...)
	}
	named := pattern.Paths(scripts...).Under(cs.Prefix, false)
	return func(path string) bool {
		isScript, _ := named.Decide(path, false)
		return isScript || weaken.IsTest(path)
	}
}

// scriptsOf lists the files that a command line runs, as opposed to those that it checks.
func scriptsOf(line string) (scripts []string) {
	for _, command := range strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(";&|()\n", r) }) {
		words := slices.DeleteFunc(strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(command)), func(word string) bool {
			return word[0] == '-' || strings.Contains(word, "=")
		})
		if len(words) == 0 {
			continue
		}
		switch program := path.Base(words[0]); program {
		case "make":
			scripts = append(scripts, "Makefile", "GNUmakefile")
		case "npm", "pnpm", "yarn":
			scripts = append(scripts, "package.json")
		case "sh", "bash", "zsh", "python", "python3", "node", "ruby", "perl":
			scripts = append(scripts, words[1:min(2, len(words))]...)
		default:
			scripts = append(scripts, words[0])
		}
	}
	return scripts
}
