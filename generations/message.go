package generations

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/furrow/furrow/internal/base/text"
)

// The trailers of the commits that furrow makes.
const (
	stepTrailer = "Furrow-Step"
	undoTrailer = "Furrow-Undoes"
)

const subjectWidth = 72

var (
	// label introduces a commit message within other words, as "**Commit message:**" does.
	label = regexp.MustCompile(`(?im)^[#*_\s]*(?:suggested |proposed |here is the |here's the )?commit message[*_]*(?::[*_]*|\s*$)|` +
		`(?:\b(?:here is|here['’]s|below is) (?:the|my|a) (?:\w+ )?commit message[^\n:]{0,40}|[.!] +[*_]*commit message[*_]*):[*_]*`)
	// cheer is how a model opens a reply without saying what it did.
	cheer = regexp.MustCompile(`(?i)^(?:\s|[^\pL\pN\s.\x60"'(\[:])*(?:(?:perfect|great|excellent|done|all done|success|good|okay|ok|summary|` +
		`(?:all|the) (?:\d+ )?(?:tests|checks|gates) (?:now |still )?(?:pass|are passing|are green)(?: now)?)(?:[.!:]+(?:\s+|$)|[ \t*]*(?:\n|$)))`)
	ownTrailer = regexp.MustCompile(`(?m)^Furrow-\w+: .*\n?`)
)

// Describe makes a commit message of an agent's last words, or returns "" if they say nothing of the work.
func Describe(words string) string {
	words = text.Plain(words)
	if labels := label.FindAllStringIndex(words, -1); labels != nil {
		words = words[labels[len(labels)-1][1]:]
	}
	for cheer.MatchString(words) {
		words = cheer.ReplaceAllString(words, "")
	}
	if fenced, ok := strings.CutPrefix(strings.TrimSpace(words), "```"); ok {
		_, fenced, _ = strings.Cut(fenced, "\n")
		words, _, _ = strings.Cut(fenced, "```")
	}
	first, rest, _ := strings.Cut(strings.TrimSpace(words), "\n")
	first = strings.TrimSpace(strings.TrimLeft(first, "# "))
	for _, mark := range []string{"**", "`"} {
		if strings.Count(first, mark) == 2 && strings.HasPrefix(first, mark) && strings.HasSuffix(first, mark) {
			first = strings.ReplaceAll(first, mark, "")
		}
	}
	if sentence, more, found := strings.Cut(first, ". "); found && len(first) > subjectWidth {
		first, rest = sentence, more+"\n"+rest
	}
	subject := text.Line(first, subjectWidth)
	if len([]rune(first)) > subjectWidth {
		rest = first + "\n" + rest
	}
	return Paragraphs(strings.TrimSuffix(subject, "."), rest)
}

// Paragraphs joins the texts that are not empty, less any trailer that only furrow may write.
func Paragraphs(texts ...string) string {
	var kept []string
	for _, t := range texts {
		if t = strings.TrimSpace(ownTrailer.ReplaceAllString(text.Plain(t), "")); t != "" {
			kept = append(kept, t)
		}
	}
	return strings.Join(kept, "\n\n")
}

// CommitMessage completes the message of a kept step. Where there is none, the paths have to do.
func CommitMessage(step int, message string, paths []string, score *float64) string {
	if message == "" {
		message = text.Line("Update "+text.List(paths, len(paths)), subjectWidth)
	}
	trailers := fmt.Sprintf("%s: %d\n", stepTrailer, step)
	if score != nil {
		trailers = "Score: " + text.Number(*score) + "\n" + trailers
	}
	return withTrailers(message, trailers)
}

// withTrailers adds to the trailers that a message ends in, since git reads only the last paragraph for them.
func withTrailers(message, trailers string) string {
	if regexp.MustCompile(`\n(\n\w+(-\w+)+: .+)+$`).MatchString(message) {
		return message + "\n" + trailers
	}
	return message + "\n\n" + trailers
}

// trailerOf returns the number that a message has in a trailer, or 0.
func trailerOf(message, name string) int {
	_, value, _ := strings.Cut(message, "\n"+name+": ")
	value, _, _ = strings.Cut(value, "\n")
	n, _ := strconv.Atoi(value)
	return n
}
