package pgp

import (
	"errors"
	"hash"
	"slices"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"example.com/sluice/internal/remedy"
)

// maxSignatures bounds the times that the content is hashed. One that holds is enough.
const maxSignatures = 4

// signatures are those that a message promises from the keys of the signers.
type signatures []signature

type signature struct {
	promise *packet.OnePassSignature
	key     openpgp.Key
	// The content is written to feed, which may change its line ends for hash.
	hash, feed hash.Hash
}

func (s *signatures) expect(promise *packet.OnePassSignature, keys *Keys) {
	if !keys.RequireSignature() || len(*s) == maxSignatures || !promise.Hash.Available() {
		return
	}
	found := keys.signers.KeysByIdUsage(promise.KeyId, packet.KeyFlagSign)
	if len(found) == 0 {
		return
	}
	next := signature{promise: promise, key: found[0], hash: promise.Hash.New()}
	next.hash.Write(promise.Salt)
	switch promise.SigType {
	case packet.SigTypeBinary:
		next.feed = next.hash
	case packet.SigTypeText:
		next.feed = openpgp.NewCanonicalTextHash(next.hash)
	default:
		return
	}
	*s = append(*s, next)
}

func (s signatures) write(content []byte) {
	for _, each := range s {
		each.feed.Write(content)
	}
}

// verify fails if signatures were promised and none of them holds.
func (s signatures) verify(found []*packet.Signature) (err error) {
	for _, each := range s {
		at := slices.IndexFunc(found, func(f *packet.Signature) bool {
			return f.CheckKeyIdOrFingerprint(each.key.PublicKey) && f.Hash == each.promise.Hash && f.SigType == each.promise.SigType
		})
		if at < 0 || each.key.PublicKey.VerifySignature(each.hash, found[at]) != nil {
			err = errors.New("its OpenPGP signature does not match its content, which has been changed or cut short; send the file again")
		} else if err = checkStanding(each.key, found[at]); err == nil {
			return nil
		}
	}
	return err
}

// checkStanding lets a file outlive the expiry of its signer's key, but not a revocation.
func checkStanding(key openpgp.Key, signature *packet.Signature) error {
	now, signed := time.Now(), signature.CreationTime
	_, validNow := key.Entity.SigningKeyById(now, key.PublicKey.KeyId)
	_, validThen := key.Entity.SigningKeyById(signed, key.PublicKey.KeyId)
	switch {
	case key.Entity.Revoked(now) || key.Revoked(now) || !validNow && !validThen:
		return remedy.Errorf("it is signed by a key that has been revoked or had expired; pass the sender's current key with %v", remedy.Option(Signer))
	case now.After(signed) && signature.SigExpired(now):
		return errors.New("its OpenPGP signature has expired; have the file signed again")
	case slices.ContainsFunc(signature.Notations, func(n *packet.Notation) bool { return n.IsCritical }):
		return errors.New("its OpenPGP signature has a critical notation, which sluice does not know; have it signed without one")
	}
	return nil
}
