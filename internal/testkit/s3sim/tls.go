package s3sim

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"
)

// RealisticHandshake is what a new connection to S3 costs before its first request.
const RealisticHandshake = 25 * time.Millisecond

// ServeTLS serves HTTPS on loopback, over HTTP/1.1 as S3 does. Each new connection
// waits for handshake first. Clients must trust [Certificate].
func ServeTLS(handler http.Handler, handshake time.Duration) *httptest.Server {
	s := httptest.NewUnstartedServer(handler)
	s.Config.ErrorLog = log.New(io.Discard, "", 0) // clients drop spare connections in mid-handshake
	s.TLS = TLSConfig(handshake)
	s.StartTLS()
	return s
}

// TLSConfig returns the settings of [ServeTLS].
func TLSConfig(handshake time.Duration) *tls.Config {
	return &tls.Config{
		Certificates: []tls.Certificate{certificate()},
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
			time.Sleep(handshake)
			return nil, nil
		},
	}
}

// Certificate returns, as PEM, the certificate of every server that [ServeTLS] starts in this process.
func Certificate() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate().Certificate[0]})
}

// certificate replaces httptest's, which rustls refuses for being an authority's. Its key
// is also cheaper to sign with, which counts where the server shares the client's cores.
var certificate = sync.OnceValue(func() tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		panic(err)
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "s3sim"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		panic(err)
	}
	return tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}
})
