package configs

import (
	"errors"
	"fmt"
	"strings"
	"text/template"
)

// maxInstructionSize keeps an instruction from crowding the work out of the agent's context.
const maxInstructionSize = 64 << 10

// An Instruction is the person's own standing instruction. The zero value stands for furrow's.
type Instruction struct{ template *template.Template }

// InstructionFacts are what an Instruction may mention.
type InstructionFacts struct {
	Goal, Date, Notes string
	Step              int
}

// ReadInstruction reads the file that [loop] prompt names, for the task in dir.
func (l Loop) ReadInstruction(dir string) (in Instruction, err error) {
	if l.Prompt == "" {
		return in, nil
	}
	source, err := readText(Resolve(dir, l.Prompt), maxInstructionSize)
	if source = strings.TrimSpace(source); err == nil && source == "" {
		err = errors.New(l.Prompt + " is empty")
	}
	if err != nil {
		return in, fmt.Errorf("%w; correct prompt under [loop]", err)
	}
	if in.template, err = template.New(l.Prompt).Parse(strings.ReplaceAll(source, "\r\n", "\n")); err == nil {
		_, err = in.Render(InstructionFacts{Goal: "a goal", Date: "a date", Notes: "NOTES.md", Step: 1})
	}
	if err != nil {
		return in, fmt.Errorf(`%w; the prompt may use {{.Goal}}, {{.Step}}, {{.Date}} and {{.Notes}}, and writes plain braces as {{"{{"}}`, err)
	}
	return in, nil
}

// Render returns the instruction for one step, or "" for the zero value.
func (in Instruction) Render(facts InstructionFacts) (string, error) {
	if in.template == nil {
		return "", nil
	}
	var b strings.Builder
	err := in.template.Execute(&b, facts)
	return b.String(), err
}
