package modeltest

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"sync"
	"time"
)

// alsoTLS makes l take TLS as well as plain connections, and returns the authority's certificate.
// httptest's own will not do: rustls refuses a server certificate that is its own authority.
func alsoTLS(l net.Listener) (net.Listener, []byte, error) {
	caKey, err1 := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, err2 := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(err1, err2); err != nil {
		return nil, nil, err
	}
	from, until := time.Now().Add(-time.Hour), time.Now().AddDate(0, 0, 7)
	ca := &x509.Certificate{
		Subject: pkix.Name{CommonName: "modeltest authority"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: "modeltest"}, NotBefore: from, NotAfter: until,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	caDER, err1 := x509.CreateCertificate(rand.Reader, ca, ca, caKey.Public(), caKey)
	leafDER, err2 := x509.CreateCertificate(rand.Reader, leaf, ca, key.Public(), caKey)
	config := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{leafDER}, PrivateKey: key}}}
	return eitherListener{l, config}, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: caDER}), errors.Join(err1, err2)
}

type eitherListener struct {
	net.Listener
	config *tls.Config
}

func (l eitherListener) Accept() (net.Conn, error) {
	raw, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	// The first byte tells which it is. Waiting for it here would hold up other clients.
	return &eitherConn{raw, sync.OnceValue(func() net.Conn {
		const handshake = 0x16
		plain := peekedConn{raw, bufio.NewReader(raw)}
		if first, err := plain.buffer.Peek(1); err == nil && first[0] == handshake {
			return tls.Server(plain, l.config)
		}
		return plain
	})}, nil
}

type eitherConn struct {
	net.Conn
	chosen func() net.Conn
}

func (c *eitherConn) Read(p []byte) (int, error)  { return c.chosen().Read(p) }
func (c *eitherConn) Write(p []byte) (int, error) { return c.chosen().Write(p) }

type peekedConn struct {
	net.Conn
	buffer *bufio.Reader
}

func (c peekedConn) Read(p []byte) (int, error) { return c.buffer.Read(p) }
