package loop

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// lacksResult returns the result file's name if the agent is to write it, and has not.
func (c *checker) lacksResult() string {
	if result := c.Config.Result; result.Run == "" && result.File != "" {
		if _, err := c.ws.Result.ReadResult(1); err != nil {
			return result.File
		}
	}
	return ""
}

// makeResult builds the result if a command does that, and records what there is. What is built stays in the
// workspace, and is no step.
func (c *checker) makeResult(ctx context.Context, s state.Lane) error {
	made := event.ResultMade{Generation: s.Number, From: s.Good.Snapshot, Snapshot: s.Good.Snapshot}
	if command := c.Config.Result.Run; command != "" {
		check := backpressure.Check{Label: "the result's command", Command: command, Timeout: 30 * time.Minute}
		ran, err := c.runHere(ctx, asCheck, check, io.Discard) // what it builds may be ignored, and would stay on a worker
		if overtime := new(backpressure.Overtime); errors.As(err, &overtime) {
			made.Problem = overtime.Error()
		} else if err != nil {
			return err
		} else if !ran.OK() {
			made.Problem = fmt.Sprintf("%s failed (%s): %s", text.Quote(command), ran.Ending(configs.Duration(check.Timeout)), text.Line(text.Tail(ran.Output, 400), 401))
		}
		built, err := c.ws.Peek(s.Good, "with the result")
		if made.Snapshot = built.Snapshot; err != nil {
			return err
		}
	}
	if made.Problem == "" && c.Config.Result.File != "" {
		c.describeResult(s, &made)
	}
	return c.ledger.Append(made)
}

// mostResult is as much of a result as is searched for what is new in it.
const mostResult = 8 << 20

func (c *checker) describeResult(s state.Lane, made *event.ResultMade) {
	data, err := c.ws.Result.ReadResult(mostResult)
	if err != nil {
		made.Problem = err.Error()
		return
	}
	before, err := c.ws.Result.ResultIn(s.WorkStart, mostResult)
	c.Log.Dropped("read the result as it was", err)
	made.Head, made.Added = newsOf(before, data)
	made.Head = c.Vault.Redact(made.Head)
}

// newsOf returns the start of a text file or, if it had lines before, of those that are new. It is "" for a
// file that is not text.
func newsOf(before, now []byte) (head string, added bool) {
	const most = 1500
	old, _ := text.Decode(before)
	content, err := text.Decode(now)
	if err != nil {
		return "", false
	}
	had := map[string]bool{}
	for line := range strings.SplitSeq(old, "\n") {
		had[strings.TrimSpace(line)] = true
	}
	var news strings.Builder
	for line := range strings.Lines(content) {
		trimmed := strings.TrimSpace(line)
		if news.Len() <= most && (!had[trimmed] || trimmed == "" && !strings.HasSuffix(news.String(), "\n\n")) {
			news.WriteString(line)
		}
	}
	return text.Head(strings.TrimSpace(news.String()), most), strings.TrimSpace(old) != ""
}
