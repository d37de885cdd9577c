package e2e

import (
	"crypto/tls"
	"encoding/pem"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"
)

func got[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// teamCluster starts a NATS server as a team would have it, with an operator and TLS. It writes $OUT/team.creds
// and $OUT/team.pem, and returns the URL.
func (w *world) teamCluster() string {
	operator, accounts := got(nkeys.CreateOperator()), &server.MemAccResolver{}
	newAccount := func(limits jwt.JetStreamLimits) nkeys.KeyPair {
		key := got(nkeys.CreateAccount())
		claims := jwt.NewAccountClaims(got(key.PublicKey()))
		claims.Limits.JetStreamLimits = limits
		w.must(accounts.Store(claims.Subject, got(claims.Encode(operator))))
		return key
	}
	system, team := newAccount(jwt.JetStreamLimits{}), newAccount(jwt.JetStreamLimits{MemoryStorage: -1, DiskStorage: -1, Streams: -1, Consumer: -1})
	user := got(nkeys.CreateUser())
	w.write("$OUT/team.creds", string(got(jwt.FormatUserConfig(got(jwt.NewUserClaims(got(user.PublicKey())).Encode(team)), got(user.Seed())))))

	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	lender.Close()
	w.write("$OUT/team.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))
	s := got(server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: w.path("$OUT/team"),
		TLSConfig: &tls.Config{Certificates: lender.TLS.Certificates}, TLSTimeout: 30, AuthTimeout: 30,
		TrustedKeys: []string{got(operator.PublicKey())}, AccountResolver: accounts, SystemAccount: got(system.PublicKey()),
	}))
	s.Start()
	w.t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	if !s.ReadyForConnections(patience) {
		w.t.Fatal("the team's server did not start")
	}
	return s.ClientURL()
}

func TestATeamsOwnClusterStandsInForTheHub(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	url, creds := w.teamCluster(), w.path("$OUT/team.creds")
	w.has(w.furrow(2, "worker", "invite", "box", "--nats", url, "--creds", creds), "cannot reach", "certificate")
	w.env = append(w.env, "SSL_CERT_FILE="+w.path("$OUT/team.pem"))
	invite := w.start("worker", "invite", "box", "--nats", url, "--creds", creds)
	invite.exits(0)
	token := strings.TrimSpace(invite.stdout.String())

	box := newWorld(t)
	box.env = append(box.env, "SSL_CERT_FILE="+w.path("$OUT/team.pem"), "OUT="+w.out, "MACHINE=box")
	box.has(box.furrow(2, "worker", "join", token), "--creds")
	box.start("worker", "join", token, "--creds", creds).says("is connected")
	w.task("echo $MACHINE >made", "")
	w.furrow(0, "run", "--on", "box", "--max-steps", "1")
	w.has(w.read("generation_best/made"), "box")
}
