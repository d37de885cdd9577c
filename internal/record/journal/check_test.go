package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"testing"
	"time"
)

// eachPage edits the pages of one kind. A page starts: id (8), kind (2), count (2), overflow pages (4).
func eachPage(kind uint16, edit func(page []byte)) func([]byte) {
	return func(data []byte) {
		for page := range slices.Chunk(data, os.Getpagesize()) {
			if binary.NativeEndian.Uint16(page[8:]) == kind {
				edit(page)
			}
		}
	}
}

func TestDamageThatTxCheckMissesOrDiesOf(t *testing.T) {
	const branch, leaf, freelist = 0x01, 0x02, 0x10
	order := binary.NativeEndian
	for name, garble := range map[string]func([]byte){
		"it fills the memory": eachPage(freelist, func(page []byte) { order.PutUint32(page[12:], 1<<31) }),
		"a meta page is listed as free": eachPage(freelist, func(page []byte) {
			count := order.Uint16(page[10:])
			order.PutUint16(page[10:], count+1)
			order.PutUint64(page[16+8*count:], 0)
		}),
		"a bucket inside its parent's page leads to itself": eachPage(leaf, func(page []byte) {
			if at := bytes.Index(page, []byte(foldedBucket)); at >= 0 {
				inner := page[at+len(foldedBucket)+16:]
				order.PutUint16(inner[8:], branch)
				order.PutUint16(inner[10:], 1)
			}
		}),
	} {
		path, _ := record(t, 3)
		data := must(os.ReadFile(path))
		garble(data)
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := OpenToRead(path, time.Second); !errors.As(err, new(*DamagedError)) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOnlyAnUnchangedFileIsSparedTheCheck(t *testing.T) {
	path, _ := record(t, 3)
	spared := func() bool { return foundSound(path, must(os.Stat(path))) }
	for _, age := range []time.Duration{-time.Hour, time.Hour} {
		if err := os.Chtimes(path, time.Time{}, time.Now().Add(-age)); err != nil {
			t.Fatal(err)
		}
		must(OpenToRead(path, time.Second)).Close()
		if spared() != (age > 0) {
			t.Errorf("written %v ago: spared is %v", age, spared())
		}
	}
	if err := os.WriteFile(path, must(os.ReadFile(path)), 0o600); err != nil || spared() {
		t.Errorf("written again: spared is %v, %v", spared(), err)
	}
}
