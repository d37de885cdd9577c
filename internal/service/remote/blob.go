package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/nats-io/nats.go/jetstream"
)

// A Blob is some bytes that go with a message. They are in the object store before that is sent, unless they
// are so few that they can go inside it, which saves the hub several writes.
type Blob struct {
	Data   []byte `json:"data,omitempty"`
	Object string `json:"object,omitempty"`
}

const (
	// MostBlob bounds a blob, in bytes.
	MostBlob = 4 << 30

	mostInside = 64 << 10
	// longestTransfer only frees what has hung: a dropped connection ends a transfer at once.
	longestTransfer = 6 * time.Hour
)

// Empty reports whether there is nothing in the blob.
func (b Blob) Empty() bool { return len(b.Data) == 0 && b.Object == "" }

func tooLarge(limit int64) error {
	return fmt.Errorf("more than %s would have to be sent at once: name large data in [generations] shared, or have git ignore it", humanize.IBytes(uint64(limit)))
}

// Put stores what write writes, under a name. write is called again if the connection drops.
func (l *Line) Put(ctx context.Context, name string, write func(io.Writer) error) (blob Blob, err error) {
	err = l.insist(ctx, longestTransfer, func(ctx context.Context, s stores) error {
		from, to := io.Pipe()
		written := make(chan error, 1)
		go func() {
			err := write(to)
			written <- err
			to.CloseWithError(err)
		}()
		var err error
		blob, err = s.put(ctx, name, from)
		select {
		case failure := <-written:
			if failure != nil {
				return final{failure}
			}
		default:
			from.Close()
			<-written //nolint:errcheck // it fails, since nothing reads any more
		}
		return err
	})
	return blob, err
}

func (s stores) put(ctx context.Context, name string, from io.Reader) (Blob, error) {
	head, err := io.ReadAll(io.LimitReader(from, mostInside))
	if err != nil || len(head) < mostInside {
		return Blob{Data: head}, err
	}
	rest := &io.LimitedReader{R: from, N: MostBlob - mostInside}
	_, err = s.blobs.Put(ctx, jetstream.ObjectMeta{Name: name}, io.MultiReader(bytes.NewReader(head), rest))
	if rest.N == 0 {
		return Blob{}, final{errors.Join(tooLarge(MostBlob), s.blobs.Delete(ctx, name))}
	}
	return Blob{Object: name}, err
}

// Take returns a blob's bytes, up to a limit, and removes them from the hub. They wait in a file in dir.
func (l *Line) Take(ctx context.Context, b Blob, dir string, limit int64) (io.ReadCloser, error) {
	if b.Object == "" {
		return io.NopCloser(bytes.NewReader(b.Data)), nil
	}
	file, err := os.CreateTemp(dir, ".arriving-")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // the open file outlasts its name, and a kill leaves nothing
	err = l.insist(ctx, longestTransfer, func(ctx context.Context, s stores) error {
		object, err := s.blobs.Get(wakeful{ctx}, b.Object)
		if errors.Is(err, jetstream.ErrObjectNotFound) {
			return final{fmt.Errorf("the hub no longer has %.80q", b.Object)}
		} else if err != nil {
			return err
		}
		defer object.Close()
		switch size, err := io.Copy(io.NewOffsetWriter(file, 0), io.LimitReader(impatient{object}, limit+1)); {
		case size > limit:
			return final{tooLarge(limit)}
		case errors.As(err, new(*os.PathError)):
			return final{err}
		case err != nil:
			return err
		default:
			_ = s.blobs.Delete(ctx, b.Object) // otherwise it expires
			return file.Truncate(size)
		}
	})
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// A wakeful context has a deadline that is always a moment away. An object's reader sleeps until then, and can be
// neither cancelled nor closed sooner.
type wakeful struct{ context.Context }

func (wakeful) Deadline() (time.Time, bool) { return time.Now().Add(200 * time.Millisecond), true }

// An impatient reader fails if nothing comes for a minute, as when the sender has replaced the object meanwhile.
type impatient struct{ object io.Reader }

func (r impatient) Read(p []byte) (int, error) {
	for since := time.Now(); time.Since(since) < time.Minute; {
		if n, err := r.object.Read(p); n > 0 || err != nil {
			return n, err
		}
	}
	return 0, io.ErrNoProgress
}
