package harness

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/harness/failure"
	"github.com/furrow/furrow/internal/record/event"
)

// failed explains an error in answer to the last request.
func (r *acpReader) failed(err error) ending {
	const authRequired = -32000
	words, status := err.Error(), int64(0)
	refusal, refused := errors.AsType[*acp.RequestError](err)
	if refused {
		words = refusal.Message
		if data := gjson.ParseBytes(refusal.Data); data.Type != gjson.Null && data.Raw != "{}" {
			words += ": " + data.String()
		}
		if refusal.Code >= 400 && refusal.Code < 600 { // Gemini CLI passes on the HTTP status
			status = int64(refusal.Code)
		}
	}
	e := r.s.classifyStatus(words, status)
	switch {
	case e.explained():
	case refused && refusal.Code == authRequired:
		e.outcome = event.Auth
	case r.asked != acp.AgentMethodSessionPrompt:
		e.outcome = event.Setup
	}
	if e.reason = fmt.Sprintf("%s failed at %s: %s", r.name, r.asked, text.Line(words, 250)); e.outcome == event.Auth {
		e.reason += " (log in by running it yourself, or name its key in [sandbox] secrets)"
	}
	return e
}

func (r *acpReader) stopped(reason acp.StopReason) ending {
	switch reason {
	case acp.StopReasonEndTurn:
		return succeeded
	case acp.StopReasonMaxTokens:
		return ending{outcome: event.Capped, reason: r.name + " reached its limit of tokens"}
	case acp.StopReasonMaxTurnRequests:
		return ending{outcome: event.Capped, reason: r.name + " reached its limit of model calls"}
	case acp.StopReasonRefusal:
		return ending{outcome: event.Failed, reason: r.name + " refused to go on with the task"}
	case acp.StopReasonCancelled:
		return ending{outcome: event.Failed, reason: r.name + " cancelled its own turn"}
	}
	return ending{outcome: event.Failed, reason: fmt.Sprintf("%s ended its turn for a reason that the protocol does not have: %q", r.name, text.Line(string(reason), 40))}
}

// hollow explains a turn with no tool call, if it was a failure. Some agents end their turn as usual
// when the model cannot be reached, with no words or with the error as their words.
func (r *acpReader) hollow() ending {
	if r.s.summary == "" {
		if e := r.s.classify(lastLines(failure.ErrorText(r.s.stderr.end()), 20)); e.explained() {
			return e
		}
		return ending{outcome: event.Failed, reason: r.name + " ended its turn with no word and no tool call; check its login and its model"}
	}
	if e := r.s.classify(r.s.summary); e.explained() && regexp.MustCompile(`(?i)^\W*(?:[a-z]+ ){0,3}error:`).MatchString(r.s.summary) {
		return e
	}
	return ending{}
}

// finish explains an agent that went before the end of its turn.
func (r *acpReader) finish(ended proc.Result) {
	if r.flush(); r.s.reported.outcome == event.OK && !r.acted {
		r.s.doubt = r.hollow()
	}
	if r.s.reported.known() || ended.Ending != proc.Exited || cannotStart(ended.Exit) {
		return
	}
	r.s.answered() // how it went says more than a stray line before that
	switch e := r.s.unreported(ended.Exit); {
	case e.explained():
		r.s.end(e)
	case !r.s.begun && e.outcome != event.Killed:
		r.s.end(r.notACP())
	default:
		e.reason = fmt.Sprintf("%s exited with status %d before it had answered %s", r.name, ended.Exit, r.asked)
		if last := cmp.Or(lastLines(r.s.stderr.end(), 2), r.s.stray); last != "" {
			e.reason += ": " + last
		}
		r.s.end(e)
	}
}
