package collapse

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxTraceStep is the longest step of a trace, in bytes.
const maxTraceStep = 16 << 20

const traceForm = `a trace has one object a line, or an array of them, such as {"step": 1, "summary": "...", "files": [], "added_text": "..."}`

var errLongStep = fmt.Errorf("longer than %d MiB: shorten its added_text", maxTraceStep>>20)

// ReadTrace reads a trace: JSON with one [Step] a line, or one array of them,
// each of at most 16 MiB. It is UTF-8, or UTF-16 with a byte order mark. A step
// with no number follows the one before. An error names its line or its item,
// and is the last thing yielded. A trace with no steps is an error, lest a
// failed export pass for health.
func ReadTrace(r io.Reader) iter.Seq2[Step, error] {
	return func(yield func(Step, error) bool) {
		in := bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
		unit, texts := "line", traceLines(in)
		if start, _ := in.Peek(in.Size()); bytes.HasPrefix(bytes.TrimSpace(start), []byte("[")) {
			unit, texts = "item", traceItems(in)
		}
		at, number, empty := 0, 0, true
		for text, err := range texts {
			if at++; err == nil && len(text) == 0 {
				continue
			}
			var step Step
			if err == nil {
				step, err = parseStep(text, number+1)
			}
			if err != nil {
				yield(Step{}, fmt.Errorf("%s %d: %w", unit, at, err))
				return
			}
			if number, empty = step.Number, false; !yield(step, nil) {
				return
			}
		}
		if empty {
			yield(Step{}, errors.New("line 1: no steps: "+traceForm))
		}
	}
}

// traceLines yields each line, blank or not. Files that were joined have a byte
// order mark at each seam.
func traceLines(r io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		in := bufio.NewScanner(r)
		in.Buffer(nil, maxTraceStep)
		for in.Scan() {
			if !yield(bytes.TrimSpace(bytes.TrimPrefix(in.Bytes(), []byte("\uFEFF"))), nil) {
				return
			}
		}
		if err := in.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(nil, errLongStep)
		} else if err != nil {
			yield(nil, err)
		}
	}
}

// traceItems yields each item of an array, and holds only one at a time.
func traceItems(r io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		room := &io.LimitedReader{R: r, N: maxTraceStep}
		in := json.NewDecoder(room)
		_, err := in.Token() // the opening bracket
		for ; err == nil && in.More(); room.N = maxTraceStep {
			var item json.RawMessage
			if err = in.Decode(&item); err != nil && room.N == 0 {
				yield(nil, errLongStep)
				return
			}
			if err == nil && !yield(item, nil) {
				return
			}
		}
		if err == nil {
			_, err = in.Token()
		}
		if err != nil {
			yield(nil, fmt.Errorf("the array is broken or cut short (%w): %s", err, traceForm))
		} else if _, err := in.Token(); !errors.Is(err, io.EOF) {
			yield(nil, errors.New("there is more after the array: "+traceForm))
		}
	}
}

func parseStep(text []byte, number int) (Step, error) {
	if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return Step{}, errors.New("not UTF-8 (it may be UTF-16, or compressed): save the trace as plain UTF-8")
	}
	if text[0] != '{' {
		return Step{}, errors.New("not a JSON object: " + traceForm)
	}
	// The pointers tell a step from the line of some other log, which would
	// otherwise pass for a step in which nothing happened.
	var in struct {
		Step
		Summary   *string `json:"summary"`
		Files     *[]File `json:"files"`
		AddedText *string `json:"added_text"`
	}
	in.Number = number
	var wrongType *json.UnmarshalTypeError
	switch err := json.Unmarshal(text, &in); {
	case errors.As(err, &wrongType):
		field := strings.TrimPrefix(wrongType.Field, "Step.")
		return Step{}, fmt.Errorf("%q cannot hold a JSON %s: %s", field, wrongType.Value, traceForm)
	case err != nil:
		return Step{}, fmt.Errorf("%w: %s", err, traceForm)
	case in.Summary == nil && in.Files == nil && in.AddedText == nil:
		return Step{}, errors.New(`no "summary", "files" or "added_text": ` + traceForm)
	}
	s := in.Step
	s.Summary, s.Files, s.AddedText = orZero(in.Summary), orZero(in.Files), orZero(in.AddedText)
	return s, nil
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}
