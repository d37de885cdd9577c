package remote

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A QueueName says which way a queue runs.
type QueueName string

// Each worker has two queues.
const (
	Orders  QueueName = "orders"  // to it
	Reports QueueName = "reports" // from it
)

// MostMessage bounds a message, in bytes. It holds a check's whole output and its reports.
const MostMessage = 128 << 20

// A Queue carries messages of one type, in order, each at least once. A topic is words joined by dots.
type Queue[T any] struct {
	Line *Line
	Name QueueName
	Dir  string // for what is too large to hold in memory while it arrives
}

func (l *Line) subject(queue QueueName, topic string) string {
	return "furrow." + l.Name + "." + string(queue) + "." + topic
}

func (q Queue[T]) stream() string { return q.Line.name(string(q.Name)) }

// objectHeader names the object that holds a message which is too large for NATS.
const objectHeader = "Furrow-Object"

// Send returns once the hub has the message on disk, or the context has ended.
func (q Queue[T]) Send(ctx context.Context, topic string, message T) error {
	const mostInline = 900 << 10 // NATS takes 1 MiB
	data, err := json.Marshal(message)
	if err != nil {
		return err
	}
	// One that timed out may still have landed, so every try has the same ID.
	id, out := rand.Text(), nats.NewMsg(q.Line.subject(q.Name, topic))
	if out.Data = data; len(data) > mostInline {
		blob, err := q.Line.Put(ctx, id, func(w io.Writer) error { _, err := w.Write(data); return err })
		if err != nil {
			return err
		}
		out.Data = nil
		out.Header.Set(objectHeader, blob.Object)
	}
	return q.Line.insist(ctx, patience, func(ctx context.Context, _ stores) error {
		_, err := q.Line.js.PublishMsg(ctx, out, jetstream.WithMsgID(id))
		return err
	})
}

// Withdraw removes the messages on a topic that have not been received.
func (q Queue[T]) Withdraw(ctx context.Context, topic string) error {
	return q.Line.insist(ctx, patience, func(ctx context.Context, _ stores) error {
		stream, err := q.Line.js.Stream(ctx, q.stream())
		if err != nil {
			return err
		}
		return stream.Purge(ctx, jetstream.WithPurgeSubject(q.Line.subject(q.Name, topic)))
	})
}

// Receive calls handle with each message on a topic, or on all for ">", until the context ends. One that
// cannot be read is dropped, with a call of garbled.
func (q Queue[T]) Receive(ctx context.Context, topic string, handle func(T), garbled func(error)) {
	l, wait := q.Line, 2*q.Line.Beat()
	var consumer jetstream.Consumer
	next := func(pull context.Context, _ stores) (err error) {
		if consumer == nil {
			// With one message out at a time, one that is delivered again cannot come after a later one.
			consumer, err = l.js.CreateOrUpdateConsumer(pull, q.stream(), jetstream.ConsumerConfig{
				Durable: strings.Replace(topic, ">", "all", 1), FilterSubject: l.subject(q.Name, topic),
				MaxAckPending: 1, AckWait: wait, MemoryStorage: true, InactiveThreshold: time.Hour,
			})
			if err != nil {
				return err
			}
		}
		quiet, cancel := context.WithTimeout(pull, max(3*wait, time.Second))
		defer cancel()
		in, err := consumer.Next(jetstream.FetchContext(quiet))
		if err != nil {
			if _, gone := consumer.Info(pull); gone != nil {
				consumer = nil
				return gone
			}
			return nil
		}
		if message, err := q.read(ctx, in); err == nil {
			handle(message)
		} else if ctx.Err() == nil {
			garbled(err)
		}
		return in.Ack()
	}
	for ctx.Err() == nil && !errors.Is(l.insist(ctx, time.Hour, next), ErrRefused) { //nolint:revive // the condition is the work
	}
}

func (q Queue[T]) read(ctx context.Context, in jetstream.Msg) (message T, err error) {
	content := io.NopCloser(bytes.NewReader(in.Data()))
	if object := in.Headers().Get(objectHeader); object != "" {
		if content, err = q.Line.Take(ctx, Blob{Object: object}, q.Dir, MostMessage); err != nil {
			return message, err
		}
	}
	defer content.Close()
	return message, json.NewDecoder(content).Decode(&message)
}
