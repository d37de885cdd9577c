package remote

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// JoinSubject is where a token's holder sends the public key that is to be the worker's. Only a refusal
// is answered.
func JoinSubject(name string) string { return "join." + name }

// Join trades a token for a credential with the private key seed, which never leaves this machine. It is safe to
// repeat with the same seed, as after an answer that was lost.
func Join(t Token, seed string, now time.Time) (Link, error) {
	if t.Version != Version {
		return Link{}, fmt.Errorf("the pilot has furrow %.80q, and this is %q: install the same version on both", t.Version, Version)
	}
	own := t.Link
	if t.Pin != "" {
		own.Seed = seed
	}
	var failure error
	for i, url := range t.URLs {
		own.URLs = slices.Concat([]string{url}, t.URLs[:i], t.URLs[i+1:]) // the one that works is tried first from now on
		switch err := t.joinAt(url, own, now); {
		case err == nil:
			return own, nil
		case errors.As(err, new(final)):
			return own, err
		case errors.Is(err, errImpostor):
			failure = errImpostor
		default:
			failure = cmp.Or(failure, err)
		}
	}
	return own, fmt.Errorf("cannot reach the pilot at %.500q (%w): see that its daemon listens there, or invite this worker with --address",
		strings.ReplaceAll(strings.Join(t.URLs, ", "), "tls://", ""), failure)
}

// joinAt goes by whether the worker's own key gets in, since the hub cuts the token's connection as it admits
// that, and an answer may be lost.
func (t Token) joinAt(url string, own Link, now time.Time) error {
	own.URLs, t.URLs = []string{url}, []string{url}
	var refusal error
	for deadline := time.Now().Add(patience); ; {
		conn, err := own.connect()
		switch {
		case err == nil:
			conn.Close()
			return nil
		case !errors.Is(err, ErrRefused), time.Now().After(deadline):
			return err
		case t.Pin == "":
			return final{errors.New("the cluster does not accept this worker: give its credentials with --creds")}
		case refusal != nil:
			return final{fmt.Errorf("%w; on the pilot, make another: furrow worker invite %s", refusal, t.Name)}
		}
		refusal = t.offer(PublicKey(own.Seed), now)
	}
}

// offer asks the hub to admit a key. It returns only a refusal.
func (t Token) offer(key string, now time.Time) error {
	if !now.Before(t.Expires) {
		return errors.New("the token has expired")
	}
	conn, err := t.connect(nats.NoReconnect())
	if errors.Is(err, ErrRefused) {
		return errors.New("the pilot refuses the token, which has been used, revoked or replaced")
	} else if err == nil {
		defer conn.Close()
		if answer, err := conn.Request(JoinSubject(t.Name), []byte(key), patience/4); err == nil {
			return fmt.Errorf("the pilot refuses the token: %.200q", answer.Data)
		}
	}
	return nil
}
