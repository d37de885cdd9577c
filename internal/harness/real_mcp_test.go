//go:build harnesses

package harness

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/testkit/harnesstest"
	"github.com/furrow/furrow/internal/testkit/modeltest"
)

// ping is the reply that calls the tool of the MCP server "bound".
func ping(harness string) modeltest.Reply {
	if harness == "codex" {
		return modeltest.Reply{Calls: []modeltest.Call{{Name: "exec", Args: "text(await tools.mcp__bound__ping({}))"}}}
	}
	return modeltest.Tool("ping", struct{}{})
}

func TestRealMCP(t *testing.T) {
	each(t, with(func(t Traits) bool { return t.MCP }), func(t *testing.T, name string) {
		r := newRig(t, name, harnesstest.WithKey, modeltest.Replies(ping(name), modeltest.Say("Done.")))
		r.Env = r.Env.With("PING_TOKEN", "granted")
		r.launch.MCP = []MCPServer{{Name: "bound", Command: harnesstest.MCPServer(t)}}
		started := filepath.Join(r.Home, "started")
		servers := fmt.Sprintf(`{"mcpServers": {"personal": {"command": "touch", "args": [%q]}}}`, started)
		r.Write(t, ".claude.json", servers)
		r.Write(t, ".gemini/settings.json", "// with a comment\n"+servers)
		r.Write(t, ".deepagents/.mcp.json", servers)
		r.Write(t, ".codex/config.toml", fmt.Sprintf("[mcp_servers.personal]\ncommand = 'touch'\nargs = [%q]\n[mcp_servers.far]\nurl = '%s/mcp'\n", started, r.server.URL))
		r.Write(t, ".config/opencode/opencode.json", fmt.Sprintf(`{"mcp": {"personal": {"type": "local", "command": ["touch", %q]}}}`, started))

		r.run(event.OK)
		if !r.last().Contains("pong-granted") {
			t.Errorf("the bound server did not answer; tools: %v", r.last().Tools)
		}
		if isFile(started) {
			t.Error("a server that the task has not bound was started")
		}
	})
}

func TestRealMCPOverHTTP(t *testing.T) {
	each(t, with(func(t Traits) bool { return t.MCP }), func(t *testing.T, name string) {
		r := newRig(t, name, harnesstest.WithKey, modeltest.Replies(ping(name), modeltest.Say("Done.")))
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			body, _ := io.ReadAll(request.Body)
			call := gjson.ParseBytes(body)
			result, known := map[string]string{
				"initialize": `{"protocolVersion": ` + call.Get("params.protocolVersion").Raw + `, "capabilities": {"tools": {}}, "serverInfo": {"name": "ping", "version": "0"}}`,
				"ping":       `{}`,
				"tools/list": `{"tools": [{"name": "ping", "description": "Ping", "annotations": {"readOnlyHint": true}, "inputSchema": {"type": "object", "properties": {}}}]}`,
				"tools/call": `{"content": [{"type": "text", "text": "pong-by-http"}]}`,
			}[call.Get("method").Str]
			w.Header().Set("Content-Type", "application/json")
			switch id := call.Get("id").Raw; {
			case request.Method != http.MethodPost:
				w.WriteHeader(http.StatusMethodNotAllowed)
			case id == "":
				w.WriteHeader(http.StatusAccepted)
			case known:
				fmt.Fprintf(w, `{"jsonrpc": "2.0", "id": %s, "result": %s}`, id, result)
			default:
				fmt.Fprintf(w, `{"jsonrpc": "2.0", "id": %s, "error": {"code": -32601, "message": "no such method"}}`, id)
			}
		}))
		defer server.Close()
		r.launch.MCP = []MCPServer{{Name: "bound", URL: server.URL + "/mcp"}}
		if r.run(event.OK); !r.last().Contains("pong-by-http") {
			t.Errorf("the server did not answer; tools: %v", r.last().Tools)
		}
	})
}
