package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/tidwall/gjson"
)

var (
	errStalled  = errors.New("the server stopped answering")
	errCut      = errors.New("the reply was cut short")
	errNoStream = errors.New("the answer is not a stream of chat completions")
)

// maxRefusal is how much is read of an answer that is not a stream.
const maxRefusal = 1 << 20

// send makes one request of the server.
func (o Options) send(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(o.BaseURL, "/")+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Accept", "text/event-stream")
	}
	if o.APIKey != "" {
		request.Header.Set("Authorization", "Bearer "+o.APIKey)
	}
	return http.DefaultClient.Do(request)
}

// stream makes one try at a model call.
func (m *model) stream(ctx context.Context, body []byte) (reply, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	patience := cmp.Or(m.o.stall, defaultStall)
	watchdog := time.AfterFunc(patience, func() { cancel(errStalled) })
	defer watchdog.Stop()

	response, err := m.o.send(ctx, http.MethodPost, "/chat/completions", body)
	if err != nil {
		return reply{}, cmp.Or(context.Cause(ctx), err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		words, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusal))
		r := readRefusal(response.StatusCode, string(words))
		r.retryAfter = response.Header.Get("Retry-After")
		return reply{}, r
	}
	beat := time.Now()
	r, err := receive(response, int(4*m.window), func() {
		watchdog.Reset(patience)
		if time.Since(beat) > heartbeat {
			beat = time.Now()
			m.o.Emit(Event{Type: Streaming})
		}
	})
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return r, err
}

// receive reads a reply of at most limit bytes, and calls arrived after each chunk. A gateway's
// comments and pings are not chunks: it sends them whether or not a model is at work.
func receive(response *http.Response, limit int, arrived func()) (reply, error) {
	var a assembly
	var start head
	// The decoder drops a last event that no empty line follows.
	body := io.MultiReader(io.TeeReader(response.Body, &start), strings.NewReader("\n\n"))
	events := ssestream.NewDecoder(&http.Response{Body: io.NopCloser(body)})
	var err error
	for err == nil && events.Next() {
		if err = a.addEvent(events.Event()); err == nil && a.bytes > limit { // a server that shifts its window lets a model ramble for ever
			a.finish = finishLength
			break
		}
		if events.Event().Type != "ping" {
			arrived()
		}
	}
	switch err = cmp.Or(err, events.Err(), io.EOF); {
	case a.finish != "" && !brokenOff(a.finish): // all that can be missing is the usage
		return a.reply(), nil
	case !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF):
		return reply{}, err
	case a.chunks == 0 && isRefusal(gjson.Parse(start.json())):
		return reply{}, readRefusal(http.StatusOK, start.json())
	case a.chunks == 0 && !strings.Contains(response.Header.Get("Content-Type"), "event-stream"):
		return reply{}, errNoStream
	}
	return reply{}, errCut
}

// addEvent returns io.EOF at the end of the stream.
func (a *assembly) addEvent(e ssestream.Event) error {
	if e.Type == "error" {
		return readRefusal(http.StatusOK, string(e.Data))
	}
	chunks := [][]byte{e.Data}
	if e.Type == "ping" {
		return nil
	}
	if !json.Valid(e.Data) { // some servers leave no empty line between chunks
		chunks = slices.Collect(bytes.Lines(e.Data))
	}
	for _, chunk := range chunks {
		if chunk = bytes.TrimSpace(chunk); string(chunk) == "[DONE]" {
			if a.whole() {
				a.finish = cmp.Or(a.finish, finishStop) // some servers give no reason
			}
			return io.EOF
		} else if err := a.add(chunk); err != nil {
			return err
		}
	}
	return nil
}

// head keeps the start of an answer, in case it is an error that was not sent as an event.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), maxRefusal-len(*h))]...)
	return len(p), nil
}

func (h *head) json() string { return string((*h)[max(bytes.IndexAny(*h, "{["), 0):]) }
