package socket

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"net"
)

// maxLine is the longest request that the first release accepted.
const maxLine = 1 << 20

// CallLine is Call for a process of the first release: it sends a line, and returns all that comes back.
func CallLine(ctx context.Context, path string, request []byte) (response []byte, err error) {
	err = exchange(ctx, path, func(conn io.ReadWriter) error {
		if _, err := conn.Write(append(request, '\n')); err != nil {
			return err
		}
		// A server that has not read the newline resets the connection, after its whole response.
		if response, err = io.ReadAll(conn); !bytes.HasSuffix(response, []byte("\n")) {
			return cmp.Or(err, io.ErrUnexpectedEOF)
		}
		return nil
	})
	return response, err
}

// A sortingListener keeps clients of the first release from the HTTP server. They would take its
// "400 Bad Request" for a run that is starting, and try again for half a minute.
type sortingListener struct {
	*net.UnixListener
	answerLine func([]byte) []byte
}

func (l sortingListener) Accept() (net.Conn, error) {
	conn, err := l.AcceptUnix()
	if err != nil {
		return nil, err
	}
	return &sortingConn{UnixConn: conn, answerLine: l.answerLine}, nil
}

// A sortingConn whose first byte opens a JSON object answers that itself, and reads as empty.
type sortingConn struct {
	*net.UnixConn
	answerLine func([]byte) []byte
	isHTTP     bool
}

func (c *sortingConn) Read(p []byte) (int, error) {
	n, err := c.UnixConn.Read(p)
	if c.isHTTP || n == 0 {
		return n, err
	}
	if c.isHTTP = p[0] != '{'; c.isHTTP {
		return n, err
	}
	in := io.MultiReader(bytes.NewReader(p[:n]), io.LimitReader(c.UnixConn, maxLine))
	if line, err := bufio.NewReader(in).ReadBytes('\n'); err == nil {
		_, _ = c.Write(append(c.answerLine(line), '\n')) // only a client that has left would miss it
	}
	return 0, io.EOF
}
