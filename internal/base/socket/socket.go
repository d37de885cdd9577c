// Package socket is HTTP over a unix socket, as a run and the daemon serve it. The first release
// exchanged one line of JSON instead, and its processes outlive an upgrade, so both ends here can
// also recognise that.
package socket

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/furrow/furrow/internal/base/proc"
)

// Patience bounds one exchange, at either end.
const Patience = 30 * time.Second

// Serve answers at path until stop is called. The caller holds the lock that Listen asks for.
// A client of the first release gets what answerLine returns for its line.
func Serve(path string, handler http.Handler, answerLine func(request []byte) (response []byte)) (stop func(), err error) {
	listener, err := Listen(path)
	if err != nil {
		return nil, fmt.Errorf("listen for commands: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	server := &http.Server{
		Handler: handler, ReadTimeout: Patience, WriteTimeout: Patience,
		ErrorLog:    slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) },
	}
	served := make(chan struct{})
	go func() {
		defer close(served)
		_ = server.Serve(sortingListener{listener, answerLine}) // it retries by itself, until it is shut down
	}()
	return func() {
		cancel() // ends the long polls
		// A response gets a moment to go out, so that a recorded command is acknowledged.
		moment, done := context.WithTimeout(context.Background(), time.Second)
		defer done()
		if server.Shutdown(moment) != nil {
			_ = server.Close()
		}
		<-served
		_ = os.Remove(path)
	}, nil
}

type connKey struct{}

// Peer returns the pid of the process that sent a request to Serve.
func Peer(r *http.Request) (pid int, err error) {
	raw, err := r.Context().Value(connKey{}).(*sortingConn).SyscallConn()
	if err != nil {
		return 0, err
	}
	var peerErr error
	err = raw.Control(func(fd uintptr) { pid, peerErr = proc.Peer(fd) })
	return pid, errors.Join(err, peerErr)
}

var (
	// ErrNobody means that nothing listens, so nothing was sent.
	ErrNobody = errors.New("nobody listens")
	// ErrHungUp means that the other end closed without a whole response. It has ended, or it is of
	// the first release, which does this to any HTTP request.
	ErrHungUp = errors.New("the connection was closed")
)

// Call makes one request, and never repeats it. If it takes too long, the error wraps
// os.ErrDeadlineExceeded or the context's.
func Call(ctx context.Context, path, method, route string, body []byte) (status int, response []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://furrow"+route, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Close = true
	err = exchange(ctx, path, func(conn io.ReadWriter) error {
		if err := request.Write(conn); err != nil {
			return err
		}
		res, err := http.ReadResponse(bufio.NewReader(conn), request)
		if err != nil {
			return err
		}
		defer res.Body.Close()
		status = res.StatusCode
		response, err = io.ReadAll(res.Body)
		return err
	})
	return status, response, err
}

func exchange(ctx context.Context, path string, talk func(io.ReadWriter) error) error {
	conn, err := Dial(path)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNobody, err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(Patience))
	switch err := talk(conn); {
	case err == nil || errors.Is(err, os.ErrDeadlineExceeded):
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	default:
		return fmt.Errorf("%w: %w", ErrHungUp, err)
	}
}
