package harness

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
)

const codexQuotaRequest = `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"furrow","version":"0"}}}
{"method":"initialized"}
{"id":2,"method":"account/rateLimits/read"}
`

//nolint:unparam // the reading is free, but the interface allows for one that is not
func (c codex) quota(ctx context.Context, _ *Harness, l Launch) ([]event.Window, event.Usage, error) {
	if payer, why := keyPayer(l.Env, c.config().keys()); payer != "" {
		return nil, event.Usage{}, fmt.Errorf("%w: an API key is billed (%s)", ErrNoQuota, why)
	}
	reply, err := c.ask(ctx, l)
	if err != nil {
		return nil, event.Usage{}, fmt.Errorf("read Codex's quota: %w", err)
	}
	if windows := codexWindows(reply.Get("result.rateLimits")); len(windows) > 0 {
		return windows, event.Usage{}, nil
	}
	complaint := text.Line(reply.Get("error.message").Str, maxReason)
	if complaint == "" || strings.Contains(complaint, "authentication required") {
		return nil, event.Usage{}, fmt.Errorf("%w: Codex is not logged in with a ChatGPT plan that has one", ErrNoQuota)
	}
	return nil, event.Usage{}, fmt.Errorf("read Codex's quota: %s", complaint)
}

// ask returns the app server's reply to codexQuotaRequest.
func (c codex) ask(ctx context.Context, l Launch) (reply gjson.Result, err error) {
	// The server exits at the end of its input, answered or not, so the pipe stays open.
	stdin, requests, err := os.Pipe()
	if err != nil {
		return reply, err
	}
	defer stdin.Close()
	defer requests.Close()
	if _, err := io.WriteString(requests, codexQuotaRequest); err != nil {
		return reply, err
	}
	ctx, answered := context.WithCancel(ctx)
	defer answered()
	cmd, complaint := c.aside(l, "app-server"), &text.Ends{TailSize: maxEnd}
	cmd.Stdin, cmd.Stderr, cmd.Timeout = stdin, complaint, 30*time.Second
	cmd.Stdout = &stream{skipped: func() {}, line: func(line string) {
		if e := gjson.Parse(line); e.Get("id").Int() == 2 && !e.Get("method").Exists() {
			reply = e
			answered()
		}
	}}
	if _, err := l.Run(ctx, cmd); err != nil || reply.Exists() {
		return reply, err
	}
	return reply, fmt.Errorf("codex app-server gave no answer: %s", text.Line(lastLines(complaint.String(), 1), maxReason))
}
