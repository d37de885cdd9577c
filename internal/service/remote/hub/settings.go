package hub

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/furrow/furrow/internal/service/remote"
)

// settings are what the server's configuration is made from.
type settings struct {
	listen, certificate, store string
	doorKey                    string // the hub's own, for hearing the tokens
	members                    []remote.Member
}

const accountPrefix = "worker_"

// accountOf has some of the pilot's key in it, so that a worker gets nothing of an earlier one with its name.
func accountOf(m remote.Member) string {
	return fmt.Sprintf("%s%s_%.8s", accountPrefix, m.Name, remote.PublicKey(m.Seed))
}

// text returns the configuration. The server must be able to promise every account its room, so it has
// no limit of its own.
func (s settings) text(now time.Time) string {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`).Replace
	var b strings.Builder
	fmt.Fprintf(&b, `listen: "%s"
tls { cert_file: "%s", key_file: "%[2]s", handshake_first: true, min_version: "1.3", timeout: 10 }
authorization { timeout: 10 }
jetstream { store_dir: "%s", sync_interval: always, max_file_store: 1024TB, max_memory_store: 1024GB }
accounts {
`, s.listen, quote(s.certificate), quote(s.store))
	door := []user{{Key: s.doorKey}}
	for _, m := range s.members {
		switch {
		case m.Key != "":
			fmt.Fprintf(&b, `  "%s": { users: %s, limits: { max_connections: 256, max_subscriptions: 4096 },
    jetstream: { max_file: 12GB, max_memory: 4MB, max_streams: 4, max_consumers: 256 } }
`, accountOf(m), list([]user{{Key: m.Key}, {Key: remote.PublicKey(m.Seed)}}))
		case m.Invited(now):
			door = append(door, user{m.InviteKey, &permissions{remote.JoinSubject(m.Name), remote.Inbox(m.Name) + ".>"}})
		}
	}
	fmt.Fprintf(&b, "  door: { users: %s }\n}\n", list(door))
	return b.String()
}

type user struct {
	Key         string       `json:"nkey"`
	Permissions *permissions `json:"permissions,omitempty"`
}

type permissions struct {
	Publish   string `json:"publish"`
	Subscribe string `json:"subscribe"`
}

func list(users []user) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false) // the server does not read \u003e
	_ = encoder.Encode(users)    // they have only strings
	return strings.TrimSpace(b.String())
}

// A logger keeps the reason why the server could not start. The rest is about clients, who report their own trouble.
type logger struct {
	mu     sync.Mutex
	reason string
}

func (l *logger) fatal() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.reason
}

func (l *logger) Fatalf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reason = fmt.Sprintf(format, args...)
}

func (*logger) Errorf(string, ...any)  {}
func (*logger) Warnf(string, ...any)   {}
func (*logger) Noticef(string, ...any) {}
func (*logger) Debugf(string, ...any)  {}
func (*logger) Tracef(string, ...any)  {}
