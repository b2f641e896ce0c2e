package pgp

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha1"
	"crypto/subtle"
	"errors"
	"hash"
	"io"

	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"example.com/sluice/internal/eof"
)

// decrypter returns the packets inside an encrypted one. Its Close is the integrity check.
func decrypter(data packet.EncryptedDataPacket, key sessionKey) (io.ReadCloser, error) {
	p, ok := data.(*packet.SymmetricallyEncrypted)
	isAES := key.cipher == packet.CipherAES128 || key.cipher == packet.CipherAES192 || key.cipher == packet.CipherAES256
	if !ok || p.Version != 1 || !isAES {
		return data.Decrypt(key.cipher, key.key)
	}
	block, err := aes.NewCipher(key.key)
	return &cfbReader{in: p.Contents, block: block, hash: sha1.New(), skip: aes.BlockSize + 2}, err
}

// trailerSize is that of the modification detection code: a packet's header and a SHA-1.
const trailerSize = 2 + sha1.Size

// A cfbReader decrypts what nearly every sender writes: AES in CFB mode with a
// zero IV, over a random prefix, the packets and a trailer (RFC 9580, 5.13.1).
// The library does the same a byte at a time, at a third of the speed.
type cfbReader struct {
	in    io.Reader
	block cipher.Block
	hash  hash.Hash
	// sealed starts with the block before those that are being decrypted.
	sealed [aes.BlockSize + bufferSize]byte
	plain  [trailerSize + bufferSize]byte
	// ready may be given out, while held may yet prove to be the trailer.
	ready, held []byte
	// skip counts what is left of the prefix.
	skip  int
	ended bool
}

func (c *cfbReader) Read(p []byte) (int, error) {
	for len(c.ready) == 0 {
		if c.ended {
			return 0, io.EOF
		}
		if err := c.fill(); err != nil {
			return 0, err
		}
	}
	n := copy(p, c.ready)
	c.ready = c.ready[n:]
	return n, nil
}

func (c *cfbReader) fill() error {
	sealed := c.sealed[aes.BlockSize:]
	n, err := io.ReadFull(c.in, sealed)
	if err != nil && !eof.Reached(err) && !errors.Is(err, io.ErrUnexpectedEOF) { // what is cut short fails in Close
		return err
	}
	c.ended = err != nil
	kept := copy(c.plain[:], c.held)
	fresh := c.plain[kept:]
	for at := 0; at < n; at += aes.BlockSize {
		c.block.Encrypt(fresh[at:], c.sealed[at:])
	}
	subtle.XORBytes(fresh, fresh[:n], sealed[:n])
	copy(c.sealed[:], sealed[bufferSize-aes.BlockSize:])

	end := max(kept+n-trailerSize, 0)
	c.hash.Write(c.plain[:end])
	skipped := min(c.skip, end)
	c.ready, c.held, c.skip = c.plain[skipped:end], c.plain[end:kept+n], c.skip-skipped
	return nil
}

// Close checks the trailer, once Read has returned io.EOF.
func (c *cfbReader) Close() error {
	header := []byte{0xd3, sha1.Size}
	c.hash.Write(header)
	if !c.ended || c.skip > 0 || subtle.ConstantTimeCompare(c.held, c.hash.Sum(header)) != 1 {
		return errDamaged
	}
	return nil
}
