package store

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"hash"
	"io"

	"github.com/zeebo/xxh3"
)

// NewHash returns the content hash that ledgers keep: the 128 bits of XXH3, as
// xxh128sum prints them. It tells files apart at the speed of memory, where
// SHA-256 would take longer than moving them. It is no proof against forgery.
func NewHash() hash.Hash { return xxh3.New128() }

// HashString spells the sum of a [NewHash] as ledgers store it.
func HashString(h hash.Hash) string { return "xxh128:" + hex.EncodeToString(h.Sum(nil)) }

// Verify returns body, which is a whole file, with [ErrCorrupt] in place of
// io.EOF unless h sums it to want. A driver returns it from Open as it is, so
// that the check can carry over to resumed and parallel reads.
func Verify(body io.ReadCloser, h hash.Hash, want []byte) io.ReadCloser {
	return &verified{ReadCloser: body, hash: h, want: want}
}

// VerifyGuess is [Verify] for a sum that may not be one of the file's bytes at
// all. Its error ends with the advice for that case.
func VerifyGuess(body io.ReadCloser, h hash.Hash, want []byte, advice string) io.ReadCloser {
	return &verified{ReadCloser: body, hash: h, want: want, advice: "; " + advice}
}

type verified struct {
	io.ReadCloser
	hash   hash.Hash
	want   []byte
	advice string
}

func (v *verified) Read(p []byte) (int, error) {
	n, err := v.ReadCloser.Read(p)
	v.hash.Write(p[:n])
	if err == io.EOF {
		if got := v.hash.Sum(nil); !bytes.Equal(got, v.want) {
			return n, fmt.Errorf("%w: the bytes that arrived sum to %x, but the service holds %x%s", ErrCorrupt, got, v.want, v.advice)
		}
	}
	return n, err
}

// splitCheck takes the check off a body that nothing has read yet. It returns
// the bare body, and a function that puts the check on another reader.
func splitCheck(body io.ReadCloser) (bare io.ReadCloser, check func(io.ReadCloser) io.ReadCloser) {
	v, ok := body.(*verified)
	if !ok {
		return body, func(r io.ReadCloser) io.ReadCloser { return r }
	}
	return v.ReadCloser, func(r io.ReadCloser) io.ReadCloser { return &verified{r, v.hash, v.want, v.advice} }
}
