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

// JoinSubject is where a token's holder sends the public key that is to be the worker's. The answer is empty,
// or says why not.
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

func (t Token) joinAt(url string, own Link, now time.Time) error {
	own.URLs, t.URLs = []string{url}, []string{url}
	conn, err := own.connect()
	if err == nil {
		conn.Close()
		return nil
	}
	again := "; on the pilot, make another: furrow worker invite " + t.Name
	switch {
	case !errors.Is(err, ErrRefused):
		return err
	case t.Pin == "":
		return final{errors.New("the cluster does not accept this worker: give its credentials with --creds")}
	case !now.Before(t.Expires):
		return final{errors.New("the token has expired" + again)}
	}
	if conn, err = t.connect(nats.NoReconnect()); errors.Is(err, ErrRefused) {
		return final{errors.New("the pilot refuses the token, which has been used, revoked or replaced" + again)}
	} else if err != nil {
		return err
	}
	defer conn.Close()
	// The hub cuts the token's connection as it admits the key, so only a refusal is sure to arrive.
	if answer, err := conn.Request(JoinSubject(t.Name), []byte(PublicKey(own.Seed)), patience); err == nil && len(answer.Data) > 0 {
		return final{fmt.Errorf("the pilot refuses the token: %.200q%s", answer.Data, again)}
	}
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		conn, err := own.connect()
		if err == nil {
			conn.Close()
		}
		if err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
