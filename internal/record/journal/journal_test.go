package journal

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// record writes a run of some steps, and returns the journal's path and its last state.
func record(t *testing.T, steps int) (string, state.State) {
	t.Helper()
	path, clock := filepath.Join(t.TempDir(), "journal.db"), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	j := must(Open(path, time.Second, func() time.Time { clock = clock.Add(time.Second); return clock }))
	defer j.Close()
	batch := []event.Body{
		event.RunOpened{Goal: "цель", Better: "lower", Flags: event.Flags{MaxCost: new(0.0)}, Budget: event.RunBudget{Time: 1e12, Cost: new(2.5)}},
		event.GenerationOpened{Generation: 1, Dir: "generation_1", Snapshot: "start"},
	}
	for n := 1; n <= steps; n++ {
		good := event.Good{Snapshot: "good", Step: n, Score: &event.Score{Mean: 1 / float64(n), Readings: 3}, Gates: []event.GateResult{{Name: "test"}}}
		batch = append(batch,
			event.Told{ID: n, Text: "message"}, event.Withdrawn{ID: n - 2}, event.Launched{Launch: n, Step: n, Generation: 1, Messages: []int{n}},
			event.LaunchEnded{Outcome: event.OK, Summary: strings.Repeat("s", n%40/39*9000), Usage: event.Usage{Cost: 0.1}},
			event.Decided{Step: n, Generation: 1, Verdict: event.Kept, Good: good, Asks: []event.Ask{{ID: "a", Kind: event.Action, Argv: []string{"git"}}}},
			event.Replied{ID: "a", Reply: event.Denied, Text: "no"})
		if n%10 == 0 || n == steps {
			if err := j.Append(batch...); err != nil {
				t.Fatal(err)
			}
			batch = nil
		}
	}
	return path, j.State()
}

func TestStoredFoldEqualsAFreshOne(t *testing.T) {
	for _, steps := range []int{3, 50, 125} { // before, at and after a stored fold
		path, written := record(t, steps)
		j := must(OpenToRead(path, time.Second))
		defer j.Close()
		var fresh state.State
		for _, e := range must(j.Events(0, math.MaxUint64)) {
			fresh = fresh.Apply(e)
		}
		if !reflect.DeepEqual(j.State(), fresh) || !reflect.DeepEqual(written, fresh) || fresh.Steps != steps {
			t.Errorf("%d steps:\nread    %s\nwritten %s\nfresh   %s", steps, must(json.Marshal(j.State())), must(json.Marshal(written)), must(json.Marshal(fresh)))
		}
	}
}

func TestAppendIsAllOrNone(t *testing.T) {
	path, before := record(t, 1)
	j := must(Open(path, time.Second, time.Now))
	defer j.Close()
	_, changed := j.Watch()
	if err := j.Append(event.Notice{}, event.HeldOut{Score: new(math.NaN())}); err == nil {
		t.Error("an event that has no JSON was stored")
	}
	if err := j.Append(event.Notice{Text: "next"}); err != nil {
		t.Fatal(err)
	}
	<-changed
	if events := must(j.Events(before.Seq, math.MaxUint64)); len(events) != 1 || !reflect.DeepEqual(events[0].Body, event.Notice{Text: "next"}) {
		t.Errorf("got %+v", events)
	}
}

// damage does one of the things that a disk, a copy or a stray write does to a file.
func damage(random *rand.Rand, data []byte) []byte {
	size := os.Getpagesize()
	page := func() int { return random.IntN(len(data)/size) * size }
	at := page() + random.IntN([]int{16, 128, size}[random.IntN(3)]) // mostly where the structure is
	switch random.IntN(6) {
	case 0:
		return data[:at]
	case 1:
		data[at] ^= 1 << random.IntN(8)
	case 2:
		data[at] = byte(random.IntN(len(data) / size)) // a likely page number
	case 3:
		copy(data[at:], bytes.Repeat([]byte{[]byte{0, 0xff}[random.IntN(2)]}, 1+random.IntN(size)))
	case 4:
		copy(data[page():], data[page():][:size])
	case 5:
		// Every branch leads to itself, or every list of free pages names some other page.
		const branchPage, freelistPage = 0x01, 0x10
		kind, offset := []int{branchPage, freelistPage}[at%2], []int{24, 16}[at%2]
		for start := 0; start < len(data); start += size {
			if int(binary.NativeEndian.Uint16(data[start+8:])) == kind {
				binary.NativeEndian.PutUint64(data[start+offset:], uint64([]int{start, at}[at%2]/size))
			}
		}
	}
	return data
}

func TestDamageIsReportedOrHarmless(t *testing.T) {
	path, whole := record(t, 45)
	sound := must(os.ReadFile(path))
	sound = sound[:(len(bytes.TrimRight(sound, "\x00"))/os.Getpagesize()+2)*os.Getpagesize()]
	j := must(OpenToRead(path, time.Second))
	want := must(j.Events(0, whole.Seq))
	j.Close()

	random, reported := rand.New(rand.NewPCG(1, 2)), 0
	for trial := range trials {
		data := damage(random, bytes.Clone(sound))
		if trial == 0 {
			data = nil
		}
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		// If the newest meta page is hit, the file is as a crash during the last write would leave it.
		metaHit := !bytes.HasPrefix(data, sound[:2*os.Getpagesize()])
		for _, readOnly := range []bool{true, false} {
			got, err := reopen(path, readOnly)
			switch damaged := new(DamagedError); {
			case errors.As(err, &damaged):
				if reported++; !bytes.Equal(must(os.ReadFile(path)), data) {
					t.Fatalf("trial %d: a damaged file was written to", trial)
				}
				remains := must(ReadRemains(path))
				for _, e := range append(remains.Whole, remains.Later...) {
					if !reflect.DeepEqual(e, want[e.Seq-1]) {
						t.Fatalf("trial %d: salvaged %v, which was never written", trial, e)
					}
				}
			case err != nil:
				t.Fatalf("trial %d: %v", trial, err)
			case len(got) > len(want) || !reflect.DeepEqual(got, want[:len(got)]) || len(got) < len(want) && !metaHit:
				t.Fatalf("trial %d: got %d events, which are not the %d that were written", trial, len(got), len(want))
			}
		}
	}
	if reported < trials/2 {
		t.Errorf("only %d of %d openings found damage", reported, 2*trials)
	}
}

const trials = 150

func TestBugInTheFoldIsNotDamage(t *testing.T) {
	path, s := record(t, 1)
	f := must(openFile(path, time.Second, false))
	s.Seq++
	if err := errors.Join(f.append([]event.Event{{Seq: s.Seq, Body: event.Decided{}}}, s), f.close()); err != nil { // of no launch
		t.Fatal(err)
	}
	if _, err := Open(path, time.Second, time.Now); err == nil || errors.As(err, new(*DamagedError)) || !strings.Contains(err.Error(), "a bug in furrow") {
		t.Errorf("got %v", err)
	}
}

// reopen returns a journal's events. A writer adds one first, which must harm none of them.
func reopen(path string, readOnly bool) ([]event.Event, error) {
	j, err := open(path, time.Second, readOnly, time.Now)
	if err != nil {
		return nil, err
	}
	defer j.Close()
	last := j.State().Seq
	if !readOnly {
		j.file.db.NoSync = true
		err = j.Append(event.Notice{Text: strings.Repeat("n", 3000)})
	}
	if err != nil {
		return nil, err
	}
	return j.Events(0, last)
}

func TestReadersNeverKeepAWriterOut(t *testing.T) {
	path, _ := record(t, 1)
	ctx, cancel := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	defer readers.Wait()
	defer cancel()

	// The reader opens the file again before it lets go, so it is never free unless that fails.
	held := must(OpenToRead(path, time.Second))
	readers.Go(func() {
		for ctx.Err() == nil {
			next, err := OpenToRead(path, 20*time.Millisecond)
			if held != nil {
				held.Close()
			}
			if held = next; err != nil && !errors.Is(err, ErrBusy) {
				t.Error(err)
			}
			time.Sleep(time.Millisecond)
		}
		if held != nil {
			held.Close()
		}
	})
	j, err := Open(path, 20*time.Second, time.Now)
	if err != nil {
		t.Fatal(err)
	}
	defer j.Close()
	if _, err := OpenToRead(path, time.Millisecond); !errors.Is(err, ErrBusy) {
		t.Errorf("a reader beside a writer: got %v", err)
	}
}

func TestReaderMakesNoJournal(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{filepath.Join(dir, "journal.db"), filepath.Join(dir, "gone", "journal.db")} {
		if _, err := OpenToRead(path, time.Second); !errors.Is(err, os.ErrNotExist) || len(must(os.ReadDir(dir))) > 0 {
			t.Errorf("got %v", err)
		}
	}
}
