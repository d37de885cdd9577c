package agent

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/testkit/modeltest"
)

// These tests are about where servers differ from each other.

func delta(fields string) string { return `{"choices":[{"delta":{` + fields + `}}]}` }

const (
	readsHere = `{"choices":[{"delta":{"tool_calls":[{"id":"c","function":{"name":"read","arguments":"{\"path\":\".\"}"}}]},"finish_reason":"tool_calls"}]}`
	stops     = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`
)

func TestThinkingGoesBackAsItCame(t *testing.T) {
	for name, c := range map[string]struct {
		deltas []string
		want   string // the message, without its role and calls
	}{
		"reasoning":         {[]string{`"reasoning":"a "`, `"content":null,"reasoning":"plan"`}, `{"reasoning":"a plan"}`},
		"reasoning_content": {[]string{`"reasoning_content":"plan"`}, `{"reasoning_content":"plan"}`},
		"a signed message":  {[]string{`"extra_content":{"google":{"thought_signature":"S"}}`}, `{"extra_content":{"google":{"thought_signature":"S"}}}`},
		"parts": {
			[]string{`"content":[{"type":"thinking","thinking":[{"type":"text","text":"plan"}]}]`, `"content":[{"type":"text","text":"I "}]`, `"content":"look."`},
			`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"plan"}]},{"type":"text","text":"I look."}]}`,
		},
		"details": {
			[]string{
				`"reasoning_details":[{"type":"reasoning.text","text":"a ","signature":"","index":0}]`, `"reasoning_details":[{"type":"reasoning.text","text":"plan","index":0}]`,
				`"reasoning_details":[{"type":"reasoning.text","signature":"S","index":0},{"type":"reasoning.encrypted","data":"D"}]`,
			},
			`{"reasoning_details":[{"index":0,"signature":"S","text":"a plan","type":"reasoning.text"},{"data":"D","type":"reasoning.encrypted"}]}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			var chunks []string
			for _, fields := range c.deltas {
				chunks = append(chunks, delta(fields))
			}
			r := newRig(t, modeltest.Replies(stream(append(chunks, readsHere)...), done))
			r.run(event.OK)
			if got := gjson.Get(r.last().Body, "messages.2.{content,reasoning,reasoning_content,reasoning_details,extra_content}").Raw; got != c.want {
				t.Errorf("sent back %s", got)
			}
		})
	}
}

func TestSignatureStaysWithItsCall(t *testing.T) {
	r := newRig(t, modeltest.Replies(stream(
		delta(`"tool_calls":[{"id":"a","function":{"name":"read","arguments":{"path":"."}},"extra_content":{"google":{"thought_signature":"S"}}}]`), readsHere), done))
	r.run(event.OK)
	if got := gjson.Get(r.last().Body, "messages.2.tool_calls.#.[id,extra_content.google.thought_signature]").Raw; got != `[["a","S"],["c"]]` || r.of(Output)[0].Failed {
		t.Errorf("sent back %s after %+v", got, r.of(Output))
	}
}

func TestEndlessThinkingIsCutOff(t *testing.T) {
	for _, fields := range []string{`"reasoning":%q`, `"reasoning_content":%q`, `"content":[{"thinking":%q}]`, `"reasoning_details":[{"type":"reasoning.text","text":%q}]`} {
		endless := slices.Repeat([]string{delta(fmt.Sprintf(fields, strings.Repeat("and again ", 100)))}, 40)
		r := newRig(t, modeltest.Replies(stream(append(endless, readsHere)...)))
		r.Profile.Window = 4096
		r.run(event.Capped)
		if len(r.of(Call)) > 0 {
			t.Errorf("%s was read to its end", fields)
		}
	}
}

func TestThinkingThatOnlyTheTotalShowsIsCounted(t *testing.T) {
	r := newRig(t, modeltest.Replies(stream(delta(`"content":"Done."`), stops, `{"usage":{"prompt_tokens":900,"completion_tokens":9,"total_tokens":1500}}`)))
	if r.run(event.OK); r.of(Used)[0].Tokens.Output != 600 {
		t.Errorf("counted %+v", r.of(Used)[0].Tokens)
	}
}

func TestRefusedFieldIsLeftOutFromThenOn(t *testing.T) {
	for field, complaint := range map[string]string{
		"max_tokens":         `{"error":{"message":"Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."}}`,
		"reasoning":          `{"error":{"message":"'messages.2' : property 'reasoning' is unsupported"}}`,
		"top_k":              `{"error":{"message":"property 'top_k' is unsupported"}}`,
		"min_p":              `{"error":{"message":"Unknown parameter: 'min_p'."}}`,
		"repeat_penalty":     `{"error":{"message":"Unrecognized request argument supplied: repeat_penalty"}}`,
		"repetition_penalty": `{"error":{"message":"Unknown name \"repetition_penalty\": Cannot find field."}}`,
		"stream_options":     `{"object":"error","message":{"detail":[{"loc":["body","stream_options"],"msg":"Extra inputs are not permitted"}]}}`,
	} {
		refused, thinks := 0, stream(delta(`"reasoning":"plan"`), readsHere)
		replies := []modeltest.Reply{thinks, thinks, done}
		r := newRig(t, func(request modeltest.Request) (reply modeltest.Reply) {
			if strings.Contains(request.Body, `"`+field+`":`) {
				refused++
				return modeltest.Raw(http.StatusBadRequest, complaint)
			}
			reply, replies = replies[0], replies[1:]
			return reply
		})
		r.Model, r.Profile.Sampling.MaxTokens = "gpt-5", new(4000)
		r.Profile.Sampling.TopK, r.Profile.Sampling.MinP, r.Profile.Sampling.RepetitionPenalty = new(20), new(0.1), new(1.05)
		r.run(event.OK)
		if refused != 1 || len(r.waits) > 0 || !strings.Contains(r.last().Body, `_tokens":4000`) {
			t.Errorf("%s was refused %d times, with waits %v", field, refused, r.waits)
		}
	}
}

func TestHowAReplyEnds(t *testing.T) {
	says := delta(`"content":"Done."`)
	because := func(reason string) string { return strings.Replace(stops, "stop", reason, 1) }
	for name, c := range map[string]struct {
		reply modeltest.Reply
		want  event.Outcome
	}{
		"with no reason":         {stream(says, "[DONE]"), event.OK},
		"in the midst of a call": {stream(delta(`"tool_calls":[{"function":{"name":"bash","arguments":"{"}}]`), "[DONE]"), event.Transient},
		"after a ping":           {stream(says+"\n\nevent: ping\ndata: ping", stops), event.OK},
		"for want of a GPU":      {stream(says, because("insufficient_system_resource"), "[DONE]"), event.Transient},
		"at a filter":            {stream(because("content_filter"), "[DONE]"), event.Failed},
	} {
		t.Run(name, func(t *testing.T) { newRig(t, modeltest.Replies(c.reply)).run(c.want) })
	}
}

func TestWhatThePersonsOwnKeyPaysBehindAGatewayIsCounted(t *testing.T) {
	for own, want := range map[bool]float64{true: 4.25, false: 0.25} {
		if got := readUsage(gjson.Parse(fmt.Sprintf(`{"cost":0.25,"is_byok":%t,"cost_details":{"upstream_inference_cost":4}}`, own))).Cost; got != want {
			t.Errorf("with a key of their own (%t), it cost %v", own, got)
		}
	}
}

func TestErrorIsFoundHoweverItIsSent(t *testing.T) {
	const broke = `{"error":{"code":402,"message":"Top up"}}`
	for name, body := range map[string]string{
		"after comments":      ": waiting\n\n: waiting\n\ndata: " + broke + "\n\n",
		"with CRLF":           ": waiting\r\n\r\ndata:" + broke + "\r\n\r\n",
		"with no end of line": ": waiting\ndata: " + broke,
		"after some text":     "data: " + delta(`"content":"I"`) + "\ndata: " + broke + "\n",
		"as an event":         "event: error\ndata: {\"message\":\"Insufficient credits\"}\n\n",
		"in a choice":         `data: {"choices":[{"finish_reason":"error","error":{"code":"402"}}]}` + "\n\n",
		"in a list":           "data: [" + broke + "]\n\n",
		"as a plain body":     "\n \n" + broke,
	} {
		t.Run(name, func(t *testing.T) {
			newRig(t, modeltest.Replies(modeltest.Raw(http.StatusOK, body))).run(event.Billing)
		})
	}
}

func TestRefusalsAreJudgedLikeAnyHarnesssErrors(t *testing.T) {
	now := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		status int
		body   string
		want   event.Outcome
		wait   time.Duration
	}{
		{429, `{"error":{"message":"Weekly limit reached"}}`, event.RateLimited, 0},
		{403, `{"error":"You've hit your usage limit. Try again in 3 hours."}`, event.RateLimited, 3 * time.Hour},
		{429, `[{"error":{"message":"Slow down","details":[{"quotaId":"RequestsPerDayPerProject"}]}}]`, event.RateLimited, 0},
		{429, `{"error":{"message":"No","type":"insufficient_quota"}}`, event.Billing, 0},
		{400, `{"error":{"message":"Provider returned error","metadata":{"raw":"prompt is too long"}}}`, event.Context, 0},
		{422, `{"detail":[{"msg":"Field required","input":"the model said: usage limit reached"}]}`, event.Failed, 0},
	} {
		e := classify(readRefusal(c.status, c.body), true, now)
		if e.outcome != c.want || c.wait > 0 && e.resetsAt.Sub(now).Round(time.Hour) != c.wait {
			t.Errorf("%s is %+v", c.body, e)
		}
	}
}
