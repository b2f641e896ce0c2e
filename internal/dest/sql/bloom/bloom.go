// Package bloom is a Bloom filter of hashes that grows as it fills.
package bloom

const (
	// At hashesPerWord, about one in a thousand other hashes passes a layer.
	hashesPerWord = 2
	firstWords    = 1 << 12
	growth        = 8
	// maxWords bounds a filter to 18 MB. Beyond 5 million hashes it passes ever more.
	maxWords = 1 << 21
)

// A Filter may take a hash for one that it has had, but never misses one. The zero
// Filter is empty.
type Filter struct {
	layers [][]uint64
	// room is how many more hashes the last layer is meant for.
	room int
}

// bits returns the bits that a hash sets in its word. Its low bits choose the word.
func bits(hash uint64) (set uint64) {
	for shift := 28; shift < 64; shift += 6 {
		set |= 1 << (hash >> shift & 63)
	}
	return set
}

// MayHave reports whether a hash may have been added.
func (f *Filter) MayHave(hash uint64) bool {
	set := bits(hash)
	for _, words := range f.layers {
		if words[hash&uint64(len(words)-1)]&set == set {
			return true
		}
	}
	return false
}

// Add adds a hash, all of whose bits must be well mixed.
func (f *Filter) Add(hash uint64) {
	if f.room == 0 {
		size := firstWords
		if len(f.layers) > 0 {
			size = growth * len(f.layers[len(f.layers)-1])
		}
		if size <= maxWords {
			f.layers, f.room = append(f.layers, make([]uint64, size)), size*hashesPerWord
			clear(f.layers[len(f.layers)-1]) // a page that is read before it is written faults twice
		}
	}
	f.room--
	words := f.layers[len(f.layers)-1]
	words[hash&uint64(len(words)-1)] |= bits(hash)
}
