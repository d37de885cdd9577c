// Package hub is the NATS server that furrow daemon --listen embeds. Under the furrow home:
//
//	hub/address.json       where it listens, and its certificate's pin
//	hub/certificate.pem    with its private key
//	hub/workers/NAME.json  a record of each worker
//	hub/server.conf        the server's settings, made from those
//	hub/jetstream/         what is on its way; the journals are the truth
package hub

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/service/remote"
)

// A Hub accepts workers.
type Hub struct {
	Address remote.Address

	home   home.Home
	logf   func(format string, args ...any)
	server *server.Server
	door   *nats.Conn // hears the tokens

	mu       sync.Mutex
	settings settings
	written  string
}

// CheckAddress says why a hub cannot be asked to listen somewhere, if it cannot.
func CheckAddress(address string) error {
	_, port, err := net.SplitHostPort(address)
	if _, notNumber := strconv.ParseUint(port, 10, 16); err != nil || notNumber != nil || strings.ContainsAny(address, ",/@ \t\n\"'\\$%<>&") {
		return fmt.Errorf("%.80q is no address: write HOST:PORT, such as 0.0.0.0:7788", address)
	}
	return nil
}

// Start listens. The caller must be the home's only hub.
func Start(h home.Home, listen string, logf func(string, ...any)) (_ *Hub, err error) {
	hub := &Hub{home: h, logf: logf}
	// The server would only log why it cannot listen. This also chooses a port for 0, which a reload must keep.
	probe, err := net.Listen("tcp", listen)
	if err != nil {
		return nil, fmt.Errorf("cannot listen for workers: %w; choose another address", err)
	}
	hub.Address.Listen = probe.Addr().String()
	if err := errors.Join(probe.Close(), os.MkdirAll(remote.HubPath(h), 0o700)); err != nil {
		return nil, err
	}
	certificate := remote.HubPath(h, "certificate.pem")
	if hub.Address.Pin, err = provideCertificate(certificate); err != nil {
		return nil, err
	}
	seed := remote.NewSeed()
	hub.settings = settings{listen: hub.Address.Listen, certificate: certificate, store: remote.HubPath(h), doorKey: remote.PublicKey(seed)}
	if err := hub.serve(); err != nil {
		return nil, fmt.Errorf("start the hub: %w", err)
	}
	if err := errors.Join(hub.openDoor(seed), hub.Address.Save(h)); err != nil {
		hub.Close()
		return nil, err
	}
	logf("listening for workers on %s", hub.Address.Listen)
	return hub, nil
}

func (h *Hub) serve() error {
	if _, err := h.writeSettings(); err != nil {
		return err
	}
	options, err := server.ProcessConfigFile(remote.HubPath(h.home, "server.conf"))
	if err != nil {
		return err
	}
	options.NoSigs, options.NoLog = true, true
	if h.server, err = server.NewServer(options); err != nil {
		return err
	}
	log := &logger{}
	h.server.SetLogger(log, false, false)
	if h.server.Start(); log.fatal() != "" || !h.server.ReadyForConnections(time.Minute) {
		h.server.Shutdown()
		return fmt.Errorf("%s; if what it has stored is damaged, delete %s, which loses no work", log.fatal(), remote.HubPath(h.home, "jetstream"))
	}
	return nil
}

func (h *Hub) openDoor(seed string) error {
	key, err := nkeys.FromSeed([]byte(seed))
	if err != nil {
		return err
	}
	if h.door, err = nats.Connect("", nats.InProcessServer(h.server), nats.Nkey(remote.PublicKey(seed), key.Sign), nats.MaxReconnects(-1)); err != nil {
		return err
	}
	if _, err = h.door.Subscribe(remote.JoinSubject("*"), h.admit); err != nil {
		return err
	}
	return h.door.Flush()
}

// admit trades a token for a worker's key. The server lets only that token's holder use the subject.
func (h *Hub) admit(request *nats.Msg) {
	name, key := strings.TrimPrefix(request.Subject, remote.JoinSubject("")), string(request.Data)
	err := remote.EditMember(h.home, name, func(m *remote.Member) error {
		taken := func(other remote.Member) bool {
			return slices.Contains([]string{other.Key, other.InviteKey, remote.PublicKey(other.Seed), h.settings.doorKey}, key)
		}
		switch {
		case !m.Invited(time.Now()):
			return errors.New("it has been used or revoked, or has expired")
		case !nkeys.IsValidPublicUserKey(key) || slices.ContainsFunc(remote.Members(h.home), taken):
			return errors.New("the worker's key is not valid")
		}
		m.Key, m.InviteKey, m.Expires = key, "", time.Time{}
		return nil
	})
	if err == nil {
		h.logf("the worker %s has joined", name)
		err = h.Refresh() // which cuts the token's connection
	}
	if err != nil {
		_ = request.Respond([]byte(err.Error())) // it finds out anyway
	}
}

// Refresh brings the hub into line with the records of the workers. One that is revoked is cut off at once.
func (h *Hub) Refresh() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	changed, err := h.writeSettings()
	if err != nil || !changed {
		return err
	}
	if err := h.server.Reload(); err != nil {
		h.written = ""
		return err
	}
	return h.dropUnknownAccounts()
}

func (h *Hub) writeSettings() (changed bool, err error) {
	h.settings.members = remote.Members(h.home)
	text := h.settings.text(time.Now())
	if text == h.written {
		return false, nil
	}
	if err := disk.Replace(remote.HubPath(h.home, "server.conf"), []byte(text), 0o600); err != nil {
		return false, err
	}
	h.written = text
	return true, nil
}

// dropUnknownAccounts deletes what was on its way to or from workers that have been revoked.
func (h *Hub) dropUnknownAccounts() (err error) {
	entries, _ := os.ReadDir(remote.HubPath(h.home, "jetstream"))
	for _, entry := range entries {
		owns := func(m remote.Member) bool { return accountOf(m) == entry.Name() }
		if strings.HasPrefix(entry.Name(), accountPrefix) && !slices.ContainsFunc(h.settings.members, owns) {
			err = errors.Join(err, os.RemoveAll(remote.HubPath(h.home, "jetstream", entry.Name())))
		}
	}
	return err
}

// Close stops listening. Workers and runs wait for the next hub.
func (h *Hub) Close() {
	h.door.Close()
	h.server.Shutdown()
	h.server.WaitForShutdown()
}
