// Package remote connects a pilot with its workers, over NATS JetStream. It moves messages and knows nothing of
// what they mean.
//
// Each worker has a NATS account of its own, which only it and the pilot can enter. Permissions by subject would
// not do: a client can have JetStream deliver what it has stored to any subject in its account.
package remote

import (
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/furrow/furrow/internal/record/event"
)

// A Link is what one side needs to reach a worker's account. It is a credential.
type Link struct {
	Name  string        `json:"name"` // the worker's
	URLs  []string      `json:"urls"`
	Pin   string        `json:"pin,omitempty"`   // a digest of the hub's certificate; "" for a team's own cluster
	Seed  string        `json:"seed,omitempty"`  // the private key, for the hub
	Creds string        `json:"creds,omitempty"` // a NATS credentials file, for a team's own cluster
	Grace time.Duration `json:"grace"`           // how long the worker may be silent before it counts as lost
}

// The grace that a worker gets, and its bounds.
const (
	DefaultGrace = 30 * time.Second
	LeastGrace   = time.Second
	MostGrace    = 24 * time.Hour
)

// Beat is how often each side shows that it is there.
func (l Link) Beat() time.Duration { return min(l.Grace/10, 3*time.Second) }

// Any stands for all the workers.
const Any = "any"

// CheckName says why a worker cannot have a name, if it cannot. It becomes part of file names and subjects.
func CheckName(name string) error {
	if !regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,31}$`).MatchString(name) || name == Any || name == event.Here {
		return fmt.Errorf("%.40q cannot be a worker's name: use up to 32 letters, digits, - and _, other than %q and %q", name, Any, event.Here)
	}
	return nil
}

// Version must be the same on a pilot and its workers. A release sets it as it starts.
var Version = moduleVersion()

func moduleVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if strings.HasSuffix(module.Path, "/furrow") {
				return module.Version
			}
		}
	}
	return ""
}

// PinOf returns the digest by which a certificate is recognised.
func PinOf(certificate []byte) string { return fmt.Sprintf("%x", sha256.Sum256(certificate)) }

// ErrRefused means that the hub does not accept the credential.
var ErrRefused = errors.New("the pilot does not accept this credential")

var errImpostor = errors.New("what answers there is not the pilot that gave the token")

// connect never speaks without TLS.
func (l Link) connect(more ...nats.Option) (*nats.Conn, error) {
	options := []nats.Option{nats.Secure(), nats.DontRandomize(), nats.Timeout(3 * time.Second), nats.CustomInboxPrefix(l.inbox())}
	if l.Pin != "" {
		// The pin stands in for an authority and a host name, neither of which the hub has.
		options = append(options, nats.TLSHandshakeFirst(), nats.Secure(&tls.Config{
			MinVersion: tls.VersionTLS13, InsecureSkipVerify: true,
			VerifyConnection: func(s tls.ConnectionState) error {
				if PinOf(s.PeerCertificates[0].Raw) != l.Pin {
					return errImpostor
				}
				return nil
			},
		}))
	}
	if l.Creds != "" {
		options = append(options, nats.UserCredentials(l.Creds))
	}
	if l.Seed != "" {
		key, err := nkeys.FromSeed([]byte(l.Seed))
		if err != nil {
			return nil, fmt.Errorf("read the credential: %w", err)
		}
		options = append(options, nats.Nkey(PublicKey(l.Seed), key.Sign))
	}
	// A hub that admits or revokes another worker turns away whoever is half way in, so one failure proves nothing.
	for try, refusals := 1, 0; ; try++ {
		conn, err := nats.Connect(strings.Join(l.URLs, ","), append(options, more...)...)
		if errors.Is(err, nats.ErrAuthorization) {
			refusals, err = refusals+1, ErrRefused
		}
		if err == nil || os.IsTimeout(err) || errors.Is(err, nats.ErrNoServers) || refusals == 3 || try == 10 {
			return conn, err
		}
		time.Sleep(time.Duration(try) * 10 * time.Millisecond)
	}
}

func (l Link) inbox() string { return Inbox(l.Name) }

// Inbox starts the subjects on which a worker's requests are answered.
func Inbox(name string) string { return "_INBOX." + name }

// NewSeed makes a private key.
func NewSeed() string {
	key, _ := nkeys.CreateUser() // only crypto/rand could fail, and it never does
	seed, _ := key.Seed()
	return string(seed)
}

// PublicKey returns the public half of a key, or "" if the seed is none.
func PublicKey(seed string) string {
	key, err := nkeys.FromSeed([]byte(seed))
	if err != nil {
		return ""
	}
	public, _ := key.PublicKey()
	return public
}
