// Package secret encrypts the credentials that the service stores.
//
// Credentials are sealed for the site of one URL, and open for no other. So no
// edit of a URL, however it comes about, can send them to another host.
package secret

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const (
	// version is the first byte of everything sealed.
	version = 1
	// shortestKey keeps out passwords, since nothing here slows down a guess.
	shortestKey = 24
)

// ErrCannotOpen means that credentials were sealed with another key or for another site.
var ErrCannotOpen = errors.New("they were stored for another host or under another key; " +
	"give every process the same SLUICE_SECRET_KEY, or enter the credentials again")

// Sealed is an encrypted set of credentials. An empty one holds none.
type Sealed []byte

// A Key seals and opens credentials with AES-256-GCM.
type Key struct {
	material []byte
	aead     cipher.AEAD
}

// NewKey makes a Key from a long random text.
func NewKey(text string) (*Key, error) {
	key := &Key{material: []byte(strings.TrimSpace(text))}
	if len(key.material) < shortestKey {
		return nil, fmt.Errorf("the secret key needs at least %d characters; `openssl rand -base64 32` makes one", shortestKey)
	}
	block, err := aes.NewCipher(key.Derive("credentials"))
	if err != nil {
		return nil, err
	}
	key.aead, err = cipher.NewGCMWithRandomNonce(block)
	return key, err
}

// LoadKey reads the key in a file, which it first makes if there is none.
func LoadKey(path string) (*Key, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 {
		text = []byte(rand.Text() + rand.Text() + "\n")
		err = writeDurably(path, text)
	}
	if err != nil {
		return nil, err
	}
	return NewKey(string(text))
}

func writeDurably(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Sync(), file.Close())
}

// Derive returns 32 bytes that depend only on the key and the purpose.
func (k *Key) Derive(purpose string) []byte {
	derived, err := hkdf.Key(sha256.New, k.material, nil, "sluice "+purpose, 32)
	if err != nil {
		panic(err) // only for lengths that SHA-256 cannot give
	}
	return derived
}

// Seal encrypts credentials for use at rawURL's site.
func (k *Key) Seal(credentials map[string]string, rawURL string) (Sealed, error) {
	if len(credentials) == 0 {
		return nil, nil
	}
	plain, err := json.Marshal(credentials)
	if err != nil {
		return nil, err
	}
	return k.aead.Seal([]byte{version}, nil, plain, []byte(site(rawURL))), nil
}

// Open decrypts credentials, if they were sealed for rawURL's site.
func (k *Key) Open(sealed Sealed, rawURL string) (map[string]string, error) {
	if len(sealed) == 0 {
		return nil, nil
	}
	body, ok := bytes.CutPrefix(sealed, []byte{version})
	if !ok {
		return nil, errors.New("they were stored by a newer sluice; upgrade this one")
	}
	plain, err := k.aead.Open(nil, nil, body, []byte(site(rawURL)))
	if err != nil {
		return nil, ErrCannotOpen
	}
	var credentials map[string]string
	return credentials, json.Unmarshal(plain, &credentials)
}

// site returns a URL without its path. Options stay, because some name a host,
// and others say how far to trust it.
func site(rawURL string) string {
	scheme, rest, ok := strings.Cut(rawURL, "://")
	// Parsers differ on whether an @ after a slash starts the host.
	if _, path, _ := strings.Cut(rest, "/"); !ok || strings.Contains(path, "@") {
		return rawURL
	}
	rest, options, _ := strings.Cut(rest, "?")
	authority, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + authority + "?" + options
}
