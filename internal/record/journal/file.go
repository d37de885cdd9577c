package journal

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"math"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// The file has two buckets. "events" maps a big-endian sequence number to an event; "folded" maps
// a state.Version to the state at some recent event. Each value is a CRC-32 followed by JSON,
// since bbolt does not check its data pages.
const (
	eventsBucket = "events"
	foldedBucket = "folded"
	foldEvery    = 256 // events
	sealSize     = 4   // bytes
)

type file struct {
	path string
	db   *bolt.DB
}

// DamagedError means that the file is not a whole journal. Nothing has been written to it.
type DamagedError struct{ Path, Cause string }

func (e *DamagedError) Error() string {
	return fmt.Sprintf("the journal %s is damaged (%s); your files and their snapshots are untouched: "+
		"furrow run or furrow loop salvages it up to the damage, and keeps the original", e.Path, e.Cause)
}

// guard turns what bbolt does with a garbled file, a panic or a fault in its memory map, into an error.
func (f *file) guard(do func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = f.damaged("its pages are garbled or cut off")
		}
	}()
	return do()
}

func (f *file) damaged(format string, args ...any) error {
	return &DamagedError{Path: f.path, Cause: fmt.Sprintf(format, args...)}
}

// openFile opens a file whose pages are in order. Only a look at them as a reader can tell, since
// bbolt trusts the list of free pages from the moment that it opens a file for writing.
func openFile(path string, wait time.Duration, readOnly bool) (*file, error) {
	f, err := openBolt(path, &bolt.Options{Timeout: wait, ReadOnly: true})
	if err != nil {
		return nil, err
	}
	if err = f.checkPages(); err == nil && readOnly {
		return f, nil
	}
	if err := cmp.Or(err, f.close()); err != nil {
		return nil, err
	}
	return openBolt(path, &bolt.Options{Timeout: wait})
}

func openBolt(path string, options *bolt.Options) (*file, error) {
	f := &file{path: path}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.Size() == 0 {
		return nil, f.damaged("it is empty")
	}
	var handle *os.File
	options.OpenFile = func(name string, flag int, perm fs.FileMode) (*os.File, error) {
		handle, err = os.OpenFile(name, flag&^os.O_CREATE, perm)
		return handle, err
	}
	err = f.guard(func() (err error) {
		f.db, err = bolt.Open(path, 0o600, options)
		return err
	})
	var pathError *fs.PathError
	var damage *DamagedError
	switch {
	case err == nil:
		return f, nil
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, ErrBusy
	case errors.As(err, &damage):
		// bbolt had no chance to let go, and its memory map would keep the lock even past Close.
		_ = syscall.Flock(int(handle.Fd()), syscall.LOCK_UN)
		_ = handle.Close()
		return nil, err
	case errors.As(err, &pathError):
		return nil, err
	}
	return nil, f.damaged("%v", err)
}

func (f *file) close() error { return f.guard(f.db.Close) }

func createBuckets(tx *bolt.Tx) error {
	_, err1 := tx.CreateBucket([]byte(eventsBucket))
	_, err2 := tx.CreateBucket([]byte(foldedBucket))
	return errors.Join(err1, err2)
}

func key(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

func seal(data []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(data)), data...)
}

func unseal(value []byte) (data []byte, ok bool) {
	if len(value) < sealSize {
		return nil, false
	}
	return value[sealSize:], binary.BigEndian.Uint32(value) == crc32.ChecksumIEEE(value[sealSize:])
}

// load folds the events since the stored state. With checkAll it also checks those before it.
func (f *file) load(checkAll bool) (s state.State, err error) {
	err = f.guard(func() error {
		return f.db.View(func(tx *bolt.Tx) error {
			events := tx.Bucket([]byte(eventsBucket))
			if last, _ := events.Cursor().Last(); (last != nil || events.Sequence() > 0) && !bytes.Equal(last, key(events.Sequence())) {
				return f.damaged("its count of events is wrong")
			}
			data, ok := unseal(tx.Bucket([]byte(foldedBucket)).Get(key(state.Version)))
			if !ok || json.Unmarshal(data, &s) != nil {
				s = state.State{}
			}
			if s.Seq > events.Sequence() {
				return f.damaged("its last events are missing")
			}
			return nil
		})
	})
	if err == nil && checkAll {
		err = f.scan(0, s.Seq, func([]byte) error { return nil })
	}
	if err == nil {
		err = f.each(s.Seq, math.MaxUint64, func(e event.Event) (err error) {
			s, err = apply(s, e)
			return err
		})
	}
	return s, err
}

// apply folds an event whose checksum holds. A panic is then furrow's fault, and must not pass for damage.
func apply(s state.State, e event.Event) (_ state.State, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a bug in furrow keeps it from making sense of event %d, a %T (%v); the journal is whole, "+
				"so leave it in place, and report this or try a newer furrow", e.Seq, e.Body, cause)
		}
	}()
	return s.Apply(e), nil
}

func (f *file) each(after, through uint64, visit func(event.Event) error) error {
	return f.scan(after, through, func(data []byte) error {
		var e event.Event
		if err := e.UnmarshalJSON(data); err != nil {
			return err
		}
		return visit(e)
	})
}

func (f *file) scan(after, through uint64, visit func(data []byte) error) error {
	return f.guard(func() error {
		return f.db.View(func(tx *bolt.Tx) error {
			events := tx.Bucket([]byte(eventsBucket))
			cursor := events.Cursor()
			k, value := cursor.Seek(key(after + 1))
			for seq := after + 1; seq <= min(through, events.Sequence()); seq++ {
				data, ok := unseal(value)
				if !ok || len(k) != 8 || binary.BigEndian.Uint64(k) != seq {
					return f.damaged("event %d is missing or garbled", seq)
				}
				if err := visit(data); err != nil {
					return err
				}
				k, value = cursor.Next()
			}
			return nil
		})
	})
}

func (f *file) append(events []event.Event, after state.State) error {
	return f.guard(func() error {
		return f.db.Update(func(tx *bolt.Tx) error {
			bucket := tx.Bucket([]byte(eventsBucket))
			bucket.FillPercent = 1 // it only ever grows at the end
			for _, e := range events {
				data, err := e.MarshalJSON()
				if err != nil {
					return err
				}
				if err := errors.Join(bucket.Put(key(e.Seq), seal(data)), bucket.SetSequence(e.Seq)); err != nil {
					return err
				}
			}
			if (events[0].Seq-1)/foldEvery == after.Seq/foldEvery {
				return nil
			}
			data, err := json.Marshal(after)
			if err != nil {
				return err
			}
			return tx.Bucket([]byte(foldedBucket)).Put(key(state.Version), seal(data))
		})
	})
}
