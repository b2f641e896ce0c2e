package s3

import (
	"context"
	"crypto/md5"
	"encoding/hex"
	"hash"
	"strconv"
	"strings"

	"example.com/sluice/store"
)

// Checksum implements [store.Checksummer].
func (s *Store) Checksum(_ context.Context, version store.Object) (store.Checksum, error) {
	return s.ETagChecksum(version), nil
}

// ETagChecksum implements [store.ETagChecksummer]. The ETag of a multipart upload
// is the MD5 of its parts' MD5s, so the parts' size is guessed.
func (s *Store) ETagChecksum(version store.Object) store.Checksum {
	digits, count, multipart := strings.Cut(version.ETag, "-")
	sum, err := hex.DecodeString(digits)
	if err != nil || len(sum) != md5.Size || s.directory || s.opts.OpaqueETags {
		return store.Checksum{}
	}
	if !multipart {
		return store.Checksum{Kind: "md5", Sum: sum, New: md5.New}
	}
	parts, err := strconv.Atoi(count)
	if err != nil || parts < 1 {
		return store.Checksum{}
	}
	split := s.split(version.Size)
	if split.Count() != parts { // other programs use whole mebibytes
		split.PartSize = (version.Size/int64(parts)>>20 + 1) << 20
	}
	start := func() hash.Hash { return &partsMD5{Hash: md5.New(), partSize: split.PartSize} }
	return store.Checksum{Kind: "md5-" + count, Sum: sum, New: start}
}

// A partsMD5 sums as a multipart upload does. Its Hash is that of the current part.
type partsMD5 struct {
	hash.Hash
	partSize, filled int64
	sums             []byte
}

func (h *partsMD5) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if h.filled == h.partSize {
			h.sums, h.filled = h.Hash.Sum(h.sums), 0
			h.Hash.Reset()
		}
		n, _ := h.Hash.Write(rest[:min(int64(len(rest)), h.partSize-h.filled)])
		rest, h.filled = rest[n:], h.filled+int64(n)
	}
	return len(p), nil
}

func (h *partsMD5) Sum(b []byte) []byte {
	sum := md5.Sum(h.Hash.Sum(h.sums))
	return append(b, sum[:]...)
}

func (h *partsMD5) Reset() {
	h.Hash.Reset()
	h.sums, h.filled = nil, 0
}
