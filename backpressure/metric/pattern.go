package metric

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/furrow/furrow/internal/base/text"
)

// match reads the pattern's last match in the first output that has one.
func match(pattern string, outputs ...string) (Reading, error) {
	re, err := regexp.Compile("(?m)" + pattern)
	if err != nil {
		return Reading{}, err
	}
	for _, output := range outputs {
		matches := re.FindAllStringSubmatchIndex(output, -1)
		if len(matches) == 0 {
			continue
		}
		last := matches[len(matches)-1]
		group := last[len(last)-2:]
		if len(last) > 4 && (group[0] < 0 || isUnit(strings.TrimSpace(output[group[0]:group[1]]))) {
			group = last[len(last)-4:] // the last group is for the unit
		}
		start, end := group[0], group[1]
		if start < 0 {
			break // the group is optional, and took no part
		}
		found := strings.TrimSpace(output[start:end])
		start += strings.Index(output[start:end], found)
		found = strings.TrimRight(found, ",;.") // (\S+) takes the sentence's punctuation along
		const reach = 60
		return capture{
			before: output[max(start-reach, 0):start], found: found, after: output[start+len(found) : min(start+len(found)+reach, len(output))],
			knowsCommas: strings.Contains(pattern, ","), endsMatch: end == last[1],
		}.read()
	}
	return Reading{}, fmt.Errorf("the score command printed no number: nothing matches the pattern %s", text.Quote(pattern))
}

// capture is what a pattern's group took, and the text around it.
type capture struct {
	before, found, after string
	knowsCommas          bool // the pattern has one, so it may be picking a field out of a list
	endsMatch            bool // the pattern asks for nothing after the group
}

var (
	startsNumber = lazy(`^\.?\d`)
	endsNumber   = lazy(`\d$`)
	// A hyphen that follows a letter or a digit, as in epoch-3, is no sign.
	lostDigits = lazy(`(?:([-−]?[\d.,]*\d(?:\.|[eE][-+]?)?)|(?:^|[^\pL\d.−-])([-−]?\.|[-−]))$`)
	lostMinus  = lazy(`\d[eE]$`)
	lostComma  = lazy(`(?:^|[^\d.,])([\d,]*\d,)$`)
	lostEnd    = lazy(`^([.,]|[eE][-+]?)?\d+`)
	unitAfter  = lazy(`^(?:[ \t]*(?:±|\+/-|\+-)[ \t]*[\d.]+)?[ \t]*((?:[kKMG] )?\pL*/\pL+|\pL+)(=?)`)
)

func (c capture) read() (Reading, error) {
	if head := c.cutHead(); head != "" {
		return Reading{}, fmt.Errorf(`the pattern takes only %q of %q; have it take the whole number, as \s(\S+) does`,
			text.Line(c.found, 80), text.Line(head+c.found, 80))
	}
	if tail := c.cutTail(); tail != "" {
		return Reading{}, fmt.Errorf(`the pattern takes only %q of %q; have it take the whole number, as (\S+) does`,
			text.Line(c.found, 80), text.Line(c.found+tail, 80))
	}
	// Part of 1m30s stands for the whole of it.
	around := c.before + c.found + c.after
	for _, span := range compound().FindAllStringIndex(around, -1) {
		if c.found != "" && span[0] <= len(c.before) && span[1] >= len(c.before)+len(c.found) && !strings.HasSuffix(around[:span[0]], ".") {
			return quantity(around[span[0]:span[1]])
		}
	}
	reading, err := quantity(c.found)
	if err != nil || strings.HasSuffix(c.found, "%") || clock().MatchString(c.found) {
		return reading, err
	}
	// The group may hold none of the unit, or only its start.
	if m := unitAfter().FindStringSubmatch(reading.Unit + c.after); m != nil && m[2] == "" {
		if word, _, _ := strings.Cut(m[1], "/"); isUnit(m[1]) {
			reading.Unit = m[1]
		} else if isUnit(word) {
			reading.Unit = word
		}
	}
	return reading, nil
}

// cutHead returns the start of the number, if the group left it out.
func (c capture) cutHead() string {
	if lostMinus().MatchString(c.before) && strings.IndexAny(c.found, "+-") == 0 {
		return lostDigits().FindStringSubmatch(c.before)[1]
	}
	if !startsNumber().MatchString(c.found) {
		return ""
	}
	if m := lostDigits().FindStringSubmatch(c.before); m != nil {
		return m[1] + m[2]
	}
	if m := lostComma().FindStringSubmatch(c.before); m != nil && !c.knowsCommas {
		return m[1]
	}
	return ""
}

// cutTail returns the end of the number, if the group left it out.
func (c capture) cutTail() string {
	tail := lostEnd().FindString(c.after)
	isField := strings.HasPrefix(tail, ",") && (strings.Contains(c.found, ".") || c.knowsCommas && !c.endsMatch)
	if isField || !endsNumber().MatchString(c.found) {
		return ""
	}
	return tail
}
