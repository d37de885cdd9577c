package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
)

const (
	// acpGreeting is how long an agent may take over each request before the prompt; one that npx fetches
	// first is slow. If it begins by printing something else on stdout, it has only acpBanner.
	acpGreeting, acpBanner = 2 * time.Minute, 30 * time.Second
	// acpGrace is how long it has to answer a cancel, and then again to exit, before it is signalled.
	acpGrace = 3 * time.Second
)

// run takes the place of Launch.Run. It holds the conversation while the process lives, and puts a
// cancel before whatever would end the process.
func (r *acpReader) run(ctx context.Context, cmd proc.Cmd) (proc.Result, error) {
	theirs, stdin, err := os.Pipe() // a real pipe, so that nothing waits to copy into it once the agent has gone
	if err != nil {
		return proc.Result{}, fmt.Errorf("make the agent's stdin: %w", err)
	}
	incoming, forward := io.Pipe()
	r.forward = forward
	conn := acp.NewConnection(r.answer, acpStdin{r, stdin}, incoming)
	conn.SetLogger(slog.New(slog.DiscardHandler))

	var timeout <-chan time.Time
	if cmd.Timeout > 0 {
		timeout = time.After(cmd.Timeout)
	}
	cmd.Stdin, cmd.Timeout = theirs, 0
	living, kill := context.WithCancel(context.WithoutCancel(ctx))
	defer kill()
	var ended proc.Result
	var work sync.WaitGroup
	gone, talked := make(chan struct{}), make(chan struct{})
	work.Go(func() {
		ended, err = r.s.launch.Run(living, cmd)
		close(gone)
		r.locked(r.s.stdout.flush)
		theirs.Close() // which ends a write that the agent never read
		r.hangUp()
		awaitGrace(talked)
		forward.Close()
	})
	work.Go(func() {
		defer close(talked)
		r.talk(conn)
	})

	why := proc.Exited
	select {
	case <-talked:
	case <-ctx.Done():
		why = proc.Cancelled
	case <-timeout:
		why = proc.TimedOut
	}
	if why != proc.Exited {
		if id := r.cancelling(); id != "" {
			work.Go(func() {
				_ = conn.SendNotification(living, acp.AgentMethodSessionCancel, acp.CancelNotification{SessionId: id}) // the kill follows anyway
			})
			awaitGrace(talked)
		}
	}
	stdin.Close() // which is how the protocol says goodbye
	if why == proc.Exited || closed(talked) {
		awaitGrace(gone)
	}
	kill()
	work.Wait()
	if why != proc.Exited || ended.Ending == proc.Cancelled {
		ended.Ending = why
	}
	return ended, err
}

// acpStdin notes the id of each request, so that the reader can tell its answer from nonsense.
type acpStdin struct {
	r  *acpReader
	to io.Writer
}

func (w acpStdin) Write(message []byte) (int, error) {
	if id := gjson.GetBytes(message, "id"); id.Exists() && gjson.GetBytes(message, "method").Exists() {
		w.r.locked(func() { w.r.askedID = id.Raw })
	}
	return w.to.Write(message)
}

func awaitGrace(done <-chan struct{}) {
	select {
	case <-done:
	case <-time.After(acpGrace):
	}
}

// locked lets the conversation use the session as the reader does.
func (r *acpReader) locked(use func()) {
	r.s.mu.Lock()
	defer r.s.mu.Unlock()
	use()
}

// hangUp fails the call that is waiting, if no answer to it has come. If one has, the library
// might still choose the hang-up over it, so the conversation gets to take it first.
func (r *acpReader) hangUp() {
	r.locked(func() {
		if r.gone = true; !r.answered {
			r.forward.Close()
		}
	})
}

// cancelling notes that furrow is ending the launch, and returns the session to cancel, if any.
func (r *acpReader) cancelling() (id acp.SessionId) {
	r.locked(func() { r.cancelled, id = true, r.session })
	return id
}

// talk leads the agent through one prompt in a new session, and records how that ended.
func (r *acpReader) talk(conn *acp.Connection) {
	defer r.forward.Close()
	reply, err := r.prompt(conn)
	r.locked(func() {
		r.flush()
		if err == nil {
			r.count(reply.Get("usage"))
		}
		switch {
		case r.cancelled, errors.Is(err, errHungUp): // the session knows why
		case err != nil:
			r.s.end(r.failed(err))
		default:
			r.s.end(r.stopped(acp.StopReason(reply.Get("stopReason").Str)))
		}
	})
}

var errHungUp = errors.New("the conversation is over")

// call makes one request. Answers are read loosely: agents differ in the version of the schema
// that they follow, and furrow needs few of the fields.
func (r *acpReader) call(conn *acp.Connection, method string, params any) (gjson.Result, error) {
	over := false
	r.locked(func() {
		if r.answered, r.asked, over = false, method, r.gone || r.cancelled; r.s.begun {
			r.deadline = time.Time{} // each request gets its own
		}
	})
	if over {
		return gjson.Result{}, errHungUp
	}
	raw, err := acp.SendRequest[json.RawMessage](conn, context.Background(), method, params)
	r.locked(func() { over = !r.answered })
	if err != nil && over {
		err = errHungUp
	}
	return gjson.ParseBytes(raw), err
}

func (r *acpReader) prompt(conn *acp.Connection) (gjson.Result, error) {
	hello, err := r.call(conn, acp.AgentMethodInitialize, acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber})
	if err != nil {
		return hello, err
	}
	if version := hello.Get("protocolVersion"); version.Int() != acp.ProtocolVersionNumber {
		return hello, fmt.Errorf("it speaks version %q of the protocol, and furrow speaks version %d", text.Line(version.String(), 20), acp.ProtocolVersionNumber)
	}
	opened, err := r.call(conn, acp.AgentMethodSessionNew, acp.NewSessionRequest{Cwd: r.s.launch.Dir, McpServers: r.servers(hello)})
	if err != nil {
		return opened, err
	}
	id := acp.SessionId(opened.Get("sessionId").Str)
	if id == "" {
		return opened, errors.New("its answer has no sessionId")
	}
	if err := r.chooseModel(conn, id, opened); err != nil {
		return opened, err
	}
	r.locked(func() { r.session = id })
	return r.call(conn, acp.AgentMethodSessionPrompt, acp.PromptRequest{SessionId: id, Prompt: []acp.ContentBlock{acp.TextBlock(r.s.launch.Prompt)}})
}

// chooseModel fails rather than let a model be paid for that the person did not choose.
func (r *acpReader) chooseModel(conn *acp.Connection, id acp.SessionId, opened gjson.Result) (err error) {
	switch option := opened.Get(`configOptions.#(category=="model").id`).Str; {
	case r.model == "":
	case option != "":
		_, err = r.call(conn, acp.AgentMethodSessionSetConfigOption, acp.SetSessionConfigOptionValueId{
			SessionId: id, ConfigId: acp.SessionConfigId(option), Value: acp.SessionConfigValueId(r.model),
		})
	case opened.Get("models").Exists(): // the protocol's earlier way, which the library has dropped
		_, err = r.call(conn, "session/set_model", struct {
			SessionID acp.SessionId `json:"sessionId"`
			ModelID   string        `json:"modelId"`
		}{id, r.model})
	default:
		err = errors.New("it offers no choice of model; leave out [harness] model, and name it in args")
	}
	return err
}

func (r *acpReader) servers(hello gjson.Result) []acp.McpServer {
	l := r.s.launch
	secrets := []acp.EnvVariable{} // which some agents would keep from a server
	for _, name := range slices.Sorted(maps.Keys(passedOn(l.Env))) {
		secrets = append(secrets, acp.EnvVariable{Name: name, Value: l.Env.Get(name)})
	}
	servers := []acp.McpServer{}
	for _, server := range l.MCP {
		switch {
		case server.URL == "":
			servers = append(servers, acp.McpServer{Stdio: &acp.McpServerStdio{Name: server.Name, Command: "/bin/sh", Args: []string{"-c", server.Command}, Env: secrets}})
		case hello.Get("agentCapabilities.mcpCapabilities.http").Bool():
			servers = append(servers, acp.McpServer{Http: &acp.McpServerHttpInline{Name: server.Name, Type: "http", Url: server.URL, Headers: []acp.HttpHeader{}}})
		default:
			r.locked(func() { r.s.note(r.name + " takes no MCP server by URL, so " + server.Name + " is left off") })
		}
	}
	return servers
}

// answer serves the agent's requests. furrow offers no files and no terminal, so the agent uses its
// own, inside the sandbox.
func (r *acpReader) answer(_ context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	if method != acp.ClientMethodSessionRequestPermission {
		return nil, acp.NewMethodNotFound(method)
	}
	response := acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeCancelled()}
	request := gjson.ParseBytes(params)
	r.locked(func() {
		if r.cancelled || r.gone {
			return
		}
		// "Always" comes second, since an agent may write that into the person's settings.
		for _, kind := range []acp.PermissionOptionKind{acp.PermissionOptionKindAllowOnce, acp.PermissionOptionKindAllowAlways} {
			if option := request.Get(`options.#(kind=="` + string(kind) + `").optionId`); option.Exists() {
				response.Outcome = acp.NewRequestPermissionOutcomeSelected(acp.PermissionOptionId(option.Str))
				return
			}
		}
		r.s.refused(request.Get("toolCall.title").Str)
	})
	return response, nil
}
