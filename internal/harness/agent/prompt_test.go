package agent

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/furrow/furrow/internal/base/proc"
)

func TestSystemPromptHoldsInstructionsAndSkillDescriptions(t *testing.T) {
	top := t.TempDir()
	write(t, top, map[string]string{
		"AGENTS.md":                              "UNREAD: above the workspace",
		"work/CLAUDE.md":                         "Root rules.",
		"work/sub/AGENTS.md":                     "\ufeffLocal rules.\r\n",
		"work/sub/CLAUDE.md":                     "UNREAD: second choice",
		"work/.skills/pdf/SKILL.md":              "---\r\nname: pdf\r\ndescription: Fill in forms.\r\n---\r\nUNREAD: the body",
		"work/sub/.agents/skills/deploy.md":      "# Ship it\nUNREAD: the body",
		"work/sub/.agents/skills/other/notes.md": "UNREAD: not a skill",
	})
	o := Options{Dir: filepath.Join(top, "work/sub"), Env: proc.Env{"FURROW_WORKSPACE=" + filepath.Join(top, "work")}}
	prompt := systemPrompt(o)
	wantAll(t, prompt, "Root rules.\n\n# Instructions from AGENTS.md\n\nLocal rules.",
		"- ../.skills/pdf/SKILL.md: Fill in forms.", "- .agents/skills/deploy.md: Ship it")
	if strings.Contains(prompt, "UNREAD") {
		t.Error(prompt)
	}
	for _, o.Env = range []proc.Env{nil, {"FURROW_WORKSPACE=" + t.TempDir()}} {
		if prompt := systemPrompt(o); strings.Contains(prompt, "Root rules.") {
			t.Errorf("read above its directory with %v:\n%s", o.Env, prompt)
		}
	}
}

var skillFiles = map[string]string{
	"---\ndescription: \"Use it: now\"\nname: x\n---\nbody":         "Use it: now",
	"---\ndescription: >-\n  Two\n\n  lines.\nname: x\n---\nbody":   "Two lines.",
	"---\ndescription: One\n  and more\n---\nbody":                  "One and more",
	"---\nmeta:\n  description: nested\n---\n\n# Heading\nand more": "Heading",
	"---": "",
}

func TestSkillDescription(t *testing.T) {
	for content, want := range skillFiles {
		if got := skillDescription(content); got != want {
			t.Errorf("%q gave %q, want %q", content, got, want)
		}
	}
}

func FuzzSkillDescriptionIsOneLine(f *testing.F) {
	for content := range skillFiles {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		if got := skillDescription(content); strings.Contains(got, "\n") {
			t.Errorf("%q gave %q", content, got)
		}
	})
}
