package reshape

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"slices"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/invalid"
)

// HashKeyVariable holds the hash key where the credentials do not.
const HashKeyVariable = "SLUICE_HASH_KEY"

// HashKey returns the key that a destination's credentials give or, without one, the environment.
func HashKey(credentials map[string]string) string {
	return cmp.Or(credentials[dest.HashKeyCredential], os.Getenv(HashKeyVariable))
}

type hasher struct {
	key, fingerprint string
	// masks puts a word in place of each hash, so that no key is needed.
	masks bool
}

// SamplePlan is [Options.Plan] for rows that are only shown. It needs no key.
func (o Options) SamplePlan() (*Plan, error) {
	p, err := o.Plan("")
	if p != nil {
		p.hasher = hasher{masks: true}
	}
	return p, err
}

// CheckHashKey returns an [*invalid.Field] if there are columns to hash and no key.
func (o Options) CheckHashKey(key string) error {
	if len(o.Hash) > 0 && key == "" {
		return noHashKey()
	}
	return nil
}

func noHashKey() error {
	return invalid.Fieldf("hash", "it needs a secret key; set $%s or the credential %s to a long random text, and keep that for as long as the table",
		HashKeyVariable, dest.HashKeyCredential)
}

// Fingerprint tells one hash key from another, without giving it away.
func (p *Plan) Fingerprint() string { return p.fingerprint }

func fingerprintOf(key string) string {
	if key == "" {
		return ""
	}
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte("sluice hash key fingerprint 1"))
	return hex.EncodeToString(mac.Sum(nil)[:8])
}

// Hashes reports whether the plan hashes the table's column that has this key.
func (p *Plan) Hashes(key string) bool {
	return p != nil && slices.ContainsFunc(p.mentions, func(m mention) bool { return m.hash && m.final == key })
}

func (h hasher) hashColumn(c *column.Column) error {
	switch {
	case h.masks:
		c.Rewrite(func(dst, _ []byte) []byte { return append(dst, "(hashed)"...) })
		return nil
	case h.key == "":
		return noHashKey()
	}
	mac, sum := hmac.New(sha256.New, []byte(h.key)), make([]byte, 0, sha256.Size)
	c.Rewrite(func(dst, value []byte) []byte {
		mac.Reset()
		mac.Write(value)
		return hex.AppendEncode(dst, mac.Sum(sum))
	})
	return nil
}
