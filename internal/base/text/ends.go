package text

import (
	"fmt"
	"strings"
)

// Ends is a writer that keeps the first HeadSize and the last TailSize bytes of a stream of any length.
type Ends struct {
	HeadSize, TailSize int

	head, tail []byte
	total      int64
}

func (e *Ends) Write(p []byte) (int, error) {
	e.total += int64(len(p))
	n := min(len(p), e.HeadSize-len(e.head))
	e.head = append(e.head, p[:n]...)
	e.tail = append(e.tail, p[max(n, len(p)-e.TailSize):]...)
	if len(e.tail) > 2*e.TailSize {
		e.tail = e.tail[:copy(e.tail, e.tail[len(e.tail)-e.TailSize:])]
	}
	return len(p), nil
}

// String returns what was kept, with a line in place of what was not.
func (e *Ends) String() string {
	tail := e.tail[max(0, len(e.tail)-e.TailSize):]
	gap := ""
	if missing := e.total - int64(len(e.head)+len(tail)); missing > 0 {
		gap = fmt.Sprintf("\n[… %d bytes left out …]\n", missing)
	}
	return strings.ToValidUTF8(string(e.head)+gap+string(tail), "\ufffd")
}
