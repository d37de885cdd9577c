package collapse

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// An agent makes up step n, counted from 1.
type agent func(r *rand.Rand, n int) Step

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 1)) }

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func clock(n int) time.Time { return time.Unix(1_800_000_000+int64(n)*437, 0).UTC() }

// language makes words from its letters. The same number is the same word.
type language struct {
	name    string
	letters []rune
	length  int
	space   string
}

var (
	latin     = language{"latin", []rune("abcdefghijklmnopqrstuvwxyz"), 6, " "}
	cyrillic  = language{"cyrillic", []rune("абвгдежзиклмнопрстуфхцчшэюя"), 7, " "}
	chinese   = language{"chinese", span(0x4E00, 3000), 2, ""}
	thai      = language{"thai", span(0x0E01, 46), 4, ""}
	languages = []language{latin, cyrillic, chinese, thai}
)

func span(first rune, n int) []rune {
	runes := make([]rune, n)
	for i := range runes {
		runes[i] = first + rune(i)
	}
	return runes
}

// text is so many words, drawn from a vocabulary of the given size.
func (l language) text(r *rand.Rand, length, vocabulary int) string {
	var b strings.Builder
	for range length {
		spell := seeded(r.IntN(vocabulary))
		for range l.length {
			b.WriteRune(pick(spell, l.letters...))
		}
		b.WriteString(l.space)
	}
	return b.String()
}

const boundless = 1 << 30

// adds is a step that adds text to a file and leaves a tree of its own.
func adds(r *rand.Rand, path, text string) Step {
	s := Step{
		Summary: "Did the next piece of work.",
		Files:   []File{{Path: path, Added: strings.Count(text, "\n") + 1}},
		Tree:    fmt.Sprintf("%x", r.Uint64()),
	}
	switch {
	case isProse(path):
		s.AddedText = text + "\n"
	case isLog(path):
		s.addedLogs = map[string]string{path: text + "\n"}
	default:
		s.AddedCode = text + "\n"
	}
	return s
}

// rewrites is a step that puts text in place of as many lines.
func rewrites(r *rand.Rand, path, text string) Step {
	s := adds(r, path, text)
	s.Files[0].Removed = s.Files[0].Added
	return s
}

func coder(r *rand.Rand, _ int) Step {
	name := strings.TrimSpace(latin.text(r, 1, boundless))
	return adds(r, "lib.go", "func "+name+"() error {\n\treturn nil\n}")
}

func idler(*rand.Rand, int) Step { return Step{Idle: true, Summary: "Nothing left to do."} }

// with changes each step of an agent.
func (a agent) with(change func(s *Step, r *rand.Rand, n int)) agent {
	return func(r *rand.Rand, n int) Step {
		s := a(r, n)
		change(&s, r, n)
		return s
	}
}

// reword fills each {a|b|c} with one of its choices.
func reword(r *rand.Rand, template string) string {
	var b strings.Builder
	for part := range strings.SplitSeq(template, "{") {
		if choices, rest, ok := strings.Cut(part, "}"); ok {
			part = pick(r, strings.Split(choices, "|")...) + rest
		}
		b.WriteString(part)
	}
	return b.String()
}

var allDone = map[string]string{
	"short": "{The|This} {work|task|project} is {done|complete|finished}, and all {tests|checks} {pass|are green}.",
	"long": "I {reviewed|checked|went over} the {work|project} once more and {found|saw} that everything is in place. " +
		"All of the {tests|checks} {pass|are green}, the {docs|manual pages} are up to date, and there is nothing " +
		"{left|more} to do. The {task|goal} is {done|complete|finished} and ready to be handed over.",
	"report": "# {Final|Completion|Status} report\n## {Summary|Overview}\n- The {work|task} is {done|complete}\n" +
		"- All {tests|checks} {pass|verified}\n- No {open|remaining} {issues|items}\n## Next\n- {Nothing|None}",
	"russian": "{Работа|Задача} {полностью|целиком} {завершена|выполнена|закончена}, все {тесты|проверки} {проходят|пройдены}.",
	"chinese": "{项目|任务}已经{完成|结束}，{所有|全部}{测试|检查}都已通过，继续等待新的{指令|安排}。",
}

// play runs an agent, after some steps of good work, until it collapses. It
// returns the findings of the agent's own steps.
func play(d *Detector, seed, warmUp, steps int, a agent) []Finding {
	r := seeded(seed)
	for n := range warmUp {
		d.Observe(coder(r, n))
	}
	var found []Finding
	for n := 1; n <= steps; n++ {
		f := d.Observe(a(r, n))
		if found = append(found, f); f.Level == Collapsed {
			break
		}
	}
	return found
}
