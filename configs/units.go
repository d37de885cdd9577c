package configs

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/furrow/furrow/internal/base/text"
)

// Duration is a length of time, written as Go writes it ("90s", "1h30m") or with days ("2d12h").
type Duration time.Duration

// Std returns d as the standard library's type.
func (d Duration) Std() time.Duration { return time.Duration(d) }

func (d Duration) String() string {
	s := d.Std().String()
	for _, zero := range []string{"m0s", "h0m"} {
		if strings.HasSuffix(s, zero) {
			s = s[:len(s)-2]
		}
	}
	return s
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(written []byte) error {
	span, err := text.ParseSpan(string(written))
	if err == nil {
		*d = Duration(span)
	}
	return err
}

// Size is a number of bytes, written like "100MB" or "2GiB".
type Size int64

func (s Size) String() string { return humanize.Bytes(uint64(s)) }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Size) UnmarshalText(written []byte) error {
	n, err := humanize.ParseBytes(string(written))
	// The library drops commas, which would turn "1,5GB" into 15 GB.
	if err != nil || n > math.MaxInt64 || strings.Contains(string(written), ",") {
		return fmt.Errorf(`%q is not a size; write it like "500KB" or "100MB"`, written)
	}
	*s = Size(n)
	return nil
}
