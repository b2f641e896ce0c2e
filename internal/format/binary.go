package format

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"unicode/utf8"

	"example.com/sluice/internal/remedy"
)

// otherBinaries are files that turn up in drop folders and that sluice does not read.
var otherBinaries = [...]struct{ magic, what, advice string }{
	{"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "an old binary Excel workbook (.xls), or an Office file with a password", "save it as xlsx, without a password"},
	{"-----BEGIN PGP SIGNATURE-----", "a detached OpenPGP signature", "leave it out"},
	{"-----BEGIN PGP PUBLIC KEY", "an OpenPGP key", "leave it out"},
	{"-----BEGIN PGP PRIVATE KEY", "an OpenPGP private key", "leave it out"},
	{"%PDF-", "a PDF document", "leave it out"},
	{"\x89PNG\r\n", "a PNG image", "leave it out"},
	{"\xff\xd8\xff", "a JPEG image", "leave it out"},
	{"GIF8", "a GIF image", "leave it out"},
	{"\x7fELF", "a program", "leave it out"},
	{"\xfd7zXZ\x00", "compressed with xz", "decompress it first, or have it sent with gzip or zstd"},
	{"\x04\x22\x4d\x18", "compressed with lz4", "decompress it first, or have it sent with gzip or zstd"},
	{"\xff\x06\x00\x00sNaPpY", "compressed with Snappy", "decompress it first, or have it sent with gzip or zstd"},
	{"\x89LZO\x00", "compressed with lzop", "decompress it first, or have it sent with gzip or zstd"},
	{"\x1f\x9d", "compressed with compress (.Z)", "decompress it first, or have it sent with gzip or zstd"},
	{"7z\xbc\xaf\x27\x1c", "a 7-Zip archive", "unpack it first, or have it sent as zip or tar"},
	{"Rar!\x1a\x07", "a RAR archive", "unpack it first, or have it sent as zip or tar"},
	{"ORC", "an ORC file", "have it sent as Parquet"},
	{"ARROW1\x00", "an Arrow (Feather) file", "have it sent as Parquet"},
	{"PARE", "a Parquet file with an encrypted footer", "have it written without Parquet's own encryption"},
	{"SQLite format 3\x00", "an SQLite database", "export its tables first"},
	{"age-encryption.org/", "encrypted with age", "decrypt it first, or have it sent with OpenPGP"},
	{"Salted__", "encrypted with openssl", "decrypt it first, or have it sent with OpenPGP"},
}

// oddControls counts the distinct control characters in head that no text has,
// even as a separator or to colour a terminal.
func oddControls(head []byte) int {
	const usual = 1<<0 | 1<<1 | 1<<2 | 1<<3 | 1<<'\t' | 1<<'\n' | 1<<'\f' | 1<<'\r' | 0x3f<<0x1a
	var seen uint32
	for _, c := range head {
		if c < ' ' {
			seen |= 1 << c
		}
	}
	return bits.OnesCount32(seen &^ usual)
}

// otherBinary says what a file is, if its first bytes name it. A header may well
// begin with ORC, so a few letters count only before bytes that are not text.
func otherBinary(head []byte) error {
	for _, b := range otherBinaries {
		if bytes.HasPrefix(head, []byte(b.magic)) && (len(b.magic) > len("PARE") || !utf8.ValidString(b.magic) || oddControls(head) > 1) {
			return fmt.Errorf("it is %s, which sluice does not read; %s", b.what, b.advice)
		}
	}
	return nil
}

func isOtherBinary(head []byte) bool { return otherBinary(head) != nil }

// isBroken is true of each byte of a character that has been cut in two.
func isBroken(r rune) bool { return r == utf8.RuneError }

// checkIsText keeps bytes that are not text from being taken for another character set.
func (r *Reader) checkIsText(head []byte) error {
	if err := otherBinary(head); err != nil {
		return err
	}
	const enough = 1 << 10 // random bytes show every control character in this many
	head = head[:min(len(head), enough)]
	begins := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case begins("PAR1\x15"):
		return remedy.Errorf("it is a Parquet file; pass %v", remedy.Set("format", string(parquetKind)))
	case begins(avroMagic):
		return remedy.Errorf("it is an Avro file; pass %v", remedy.Set("format", string(avroKind)))
	case r.encoding != nil, begins("\xff\xfe"), begins("\xfe\xff"), oddControls(head) < 5, utf8.Valid(bytes.TrimRightFunc(head, isBroken)):
		return nil
	}
	return errors.New("it is binary data of a kind that sluice does not know, and not text; if it is compressed or encrypted, unpack it first")
}
