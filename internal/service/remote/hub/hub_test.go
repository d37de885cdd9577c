package hub_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/service/remote"
	"github.com/furrow/furrow/internal/service/remote/hub"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type pilot struct {
	*hub.Hub
	t    *testing.T
	home home.Home
}

func newPilot(t *testing.T) *pilot {
	t.Parallel()
	p := &pilot{t: t, home: home.Home(t.TempDir())}
	p.Hub = must(hub.Start(p.home, "127.0.0.1:0", func(string, ...any) {}))
	t.Cleanup(func() { p.Close() })
	return p
}

func (p *pilot) invite(name string) remote.Token {
	token := must(remote.Invite(p.home, remote.Invitation{Name: name, Grace: 5 * time.Second, Valid: time.Hour}, time.Now()))
	must(0, p.Refresh())
	return token
}

func (p *pilot) join(name string) remote.Link {
	return must(remote.Join(p.invite(name), remote.NewSeed(), time.Now()))
}

func (p *pilot) dial(link remote.Link) *remote.Line {
	line := must(remote.Hold(link, false))
	p.t.Cleanup(line.Close)
	return line
}

// bare connects with a key, and none of furrow's manners.
func (p *pilot) bare(link remote.Link, more ...nats.Option) *nats.Conn {
	conn := must(nats.Connect(link.URLs[0], append(more, nats.TLSHandshakeFirst(), nats.Secure(&tls.Config{InsecureSkipVerify: true}),
		nats.Nkey(remote.PublicKey(link.Seed), must(nkeys.FromSeed([]byte(link.Seed))).Sign))...))
	p.t.Cleanup(conn.Close)
	return conn
}

// first returns the first message on a queue.
func first(t *testing.T, line *remote.Line, name remote.QueueName) (message string) {
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	remote.Queue[string]{Line: line, Name: name, Dir: t.TempDir()}.Receive(ctx, ">", func(got string) { message = got; stop() }, func(err error) { t.Error(err) })
	return message
}

func send(t *testing.T, line *remote.Line, name remote.QueueName, message string) {
	must(0, remote.Queue[string]{Line: line, Name: name}.Send(t.Context(), "task", message))
}

func TestAConnectionWithNoTLSLearnsNothing(t *testing.T) {
	p := newPilot(t)
	conn := must(net.Dial("tcp", p.Address.Listen))
	defer conn.Close()
	must(io.WriteString(conn, "CONNECT {}\r\nPING\r\n"))
	if answer, _ := io.ReadAll(conn); strings.Contains(string(answer), "INFO") || strings.Contains(string(answer), "PONG") {
		t.Errorf("the hub answered %q", answer)
	}
	if _, err := remote.Dial(remote.Link{Name: "a", URLs: []string{"tls://" + p.Address.Listen}, Pin: p.Address.Pin, Grace: time.Second}); !errors.Is(err, remote.ErrRefused) {
		t.Errorf("with TLS and no key: %v", err)
	}
}

func TestAWorkerReachesOnlyItsOwnWork(t *testing.T) {
	p := newPilot(t)
	a, b := p.join("a"), p.join("b")
	overheard := must(p.bare(a).SubscribeSync(">"))
	toB := p.dial(remote.Members(p.home)[1].Link)
	send(t, toB, remote.Orders, "for b alone")
	if answer := must(p.bare(a).Request("$JS.API.STREAM.MSG.GET.furrow_b_orders", []byte(`{"seq":1}`), time.Minute)); !strings.Contains(string(answer.Data), "stream not found") {
		t.Errorf("a was told %s", answer.Data)
	}
	a.Name = "b"
	send(t, p.dial(a), remote.Reports, "from a, in the name of b")
	send(t, p.dial(b), remote.Reports, "from b")
	if order, report := first(t, p.dial(b), remote.Orders), first(t, toB, remote.Reports); order != "for b alone" || report != "from b" {
		t.Errorf("b got %q, and the pilot %q", order, report)
	}
	for pending, _, _ := overheard.Pending(); pending > 0; pending-- {
		if m := must(overheard.NextMsg(time.Minute)); strings.Contains(string(m.Data), "b alone") {
			t.Errorf("a overheard %s", m.Data)
		}
	}
}

func TestATokenCanOnlyAskToJoin(t *testing.T) {
	p := newPilot(t)
	token, refusals := p.invite("a"), make(chan error, 8)
	p.invite("b")
	conn := p.bare(token.Link, nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refusals <- err }))
	must(0, conn.Publish(remote.JoinSubject("b"), []byte(remote.PublicKey(remote.NewSeed()))))
	must(conn.SubscribeSync(">"))
	for range 2 {
		if err := <-refusals; !errors.Is(err, nats.ErrPermissionViolation) {
			t.Error(err)
		}
	}
	if remote.Members(p.home)[1].Joined() {
		t.Error("a's token has joined as b")
	}
}

func TestManyJoinAtOnceAndEachTokenWorksOnce(t *testing.T) {
	p := newPilot(t)
	var joins sync.WaitGroup
	const workers, holders = 6, 2
	var failures [workers][holders]error
	for i := range workers {
		token := p.invite(fmt.Sprint("w", i))
		for holder := range holders {
			joins.Go(func() { _, failures[i][holder] = remote.Join(token, remote.NewSeed(), time.Now()) })
		}
	}
	joins.Wait()
	for i, errs := range failures {
		if (errs[0] == nil) == (errs[1] == nil) || !strings.Contains(errors.Join(errs[:]...).Error(), "refuses the token") {
			t.Errorf("token %d: %v", i, errs)
		}
	}
}

func TestALargeMessageOutlastsTheHub(t *testing.T) {
	p := newPilot(t)
	line, large := p.dial(p.join("a")), strings.Repeat("three megabytes ", 200_000)
	send(t, line, remote.Reports, large)
	p.Close()
	p.Hub = must(hub.Start(p.home, p.Address.Listen, func(string, ...any) {}))
	if got := first(t, line, remote.Reports); got != large {
		t.Errorf("%d of %d bytes arrived", len(got), len(large))
	}
}

func TestATransferThatHangsCanBeGivenUp(t *testing.T) {
	p := newPilot(t)
	link := p.join("a")
	line, conn := p.dial(link), p.bare(link)
	blob := must(line.Put(t.Context(), "pack", func(w io.Writer) error { _, err := w.Write(make([]byte, 1<<20)); return err }))
	must(conn.Request("$JS.API.STREAM.PURGE.OBJ_furrow_a_blobs", []byte(`{"filter":"$O.furrow_a_blobs.C.>"}`), time.Minute)) // its content
	ctx, giveUp := context.WithCancel(t.Context())
	must(conn.Subscribe("$JS.EVENT.ADVISORY.CONSUMER.CREATED.OBJ_furrow_a_blobs.*", func(*nats.Msg) { time.AfterFunc(100*time.Millisecond, giveUp) }))
	must(0, conn.Flush())
	if _, err := line.Take(ctx, blob, t.TempDir(), remote.MostBlob); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestAPlaceHasOneHolder(t *testing.T) {
	p := newPilot(t)
	line, ctx := p.dial(p.join("a")), t.Context()
	got := []bool{must(line.Lease(ctx, 0, "one")), must(line.Lease(ctx, 0, "two")), must(line.Lease(ctx, 0, "one"))}
	must(0, line.Vacate(ctx, 0, "two"))
	got = append(got, must(line.Lease(ctx, 0, "two")))
	must(0, line.Vacate(ctx, 0, "one"))
	if got = append(got, must(line.Lease(ctx, 0, "two"))); fmt.Sprint(got) != "[true false true false true]" {
		t.Error(got)
	}
}
