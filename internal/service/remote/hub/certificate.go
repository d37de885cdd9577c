package hub

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"time"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/service/remote"
)

// provideCertificate makes the hub's certificate unless it has one, and returns its pin.
func provideCertificate(path string) (pin string, err error) {
	if !disk.Exists(path) {
		if err := makeCertificate(path); err != nil {
			return "", fmt.Errorf("make the hub's certificate: %w", err)
		}
	}
	pair, err := tls.LoadX509KeyPair(path, path)
	if err != nil {
		return "", fmt.Errorf("cannot read %s (%w): delete it, and invite the workers again", path, err)
	}
	return remote.PinOf(pair.Certificate[0]), nil
}

func makeCertificate(path string) error {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return err
	}
	// Workers go by the pin, so the name and the dates are only a form.
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "furrow"}, NotBefore: time.Now(), NotAfter: time.Now().AddDate(100, 0, 0)}
	certificate, err1 := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, err2 := x509.MarshalPKCS8PrivateKey(private)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	content := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	return disk.Replace(path, append(content, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600)
}
