package winners

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
)

// A Key is the hash of a row's key.
type Key struct{ Hi, Lo uint64 }

func (k Key) compare(other Key) int {
	if k.Hi != other.Hi {
		return cmp.Compare(k.Hi, other.Hi)
	}
	return cmp.Compare(k.Lo, other.Lo)
}

// A Claim says that a row of some load has a key.
type Claim struct {
	Key      Key
	Sequence string
	// Load is zero in a claim that only makes the index forget the key.
	Load LoadID
	// Place is the caller's number for the row. It is not stored.
	Place int32
	flags flags
}

type flags uint8

const (
	// shared says that another file has had the key too.
	shared flags = 1 << iota
	// displaced says that the table had a row with the key. Unless an earlier claim
	// accounts for that row, it came from another file.
	displaced
	// final says that no earlier claim counts.
	final
	allFlags = shared | displaced | final
)

// Append is append for a list that may reach [MaxClaims], which append would copy some twenty times.
func Append(claims []Claim, c Claim) []Claim {
	if len(claims) == cap(claims) && len(claims) >= MaxClaims/16 && len(claims) < MaxClaims {
		claims = slices.Grow(claims, MaxClaims+MaxClaims/16-len(claims)) // a batch may overshoot
	}
	return append(claims, c)
}

// Displace notes that the table had a row with the key, which no merge need have written.
func (c *Claim) Displace() { c.flags |= displaced }

// sortByKey returns the claims in the order of their keys, and otherwise in their
// own. Hashes are spread evenly, so dealing them into buckets does nearly all of it.
func sortByKey(claims []Claim) []Claim { return sortInto(nil, claims) }

// sortInto is sortByKey with memory to use.
func sortInto(memory, claims []Claim) []Claim {
	if len(claims) < 2 {
		return append(memory[:0], claims...)
	}
	low, high := claims[0].Key.Hi, claims[0].Key.Hi
	for i := range claims {
		low, high = min(low, claims[i].Key.Hi), max(high, claims[i].Key.Hi)
	}
	shift := max(bits.Len64(high-low)-bits.Len(uint(len(claims))), 0)
	ends := make([]int32, (high-low)>>shift+2)
	for i := range claims {
		ends[(claims[i].Key.Hi-low)>>shift+1]++
	}
	for i := 1; i < len(ends); i++ {
		ends[i] += ends[i-1]
	}
	sorted := append(memory[:0], claims...) // writing it in order first is quicker, if the memory is fresh
	for i := range claims {
		end := &ends[(claims[i].Key.Hi-low)>>shift]
		sorted[*end] = claims[i]
		*end++
	}
	var start int32
	for _, end := range ends {
		if end-start > 1 {
			slices.SortStableFunc(sorted[start:end], func(a, b Claim) int { return a.Key.compare(b.Key) })
		}
		start = end
	}
	return sorted
}

// foldByKey leaves one of each key's claims, which are next to each other.
func foldByKey(claims []Claim, fold func(into *Claim, next Claim)) []Claim {
	folded := claims[:0]
	for _, c := range claims {
		if last := len(folded) - 1; last >= 0 && folded[last].Key == c.Key {
			fold(&folded[last], c)
		} else {
			folded = append(folded, c)
		}
	}
	return folded
}

// A page is pageFormat and then claims, in the order of their keys. Each is its key
// (16 bytes), its flags, the length of its sequence, its load as a varint, and its sequence.
const (
	pageFormat = 1
	claimHead  = 18
)

var errDamaged = errors.New("what the ledger remembers of the table's keys is damaged")

func appendClaim(page []byte, c *Claim) []byte {
	page = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(page, c.Key.Hi), c.Key.Lo)
	page = binary.AppendUvarint(append(page, byte(c.flags), byte(len(c.Sequence))), uint64(c.Load))
	return append(page, c.Sequence...)
}

// readPage appends the claims of a page that wanted picks.
func readPage(claims []Claim, page []byte, wanted func(Key, LoadID) bool) ([]Claim, error) {
	if len(page) == 0 || page[0] != pageFormat {
		return nil, errDamaged
	}
	for page = page[1:]; len(page) > 0; {
		if len(page) <= claimHead {
			return nil, errDamaged
		}
		load, size := binary.Uvarint(page[claimHead:])
		start := claimHead + size
		end := start + int(page[17])
		if size <= 0 || end > len(page) || uint64(LoadID(load)) != load || flags(page[16]) > allFlags {
			return nil, errDamaged
		}
		if key := (Key{binary.BigEndian.Uint64(page), binary.BigEndian.Uint64(page[8:])}); wanted(key, LoadID(load)) {
			claims = append(claims, Claim{Key: key, Sequence: string(page[start:end]), Load: LoadID(load), flags: flags(page[16])})
		}
		page = page[end:]
	}
	return claims, nil
}
