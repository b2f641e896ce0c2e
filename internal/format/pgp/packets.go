package pgp

import (
	"bytes"
)

// The tags of packets, from RFC 9580.
const (
	tagPublicKeySession  = 1
	tagSignature         = 2
	tagPassphraseSession = 3
	tagOnePassSignature  = 4
	tagCompressed        = 8
	tagUnprotected       = 9
	tagMarker            = 10
	tagLiteral           = 11
	tagEncrypted         = 18
	tagOCBEncrypted      = 20
	tagPadding           = 21
)

const (
	armorStart   = "-----BEGIN PGP "
	armorMessage = armorStart + "MESSAGE-----"
	armorClear   = armorStart + "SIGNED MESSAGE-----"
	// blank may stand around a message.
	blank = " \t\r\n\x00\x1a"
)

// splitHeader returns the tag of the packet that head begins with, and as much of
// its body as head has. The tag is zero if there is no packet.
func splitHeader(head []byte) (tag byte, body []byte) {
	if len(head) < 2 || head[0]&0x80 == 0 {
		return 0, nil
	}
	tag, size := head[0]&0x3f, 2
	switch length := head[1]; {
	case head[0]&0x40 == 0: // the legacy form
		tag, size = tag>>2, [...]int{2, 3, 5, 1}[tag&3]
	case length == 255:
		size = 6
	case 192 <= length && length < 224:
		size = 3
	}
	return tag, head[min(size, len(head)):]
}

// Begins reports whether the first bytes of a file are those of a message. If
// the file's name says so too, text may come before the armour.
func Begins(head []byte, named bool) bool {
	text := bytes.TrimLeft(bytes.TrimPrefix(head, []byte("\uFEFF")), " \t\r\n")
	if bytes.HasPrefix(text, []byte(armorMessage)) || bytes.HasPrefix(text, []byte(armorClear)) || named && bytes.Contains(text, []byte("\n"+armorMessage)) {
		return true
	}
	return beginsBinary(head, named)
}

// beginsBinary relies on a version or an algorithm, which is a byte that text does not have.
func beginsBinary(head []byte, named bool) bool {
	tag, body := splitHeader(head)
	if len(body) < 3 {
		return false
	}
	switch first := body[0]; tag {
	case tagPublicKeySession, tagOnePassSignature:
		return first == 3 || first == 6
	case tagPassphraseSession:
		return 4 <= first && first <= 6 && body[2] < 32
	case tagCompressed:
		return 1 <= first && first <= 3 && (named || head[0] == 0xa3 || head[0] == 0xc8 && head[1] >= 224)
	case tagMarker:
		return string(body[:3]) == "PGP"
	case tagLiteral, tagUnprotected:
		return named
	}
	return false
}

// tooCostly reports whether a passphrase's packet asks Argon2 for more than
// maxArgon2, since a library would try to give it terabytes.
func tooCostly(body []byte) bool {
	const argon2, saltSize = 4, 16
	at := 2 // of the method, in version 4
	if len(body) > 0 && body[0] != 4 {
		at = 5 // in version 6; the library refuses 5
	}
	if len(body) < at+saltSize+4 || body[at] != argon2 {
		return false
	}
	passes, exponent := int64(body[at+saltSize+1]), body[at+saltSize+3]
	return exponent > 30 || passes<<(10+exponent) > maxArgon2
}
