package metric

import (
	"fmt"
	"strings"
	"sync"

	"github.com/furrow/furrow/internal/base/text"
)

// scale is what a unit measures, and its size among the units of that kind.
type scale struct {
	kind string
	size float64
}

var scales = sync.OnceValue(func() map[string]scale {
	all := map[string]scale{}
	add := func(kind string, size float64, names string) {
		for name := range strings.FieldsSeq(names) {
			all[name] = scale{kind, size}
		}
	}
	add("time", 1e-12, "ps")
	add("time", 1e-9, "ns nsec nsecs nanosecond nanoseconds")
	add("time", 1e-6, "us \u00b5s \u03bcs usec usecs microsecond microseconds")
	add("time", 1e-3, "ms msec msecs millis millisecond milliseconds")
	add("time", 1, "s sec secs second seconds")
	add("time", 60, "min mins minute minutes")
	add("time", 3600, "h hr hrs hour hours")
	add("bytes", 1, "B byte bytes")
	add("bits", 1, "bit bits")
	add("bits/time", 1, "bps")
	add("/time", 1, "Hz")
	decimal, binary := 1.0, 1.0
	for _, prefixes := range []string{"k K", "M", "G", "T"} {
		decimal, binary = decimal*1000, binary*1024
		for prefix := range strings.FieldsSeq(prefixes) {
			add("", decimal, prefix)
			add("bytes", decimal, prefix+"B "+strings.ToLower(prefix)+"b "+prefix+"Bytes "+prefix+"bytes")
			add("bytes", binary, prefix+"iB")
			add("bits", decimal, prefix+"bit "+prefix+"bits")
			add("bits/time", decimal, prefix+"bps")
			add("/time", decimal, prefix+"Hz")
		}
	}
	return all
})

var countedThing = lazy(`^(?:([kKMG])(?: |(ops?|elem|req|it|iters?|tok|tokens)$))?(\pL*)$`)

// scaleOf knows times, sizes and multiples, anything per time, and anything per operation.
func scaleOf(unit string) (scale, bool) {
	top, bottom, isRatio := strings.Cut(unit, "/")
	if !isRatio {
		s, known := scales()[unit]
		return s, known
	}
	over, under := partOf(top), partOf(bottom)
	known := over.size > 0 && under.size > 0 && bottom != "" &&
		(under.kind == "time" || under.kind == "op" || over.kind == "time" || over.kind == "bytes")
	return scale{over.kind + "/" + under.kind, over.size / under.size}, known
}

// partOf reads one side of a ratio, where any word is a thing that is counted.
func partOf(part string) scale {
	if s, known := scales()[part]; known {
		return s
	}
	m := countedThing().FindStringSubmatch(part)
	if m == nil {
		return scale{}
	}
	thing := scale{singular(m[2] + m[3]), max(scales()[m[1]].size, 1)}
	if thing.kind == "it" || thing.kind == "iter" {
		thing.kind = "op"
	}
	return thing
}

func singular(word string) string { return strings.TrimSuffix(word, "s") }

func isUnit(word string) bool {
	_, known := scaleOf(word)
	return known
}

// In returns the value in another unit of the same kind.
func (r Reading) In(unit string) (float64, error) {
	from, fromKnown := scaleOf(r.Unit)
	to, toKnown := scaleOf(unit)
	switch {
	case r.Unit == unit, !fromKnown && !toKnown && singular(r.Unit) == singular(unit): // 2 errors, 1 error
		return r.Value, nil
	case fromKnown && toKnown && from.kind == to.kind:
		return number(rounded(r.Value * from.size / to.size))
	}
	return 0, fmt.Errorf("the score came %s and now comes %s, and the two cannot be compared; have the command print it in one unit", described(unit), described(r.Unit))
}

func described(unit string) string {
	if unit == "" {
		return "with no unit"
	}
	return fmt.Sprintf("in %q", text.Line(unit, 40))
}
