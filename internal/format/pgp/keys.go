// Package pgp opens OpenPGP messages as streams, and proves them whole at their end.
package pgp

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"sync"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/remedy"
)

// The names of a datastore's credentials that open its files. Each holds the
// thing itself, never a path, so no caller can make the service read a file.
const (
	Key        = "pgpKey"
	Passphrase = "pgpPassphrase"
	Signer     = "pgpSigner"
)

// Without returns a datastore's credentials less those, which are not its store's.
func Without(credentials map[string]string) map[string]string {
	rest := maps.Clone(credentials)
	maps.DeleteFunc(rest, func(name, _ string) bool { return name == Key || name == Passphrase || name == Signer })
	return rest
}

// MaxKeyBytes holds a thousand keys of the usual size.
const MaxKeyBytes = 8 << 20

// Keys open messages. They are safe for concurrent use, and nil holds none.
type Keys struct {
	private    []*privateKey
	passphrase []byte
	signers    openpgp.EntityList
}

// A privateKey is unlocked when a message first needs it, since that is slow by design.
type privateKey struct {
	id     uint64
	unlock func() (*packet.PrivateKey, error)
}

// NewKeys reads the keys among a datastore's credentials. It returns nil if
// there are none, and a mistake as an [*invalid.Field] that quotes no secret.
func NewKeys(credentials map[string]string) (*Keys, error) {
	if credentials[Key]+credentials[Passphrase]+credentials[Signer] == "" {
		return nil, nil
	}
	k := &Keys{passphrase: []byte(credentials[Passphrase])}
	owners, err := readKeys(credentials[Key])
	if err != nil {
		return nil, invalid.Fieldf(Key, "%v; give what `gpg --export-secret-keys --armor` prints", err)
	}
	for _, owner := range owners {
		k.add(owner.PrivateKey)
		for _, subkey := range owner.Subkeys {
			k.add(subkey.PrivateKey)
		}
	}
	if len(owners) > 0 && len(k.private) == 0 {
		return nil, invalid.Fieldf(Key, "holds no private key; give what `gpg --export-secret-keys --armor` prints")
	}
	if k.signers, err = readKeys(credentials[Signer]); err != nil {
		return nil, invalid.Fieldf(Signer, "%v; give what `gpg --export --armor` prints", err)
	}
	return k, nil
}

func (k *Keys) add(key *packet.PrivateKey) {
	if key == nil || key.Dummy() {
		return
	}
	k.private = append(k.private, &privateKey{key.KeyId, sync.OnceValues(func() (*packet.PrivateKey, error) {
		switch {
		case !key.Encrypted:
		case len(k.passphrase) == 0:
			return nil, remedy.Errorf("its private key is locked; pass %v", remedy.Option(Passphrase))
		case key.Decrypt(k.passphrase) != nil:
			return nil, remedy.Errorf("the passphrase does not unlock its private key; correct %v", remedy.Option(Passphrase))
		}
		return key, nil
	})})
}

// RequireSignature reports whether every file must be signed by one of the signers.
func (k *Keys) RequireSignature() bool { return k != nil && len(k.signers) > 0 }

var errNoKey = errors.New("is not an OpenPGP key that sluice can read")

// readKeys reads binary keys, or any number of armoured blocks of them.
func readKeys(text string) (all openpgp.EntityList, err error) {
	switch {
	case text == "":
		return nil, nil
	case len(text) > MaxKeyBytes:
		return nil, errors.New("is larger than 8 MiB, which is the limit")
	case !strings.Contains(text, armorStart):
		return readRing(strings.NewReader(text))
	}
	for _, rest := range strings.Split(text, armorStart)[1:] {
		block, err := armor.Decode(strings.NewReader(armorStart + rest))
		if err != nil {
			return nil, errNoKey
		}
		ring, err := readRing(block.Body)
		if err != nil {
			return nil, err
		}
		all = append(all, ring...)
	}
	return all, nil
}

// readRing drops the library's error, which may quote a byte of a secret.
func readRing(packets io.Reader) (openpgp.EntityList, error) {
	ring, err := openpgp.ReadKeyRing(bufio.NewReader(packets))
	if err != nil || len(ring) == 0 {
		return nil, errNoKey
	}
	return ring, nil
}

// A sessionKey decrypts one message.
type sessionKey struct {
	cipher packet.CipherFunction
	key    []byte
	// unproved says that it came from a passphrase, and may be the wrong one.
	unproved bool
}

// recipients are the packets that each hold a message's session key.
type recipients struct {
	byKey        []*packet.EncryptedKey
	byPassphrase []*packet.SymmetricKeyEncrypted
}

func (k *Keys) sessionKey(to recipients) (sessionKey, error) {
	if k == nil {
		k = &Keys{}
	}
	var locked error
	var ids []string
	for _, sealed := range to.byKey {
		ids = append(ids, fmt.Sprintf("%016X", sealed.KeyId))
		for _, candidate := range k.private {
			if sealed.KeyId != candidate.id && sealed.KeyId != 0 { // zero hides the recipient
				continue
			}
			key, err := candidate.unlock()
			if err != nil {
				locked = err
			} else if (sealed.KeyId != 0 || key.PubKeyAlgo == sealed.Algo) && sealed.Decrypt(key, nil) == nil {
				return sessionKey{cipher: sealed.CipherFunc, key: sealed.Key}, nil
			} else if sealed.KeyId != 0 {
				locked = errDamaged
			}
		}
	}
	for _, sealed := range to.byPassphrase {
		if len(k.passphrase) == 0 {
			break
		}
		if key, cipher, err := sealed.Decrypt(k.passphrase); err == nil {
			return sessionKey{cipher, key, true}, nil
		}
	}
	const shown = 5
	switch {
	case locked != nil:
		return sessionKey{}, locked
	case len(ids) > 0 && len(k.private) == 0:
		return sessionKey{}, remedy.Errorf("it is encrypted with OpenPGP; pass the private key with %v", remedy.Option(Key))
	case len(ids) > 0:
		return sessionKey{}, remedy.Errorf("it is encrypted to another key (%s); pass that private key with %v",
			strings.Join(ids[:min(len(ids), shown)], ", "), remedy.Option(Key))
	case len(to.byPassphrase) == 0:
		return sessionKey{}, errors.New("it is encrypted with OpenPGP in a way that sluice cannot read; ask its sender for a key of RSA or Curve25519")
	case len(k.passphrase) == 0:
		return sessionKey{}, remedy.Errorf("it is encrypted with an OpenPGP passphrase; pass %v", remedy.Option(Passphrase))
	}
	return sessionKey{}, errPassphrase()
}

func errPassphrase() error {
	return remedy.Errorf("the passphrase does not decrypt it, or it is damaged; correct %v, or send the file again", remedy.Option(Passphrase))
}
