package pgp

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zlib"

	"example.com/sluice/internal/eof"
)

const (
	// maxPackets bounds the recipients and signatures, each of which may cost a
	// private key's operation. Real messages have a handful.
	maxPackets = 256
	// maxPassphrases bounds the slow derivations of a key that one message can ask for.
	maxPassphrases = 4
	// maxArgon2 bounds memory times passes. RFC 9580 suggests 64 MiB and three.
	maxArgon2 = 512 << 20
	// maxLevels allows armour, encryption and compression, with some to spare.
	maxLevels = 6
	// maxPacket bounds a packet that is not the content, and so is held whole.
	maxPacket = 1 << 20
	// bufferSize is what is decrypted or fetched at once.
	bufferSize = 32 << 10
	// headerBuffer is for a level that is in memory already. The content, which is
	// read in larger pieces, passes it by.
	headerBuffer = 128
)

var (
	// errDamaged stands for any fault in what was decrypted, so that it tells a forger nothing.
	errDamaged = errors.New("the OpenPGP message is cut short, damaged or has been tampered with; send the file again")
	errMore    = errors.New("more follows the end of its OpenPGP message; send each message as a file of its own")
	errTooMany = fmt.Errorf("the OpenPGP message has more than %d recipients and signatures, %d passphrases or %d layers, which is the limit",
		maxPackets, maxPassphrases, maxLevels)
	errCostly      = fmt.Errorf("its passphrase asks Argon2 for more than %d MiB over all passes, which is the limit", maxArgon2>>20)
	errUnprotected = errors.New("it is encrypted without OpenPGP's integrity check, so a change to it would not show; ask its sender to turn on MDC")
	errClearSigned = errors.New("it is a clear-signed OpenPGP message, which sluice does not read; have it signed with `gpg --sign`")
)

// A Message is the content of an OpenPGP message. Nothing that Read returns can be
// trusted until it has returned io.EOF.
//
// The library's own reader of messages is not used, since it passes over whatever
// follows a message, checks only one of several signatures, and is slow.
type Message struct {
	keys *Keys
	// levels are the streams of packets that hold one another, the outermost first.
	levels     []level
	content    io.Reader
	signatures signatures
	packets    int
	encrypted  bool
	// unproved says that a fault may only be the wrong passphrase.
	unproved bool
	err      error
}

type level struct {
	*bufio.Reader
	// check, if set, runs once the level has been read to its end.
	check func() error
}

// Open reads a message as far as its content. Keys may be nil.
func Open(in *bufio.Reader, keys *Keys) (*Message, error) {
	m := &Message{keys: keys, levels: []level{{Reader: in}}}
	if head, _ := in.Peek(16); !beginsBinary(head, true) || bytes.HasPrefix(head, []byte("\uFEFF")) {
		if err := m.removeArmor(in); err != nil {
			return nil, err
		}
	}
	if err := m.findContent(); err != nil {
		return nil, err
	}
	return m, nil
}

// Encrypted reports whether the content was secret.
func (m *Message) Encrypted() bool { return m.encrypted }

// Signed reports whether the message claims to be from one of the signers. If so,
// Read fails at the end unless the claim is true.
func (m *Message) Signed() bool { return len(m.signatures) > 0 }

func (m *Message) damaged() error {
	if m.unproved {
		return errPassphrase()
	}
	return errDamaged
}

func (m *Message) removeArmor(in *bufio.Reader) error {
	if mark, _ := in.Peek(3); string(mark) == "\uFEFF" {
		_, _ = in.Discard(len(mark)) // they have been peeked at
	}
	block, err := armor.Decode(in) // which keeps to in, since that has a buffer
	switch {
	case err != nil:
		return errDamaged
	case block.Type == "PGP SIGNED MESSAGE":
		return errClearSigned
	}
	m.levels[0] = level{bufio.NewReaderSize(block.Body, bufferSize), func() error {
		if line, _ := in.Peek(len("-----END")); string(line) == "-----END" { // after a checksum
			_, _ = in.ReadSlice('\n') // an error comes again with the next read
		}
		return m.atEnd(in)
	}}
	return nil
}

// atEnd checks that nothing but space is left.
func (m *Message) atEnd(in *bufio.Reader) error {
	for {
		c, err := in.ReadByte()
		switch {
		case eof.Reached(err):
			return nil
		case err != nil:
			return m.damaged()
		case bytes.IndexByte([]byte(blank), c) < 0:
			return errMore
		}
	}
}

// peek returns the tag of the next packet, and the start of its body.
func peek(in *bufio.Reader) (tag byte, head, body []byte) {
	head, _ = in.Peek(48) // an error comes again with the next read
	tag, body = splitHeader(head)
	return tag, head, body
}

// findContent goes down through encryption and compression.
func (m *Message) findContent() error {
	var to recipients
	for m.content == nil {
		in := m.levels[len(m.levels)-1].Reader
		tag, head, body := peek(in)
		var err error
		switch tag {
		case tagEncrypted, tagOCBEncrypted:
			err, to = m.decrypt(in, to), recipients{}
		case tagUnprotected:
			if err = errUnprotected; m.encrypted {
				err = m.damaged()
			}
		case tagCompressed:
			err = m.decompress(in, head, body)
		case tagLiteral:
			p, _ := packet.Read(in)
			literal, ok := p.(*packet.LiteralData)
			if !ok || literal.Body == nil {
				return m.damaged()
			}
			m.content = literal.Body
		case tagPassphraseSession:
			if tooCostly(body) {
				return errCostly
			}
			fallthrough
		case tagPublicKeySession, tagOnePassSignature, tagSignature, tagMarker, tagPadding:
			err = m.readPreamble(in, &to)
		default:
			err = m.damaged()
		}
		if err != nil {
			return err
		}
		if len(m.levels) > maxLevels || len(to.byPassphrase) > maxPassphrases {
			return errTooMany
		}
	}
	return nil
}

// readSmall returns the next packet, or nil for one of a kind that the library
// does not know: a message may be for, or from, other keys as well as ours.
func (m *Message) readSmall(in *bufio.Reader) (packet.Packet, error) {
	if m.packets++; m.packets > maxPackets {
		return nil, errTooMany
	}
	whole, err := packet.NewOpaqueReader(io.LimitReader(in, maxPacket)).Next()
	var again bytes.Buffer
	if err != nil || whole.Serialize(&again) != nil {
		return nil, m.damaged()
	}
	if p, err := packet.Read(&again); err == nil {
		return p, nil
	}
	return nil, nil
}

func (m *Message) readPreamble(in *bufio.Reader, to *recipients) error {
	p, err := m.readSmall(in)
	switch p := p.(type) {
	case *packet.EncryptedKey:
		to.byKey = append(to.byKey, p)
	case *packet.SymmetricKeyEncrypted:
		to.byPassphrase = append(to.byPassphrase, p)
	case *packet.OnePassSignature:
		m.signatures.expect(p, m.keys)
	}
	return err
}

func (m *Message) decrypt(in *bufio.Reader, to recipients) error {
	if m.encrypted { // which also bounds the passphrases
		return m.damaged()
	}
	key, err := m.keys.sessionKey(to)
	if err != nil {
		return err
	}
	m.encrypted, m.unproved = true, key.unproved
	p, err := packet.Read(in)
	data, ok := p.(packet.EncryptedDataPacket)
	if err != nil || !ok {
		return errDamaged
	}
	plain, err := decrypter(data, key)
	if err != nil {
		return m.damaged()
	}
	m.levels = append(m.levels, level{bufio.NewReaderSize(plain, headerBuffer), func() error {
		if plain.Close() != nil {
			return m.damaged()
		}
		return nil
	}})
	return nil
}

// decompress shows the library the packet as if it were not compressed, to get
// its bare body for a faster decompressor, and to see what follows the stream.
func (m *Message) decompress(in *bufio.Reader, head, body []byte) error {
	if len(body) == 0 {
		return m.damaged()
	}
	algorithm, header := body[0], append(slices.Clone(head[:len(head)-len(body)]), 0)
	_, _ = in.Discard(len(header)) // they have been peeked at
	p, err := packet.Read(io.MultiReader(bytes.NewReader(header), in))
	compressed, ok := p.(*packet.Compressed)
	if err != nil || !ok {
		return m.damaged()
	}
	packed := bufio.NewReaderSize(compressed.Body, bufferSize)
	var unpacked io.Reader
	unread := 0
	switch {
	case algorithm == 0:
		unpacked = packed
	case algorithm == 1:
		unpacked = flate.NewReader(packed)
	case algorithm == 2 && m.encrypted: // the integrity check makes zlib's own needless
		const zlibHeader, zlibChecksum = 2, 4
		_, err = packed.Discard(zlibHeader)
		unpacked, unread = flate.NewReader(packed), zlibChecksum
	case algorithm == 2:
		unpacked, err = zlib.NewReader(packed)
	case algorithm == 3:
		unpacked = bzip2.NewReader(packed)
	}
	if err != nil || unpacked == nil {
		return m.damaged()
	}
	m.levels = append(m.levels, level{bufio.NewReaderSize(unpacked, headerBuffer), func() error {
		if _, err := packed.Discard(unread); err != nil {
			return m.damaged()
		}
		return m.atEnd(packed)
	}})
	return nil
}

func (m *Message) Read(p []byte) (n int, err error) {
	if m.err != nil {
		return 0, m.err
	}
	n, err = m.content.Read(p)
	m.signatures.write(p[:n])
	if eof.Reached(err) {
		if m.err = m.finish(); m.err == nil {
			m.err = io.EOF
		}
	} else if err != nil {
		m.err = m.damaged()
	}
	return n, m.err
}

// finish reads what follows the content at each level, and makes every check.
func (m *Message) finish() error {
	var found []*packet.Signature
	for _, l := range slices.Backward(m.levels) {
		for tag, _, _ := peek(l.Reader); tag == tagSignature || tag == tagMarker || tag == tagPadding; tag, _, _ = peek(l.Reader) {
			p, err := m.readSmall(l.Reader)
			if err != nil {
				return err
			}
			if signature, ok := p.(*packet.Signature); ok {
				found = append(found, signature)
			}
		}
		err := m.atEnd(l.Reader)
		if err != nil && m.encrypted && l.Reader != m.levels[0].Reader {
			return m.damaged() // it has yet to be proved that the sender wrote this
		}
		if err == nil && l.check != nil {
			err = l.check()
		}
		if err != nil {
			return err
		}
	}
	return m.signatures.verify(found)
}
