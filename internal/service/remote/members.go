package remote

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/record/home"
)

// A Member is the pilot's record of a worker, in hub/workers/NAME.json under the furrow home.
type Member struct {
	Link // the pilot's own way into the account. With the hub, the URLs and the pin are filled in as it is read.

	Key       string    `json:"key,omitempty"`    // the worker's public key, once it has joined
	InviteKey string    `json:"invite,omitempty"` // the token's, until then
	Expires   time.Time `json:"expires,omitzero"`
}

// MostMembers bounds the workers of one pilot.
const MostMembers = 256

// OnHub reports whether the worker comes through furrow's own hub.
func (m Member) OnHub() bool { return m.Seed != "" }

// Joined reports whether the worker has a credential.
func (m Member) Joined() bool { return m.Key != "" || !m.OnHub() }

// Invited reports whether the worker's token can still be used.
func (m Member) Invited(now time.Time) bool { return m.InviteKey != "" && now.Before(m.Expires) }

// An Address is where the hub last listened, in hub/address.json.
type Address struct {
	Listen string `json:"listen"`
	Pin    string `json:"pin"`
}

// HubPath returns a path in the hub's directory.
func HubPath(h home.Home, names ...string) string {
	return h.Path(append([]string{"hub"}, names...)...)
}

func memberPath(h home.Home, name string) string { return HubPath(h, "workers", name+".json") }

// ErrNoHub is for a pilot that does not accept workers.
var ErrNoHub = errors.New("no daemon is listening for workers: start one with furrow daemon --listen HOST:PORT")

// ReadAddress returns the hub's address, if there has ever been a hub.
func ReadAddress(h home.Home) (Address, bool) {
	return disk.ReadJSON[Address](HubPath(h, "address.json"))
}

// Save records the address.
func (a Address) Save(h home.Home) error { return disk.ReplaceJSON(HubPath(h, "address.json"), a) }

// Listening reports whether the pilot's hub is there.
func Listening(h home.Home) bool {
	address, ok := ReadAddress(h)
	if !ok {
		return false
	}
	conn, err := Link{URLs: []string{"tls://" + address.local()}, Pin: address.Pin, Name: Any}.connect()
	if err == nil {
		conn.Close()
	}
	return errors.Is(err, ErrRefused) // as it must be, with no key
}

// local returns the address at which the pilot itself reaches the hub.
func (a Address) local() string {
	if host, port, _ := net.SplitHostPort(a.Listen); net.ParseIP(host).IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return a.Listen
}

// Members lists the workers that have been invited and not revoked, by name.
func Members(h home.Home) (members []Member) {
	address, _ := ReadAddress(h)
	entries, _ := os.ReadDir(HubPath(h, "workers"))
	for _, entry := range entries {
		name := strings.TrimSuffix(entry.Name(), ".json")
		if m, ok := disk.ReadJSON[Member](memberPath(h, name)); ok && m.Name == name {
			if m.OnHub() {
				m.URLs, m.Pin = []string{"tls://" + address.local()}, address.Pin
			}
			members = append(members, m)
		}
	}
	return members
}

// EditMember changes a worker's record, with no other change in between. It is the zero value if there is none.
func EditMember(h home.Home, name string, change func(*Member) error) error {
	lock, err := lockMembers(h, name)
	if err != nil {
		return err
	}
	defer lock.Close()
	m, _ := disk.ReadJSON[Member](memberPath(h, name))
	if err := change(&m); err != nil {
		return err
	}
	return disk.ReplaceJSON(memberPath(h, name), m)
}

func lockMembers(h home.Home, name string) (*os.File, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	if err := errors.Join(h.Make(), os.MkdirAll(HubPath(h, "workers"), 0o700)); err != nil {
		return nil, err
	}
	return disk.Lock(HubPath(h, "workers.lock"), 10*time.Second)
}

// Revoke removes a worker's record, and returns it. The hub shuts the worker out when it next reads the records.
func Revoke(h home.Home, name string) (Member, error) {
	lock, err := lockMembers(h, name)
	if err != nil {
		return Member{}, err
	}
	defer lock.Close()
	m, ok := disk.ReadJSON[Member](memberPath(h, name))
	if !ok {
		return m, fmt.Errorf("there is no worker called %s; furrow worker list shows them", name)
	}
	return m, os.Remove(memberPath(h, name))
}
