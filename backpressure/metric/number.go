package metric

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/furrow/furrow/internal/base/text"
)

var errNoNumber = errors.New("is not a number")

const largest = 1e150 // its square, which a variance needs, is still finite

// number reads a decimal number. A percentage is its fraction: 93% is 0.93.
func number(s string) (float64, error) {
	s = strings.TrimSpace(s)
	shown := text.Line(s, 80)
	digits, percent := strings.CutSuffix(strings.Replace(s, "\u2212", "-", 1), "%")
	digits = strings.TrimSpace(digits)
	if strings.Contains(digits, ",") && strings.Trim(digits, "0123456789.,+-") == "" {
		return 0, fmt.Errorf("the score %q is ambiguous, since a comma may group thousands or mark decimals; print it with a point and no commas", shown)
	}
	value, err := strconv.ParseFloat(digits, 64)
	switch {
	case math.IsNaN(value) || math.Abs(value) > largest || strings.EqualFold(digits, "-nan"):
		return 0, fmt.Errorf("the score is %s, not a finite number", shown)
	case err != nil || strings.ContainsAny(digits, "xX_"):
		return 0, fmt.Errorf("the score %q %w", shown, errNoNumber)
	case percent && !strings.ContainsAny(digits, "eE"):
		return strconv.ParseFloat(digits+"e-2", 64) // dividing would round twice
	case percent:
		return value / 100, nil
	}
	return value, nil
}

var (
	withUnit = lazy(`^([-+−]?[\d.,]*\d(?:[eE][-+]?\d+)?)(\s*)(\pL.*|/\pL+)$`)
	oneWord  = lazy(`^\pL[\pL/_-]*$`)
	spread   = lazy(`^(.*?)\s*(?:±|\+/-|\+-)\s*[\d.]+(?:\s*(\pL\S*))?$`)
	// compound is a time in several units, as Go and the shell's time print it: 1m30s, 0m1.234s, 2h 5m.
	compound = lazy(`\b(?:(\d+) ?h ?(\d+) ?m(?:in)?(?: ?(\d+(?:\.\d+)?) ?s(?:ec)?)?|(\d+) ?m(?:in)? ?(\d+(?:\.\d+)?) ?s(?:ec)?)\b`)
	clock    = lazy(`^(?:(\d+):)?(\d+):(\d\d(?:\.\d+)?)$`)
)

// quantity reads a number that may have a known unit.
func quantity(s string) (Reading, error) {
	s = strings.TrimSpace(s)
	if m := compound().FindStringSubmatch(s); m != nil && m[0] == s {
		return seconds(m[1], m[2]+m[4], m[3]+m[5])
	}
	if m := clock().FindStringSubmatch(s); m != nil {
		return seconds(m[1], m[2], m[3])
	}
	if m := withUnit().FindStringSubmatch(s); m != nil && isUnit(m[3]) {
		return measured(m[1], m[3])
	}
	return measured(s, "")
}

// labelled reads what follows a name. There, a spread may follow the number, and any one word is its unit.
func labelled(s string) (Reading, error) {
	s = strings.TrimRight(strings.TrimSpace(s), ",;")
	if m := spread().FindStringSubmatch(s); m != nil {
		if s = m[1]; !withUnit().MatchString(s) {
			s = strings.TrimSpace(s + " " + m[2])
		}
	}
	if m := withUnit().FindStringSubmatch(s); m != nil && m[2] != "" && oneWord().MatchString(m[3]) {
		return measured(m[1], m[3])
	}
	if clock().MatchString(s) {
		return measured(s, "") // as likely the time of day, so an error
	}
	return quantity(s)
}

func measured(digits, unit string) (Reading, error) {
	value, err := number(digits)
	if err != nil {
		return Reading{}, err
	}
	return Reading{Value: value, Unit: unit}, nil
}

func seconds(parts ...string) (Reading, error) {
	total := 0.0
	for _, part := range parts {
		value, _ := strconv.ParseFloat(part, 64) // a missing part is 0, and a huge one is caught below
		total = total*60 + value
	}
	return measured(rounded(total), "s")
}

// rounded drops the last digits, where arithmetic on decimals leaves its errors.
func rounded(value float64) string { return strconv.FormatFloat(value, 'g', 15, 64) }
