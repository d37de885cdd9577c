package agent

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/text"
)

const standingOrders = `You are a coding agent, working in %s. Nobody is there to answer questions: use your judgement.

- Act through the tools. Code in a reply changes nothing.
- Read a file before you change it, and check a change by running it.
- A tool's error tells you what to correct. Do not repeat a call that failed.
- Old tool output is dropped as the conversation grows. Keep what matters in files.
- A reply without a tool call ends the session. Give one when you have finished, and say in a few lines what you did.`

const notesPrompt = `Your context window is full, and this session ends now. The next one knows only what is in the files. ` +
	`Write down what is done, what is left and what you learnt, briefly, in your notes (NOTES.md, unless the task names another file). Then stop.`

const instructionsLimit = 32 << 10

func systemPrompt(o Options) string {
	parts := []string{fmt.Sprintf(standingOrders, o.Dir), strings.TrimSpace(o.Profile.Instructions)}
	var skills []string
	for _, dir := range projectDirs(o.Dir, o.Env.Get("FURROW_WORKSPACE")) {
		parts = append(parts, instructionsIn(o.Dir, dir))
		skills = append(skills, skillsIn(o.Dir, dir)...)
	}
	if len(skills) > 0 {
		parts = append(parts, "# Skills\n\nWhen one of these fits the task, read its file first and follow it.\n\n"+strings.Join(skills, "\n"))
	}
	return strings.Join(slices.DeleteFunc(parts, func(p string) bool { return p == "" }), "\n\n")
}

// projectDirs lists the directories from the workspace down to dir, relative to dir. Outside a
// workspace there is only dir itself: what lies above may belong to something else.
func projectDirs(dir, workspace string) []string {
	dirs := []string{"."}
	if below, err := filepath.Rel(workspace, dir); workspace != "" && err == nil && filepath.IsLocal(below) {
		for ; below != "."; below = filepath.Dir(below) {
			dirs = slices.Insert(dirs, 0, filepath.Join(dirs[0], ".."))
		}
	}
	return dirs
}

func instructionsIn(base, dir string) string {
	for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
		path := filepath.Join(dir, name)
		if content := readStart(filepath.Join(base, path), instructionsLimit); content != "" {
			return "# Instructions from " + path + "\n\n" + content
		}
	}
	return ""
}

// skillsIn returns a line for each skill: the file to read, and what it is for.
func skillsIn(base, dir string) []string {
	var lines []string
	for _, home := range []string{".skills", ".agents/skills"} {
		entries, _ := os.ReadDir(filepath.Join(base, dir, home))
		for _, entry := range entries {
			path := filepath.Join(dir, home, entry.Name())
			if filepath.Ext(path) != ".md" {
				path = filepath.Join(path, "SKILL.md")
			}
			if content := readStart(filepath.Join(base, path), 8<<10); content != "" {
				lines = append(lines, "- "+path+": "+text.Line(skillDescription(content), 1024))
			}
		}
	}
	return lines
}

// skillDescription returns the description in a skill's front matter or, failing that, its first
// line. It knows just enough YAML for that one value: plain, quoted, or a block of indented lines.
func skillDescription(content string) string {
	front, body := "", content
	if rest, ok := strings.CutPrefix(content, "---"); ok {
		front, body, _ = strings.Cut(rest, "\n---")
	}
	_, rest, _ := strings.Cut(front, "\ndescription:")
	var words []string
	for i, line := range strings.Split(rest, "\n") {
		if i > 0 && line != "" && line[0] != ' ' && line[0] != '\t' {
			break
		}
		if i > 0 || strings.Trim(line, " >|+-") != "" {
			words = append(words, strings.Fields(line)...)
		}
	}
	value := strings.Join(words, " ")
	if n := len(value); n > 1 && value[0] == value[n-1] && strings.ContainsRune(`"'`, rune(value[0])) {
		value = value[1 : n-1]
	}
	first, _, _ := strings.Cut(strings.TrimLeft(body, "# \n"), "\n")
	return cmp.Or(value, first)
}

// readStart returns the start of a text file, or "" if there is no such file.
func readStart(path string, limit int) string {
	data, _ := disk.Read(path, 4*int64(limit)) // a longer file still gives its start
	content, err := text.Decode(data)
	if err != nil {
		content = strings.ToValidUTF8(string(data), "\ufffd")
	}
	return text.Head(strings.TrimSpace(content), limit)
}
