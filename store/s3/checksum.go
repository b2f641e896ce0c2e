package s3

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"hash/crc32"
	"io"
	"net/http"
	"strings"

	"github.com/minio/crc64nvme"

	"example.com/sluice/store"
)

// checksums are those that S3 can hold for a file, the quickest first.
var checksums = [...]struct {
	header string
	start  func() hash.Hash
}{
	{"X-Amz-Checksum-Crc32c", func() hash.Hash { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) }},
	{"X-Amz-Checksum-Crc32", func() hash.Hash { return crc32.NewIEEE() }},
	{"X-Amz-Checksum-Crc64nvme", func() hash.Hash { return crc64nvme.New() }},
	{"X-Amz-Checksum-Sha256", sha256.New},
	{"X-Amz-Checksum-Sha1", sha1.New},
}

// verified returns the body of a whole file, checked against the best checksum
// that really is one of its bytes.
func (s *Store) verified(reply *http.Response) io.ReadCloser {
	etag := etagOf(reply)
	// A multipart upload's checksum is of its parts' checksums, unless it says otherwise.
	kind := reply.Header.Get("X-Amz-Checksum-Type")
	if kind == "FULL_OBJECT" || kind == "" && !strings.Contains(etag, "-") {
		for _, checksum := range checksums {
			if sum, err := base64.StdEncoding.DecodeString(reply.Header.Get(checksum.header)); err == nil && len(sum) > 0 {
				return store.Verify(reply.Body, checksum.start(), sum)
			}
		}
	}
	if sum, err := hex.DecodeString(etag); err == nil && len(sum) == md5.Size && s.etagIsMD5(reply.Header) {
		return store.VerifyGuess(reply.Body, md5.New(), sum, "if every file fails so, this server's ETags are no MD5s: add ?opaque-etags to the URL")
	}
	return reply.Body
}

// etagIsMD5 rules out the ETags that only look like one.
func (s *Store) etagIsMD5(header http.Header) bool {
	if s.directory || s.opts.OpaqueETags || header.Get("X-Amz-Server-Side-Encryption-Customer-Algorithm") != "" {
		return false
	}
	encryption := header.Get("X-Amz-Server-Side-Encryption")
	return encryption == "" || encryption == "AES256" && s.knownServer() == amazon
}

// A digest lets the server check what it receives. One field is set.
type digest struct{ md5, crc32 *string }

// sendsCRC is true for Amazon, which keeps a CRC for later reads and takes
// nothing else in directory buckets. MD5 is slower, but all others accept it.
func (s *Store) sendsCRC() bool { return s.directory || s.service == "" }

func (s *Store) digest(data []byte) digest {
	encode := func(h hash.Hash) *string {
		h.Write(data)
		return new(base64.StdEncoding.EncodeToString(h.Sum(nil)))
	}
	if s.sendsCRC() {
		return digest{crc32: encode(crc32.NewIEEE())}
	}
	return digest{md5: encode(md5.New())}
}
