package remote

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A Line is one side's connection to a worker's account. It reconnects by itself, and makes the account's
// streams again if they are gone. Any number of goroutines may use it.
type Line struct {
	Link
	conn   *nats.Conn
	js     jetstream.JetStream
	closed chan struct{}

	mu     sync.Mutex
	up     context.Context // ends when the connection drops
	drop   context.CancelFunc
	stores *stores // nil until they are known to exist
}

type stores struct {
	leases jetstream.KeyValue
	blobs  jetstream.ObjectStore
}

// Dial connects, or fails.
func Dial(link Link) (*Line, error) { return dial(link) }

// Hold returns a line that keeps trying, from the start. With stubborn it does so even if it is refused, as it is
// by a hub that has not read its records yet.
func Hold(link Link, stubborn bool) (*Line, error) {
	if stubborn {
		return dial(link, nats.RetryOnFailedConnect(true), nats.IgnoreAuthErrorAbort())
	}
	return dial(link, nats.RetryOnFailedConnect(true))
}

func dial(link Link, more ...nats.Option) (_ *Line, err error) {
	l := &Line{Link: link, closed: make(chan struct{})}
	l.up, l.drop = context.WithCancel(context.Background())
	l.conn, err = link.connect(append(more,
		nats.MaxReconnects(-1), nats.ReconnectWait(link.Beat()/3), nats.ReconnectJitter(0, link.Beat()/3),
		nats.PingInterval(2*link.Beat()), nats.ReconnectBufSize(-1), // what could not be sent fails, and is not sent late
		nats.DisconnectErrHandler(func(*nats.Conn, error) { l.dropped() }),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}), // it would print them; the callers meet them anyway
		nats.ClosedHandler(func(*nats.Conn) { close(l.closed) }),
	)...)
	if err != nil {
		return nil, err
	}
	l.js, err = jetstream.New(l.conn)
	return l, err
}

func (l *Line) dropped() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.drop()
	l.up, l.drop = context.WithCancel(context.Background())
	l.stores = nil
}

// Close ends the connection.
func (l *Line) Close() { l.conn.Close() }

// Closed closes when the line is given up: by Close, or because the hub has refused it.
func (l *Line) Closed() <-chan struct{} { return l.closed }

// Up reports whether the hub can be reached now.
func (l *Line) Up() bool { return l.conn.IsConnected() }

var errDown = errors.New("the hub cannot be reached")

// patience is how long the hub has to answer a request.
const patience = 10 * time.Second

// try calls do with the account's stores, and a context that also ends when the connection drops.
func (l *Line) try(ctx context.Context, limit time.Duration, do func(context.Context, stores) error) error {
	l.mu.Lock()
	up, known := l.up, l.stores
	l.mu.Unlock()
	if !l.Up() {
		return errDown
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer context.AfterFunc(up, cancel)()
	var err error
	if known == nil {
		known, err = l.provide(ctx)
	}
	if err == nil {
		err = do(ctx, *known)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stores = known; err != nil || up.Err() != nil {
		l.stores = nil
	}
	return err
}

// insist tries until it succeeds, the context ends, or do gives an error that is final.
func (l *Line) insist(ctx context.Context, limit time.Duration, do func(context.Context, stores) error) error {
	for {
		err := l.try(ctx, limit, do)
		if last := (final{}); err == nil || errors.As(err, &last) {
			return last.error
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-l.closed:
			return ErrRefused
		case <-time.After(l.Beat() / 6):
		}
	}
}

// A final error is one that trying again would not cure.
type final struct{ error }

// name makes the name of a stream or a bucket. It has the worker's in it, for a team that keeps all in one account.
func (l *Line) name(part string) string { return "furrow_" + l.Name + "_" + part }

// provide makes what the account needs, unless it is there.
func (l *Line) provide(ctx context.Context) (_ *stores, err error) {
	const unread = 7 * 24 * time.Hour
	for _, queue := range []QueueName{Orders, Reports} {
		_, err := l.js.CreateStream(ctx, jetstream.StreamConfig{
			Name: l.name(string(queue)), Subjects: []string{l.subject(queue, ">")}, Retention: jetstream.WorkQueuePolicy, MaxAge: unread,
		})
		if err != nil {
			return nil, err
		}
	}
	var s stores
	if s.blobs, err = l.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: l.name("blobs"), TTL: 24 * time.Hour}); err != nil {
		return nil, err
	}
	s.leases, err = l.js.CreateOrUpdateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: l.name("leases"), TTL: l.Grace, Storage: jetstream.MemoryStorage})
	if err != nil {
		return nil, err
	}
	return &s, nil
}
