package remote

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/record/home"
)

// A Token lets one machine become a worker. Its key can do nothing but ask for a credential, once.
type Token struct {
	Link
	Version string    `json:"version"`
	Expires time.Time `json:"expires"`
}

const (
	tokenPrefix = "furrow-"
	mostToken   = 8 << 10
)

func (t Token) String() string {
	data, _ := json.Marshal(t) // it has only plain fields
	return tokenPrefix + base64.RawURLEncoding.EncodeToString(data)
}

// ParseToken reads a token, even one that a mail or a terminal has broken into lines.
func ParseToken(s string) (t Token, err error) {
	garbled := errors.New("that is not a whole token: copy all that furrow worker invite prints")
	if len(s) > mostToken {
		return t, garbled
	}
	encoded, found := strings.CutPrefix(strings.Join(strings.Fields(s), ""), tokenPrefix)
	data, err := base64.RawURLEncoding.Strict().DecodeString(encoded)
	if !found || err != nil || json.Unmarshal(data, &t) != nil || CheckName(t.Name) != nil || len(t.URLs) == 0 || t.Grace < LeastGrace {
		return t, garbled
	}
	if (t.Pin != "" || t.Seed != "") && (t.Pin == "" || PublicKey(t.Seed) == "") {
		return t, garbled
	}
	t.Creds = "" // only the worker's owner names a file
	return t, nil
}

// An Invitation says whom to invite, and how they are to come.
type Invitation struct {
	Name         string
	Grace, Valid time.Duration
	Address      string // at which the worker reaches the hub; "" for this machine's own
	Cluster      string // the URL of a team's own NATS, in place of the hub
	Creds        string // the pilot's credentials there
}

// Invite records a worker and returns its token, in place of any that has not been used.
func Invite(h home.Home, in Invitation, now time.Time) (Token, error) {
	token := Token{Link: Link{Name: in.Name, Grace: in.Grace, URLs: []string{in.Cluster}}, Version: Version, Expires: now.Add(in.Valid).Round(0)}
	member := Member{Link: token.Link}
	if member.Creds = in.Creds; in.Cluster == "" {
		address, ok := ReadAddress(h)
		if !ok {
			return token, ErrNoHub
		}
		token.URLs, token.Pin, token.Seed = urlsOf(address.Listen, in.Address), address.Pin, NewSeed()
		member = Member{Link: Link{Name: in.Name, Grace: in.Grace, Seed: NewSeed()}, InviteKey: PublicKey(token.Seed), Expires: token.Expires}
	} else if strings.Contains(in.Cluster, "@") {
		return token, errors.New("the cluster's URL goes into the token, so it cannot hold a password: give --creds")
	} else if line, err := Dial(member.Link); err != nil {
		return token, fmt.Errorf("cannot reach %s with TLS: %w", in.Cluster, err)
	} else {
		line.Close()
	}
	return token, EditMember(h, in.Name, func(m *Member) error {
		if m.Key != "" {
			return fmt.Errorf("%s has joined already; to start it again, run furrow worker join there; to replace it: furrow worker revoke %[1]s", in.Name)
		}
		if m.Name == "" && len(Members(h)) >= MostMembers {
			return fmt.Errorf("a pilot takes at most %d workers: revoke one", MostMembers)
		}
		*m = member
		return nil
	})
}

// urlsOf lists where a worker may find a hub. For one that listens everywhere, the name comes first, since it
// outlasts a change of address.
func urlsOf(listen, given string) (urls []string) {
	host, port, _ := net.SplitHostPort(listen)
	if given != "" {
		return []string{"tls://" + given}
	}
	hosts := []string{host}
	if net.ParseIP(host).IsUnspecified() {
		name, _ := os.Hostname()
		addresses, _ := net.InterfaceAddrs()
		hosts = []string{name}
		for _, address := range addresses {
			if network, ok := address.(*net.IPNet); ok && network.IP.IsGlobalUnicast() && len(hosts) < 12 {
				hosts = append(hosts, network.IP.String())
			}
		}
		hosts = append(slices.DeleteFunc(hosts, func(host string) bool { return host == "" }), "127.0.0.1")
	}
	for _, host := range hosts {
		urls = append(urls, "tls://"+net.JoinHostPort(host, port))
	}
	return urls
}
