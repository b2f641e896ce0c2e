package s3sim

import (
	"crypto/md5"
	"encoding/hex"
	"net/http"
	"slices"
	"sort"
	"sync"
	"time"
)

// A File is one object. Its body must not be changed once it is stored.
type File struct {
	Body []byte
	// ModTime is the present unless set.
	ModTime time.Time
	// ETag is the body's MD5 unless set.
	ETag string
	// Header is added to replies: Content-Encoding, checksums, encryption.
	Header http.Header
	// Archived refuses reads.
	Archived bool

	// Pieces describes an uploaded file, by the request or the parts that brought it.
	Pieces []Piece

	listed string // what follows the key in a listing
}

// A Piece is the body of one request.
type Piece struct {
	Size int64
	MD5  [md5.Size]byte
}

func (f File) complete() *File {
	if f.ModTime.IsZero() {
		f.ModTime = time.Now()
	}
	if f.ETag == "" {
		sum := md5.Sum(f.Body)
		f.ETag = hex.EncodeToString(sum[:])
	}
	f.listed = listedXML(&f)
	return &f
}

// A Bucket holds generated files, and over them those that have been written.
type Bucket struct {
	// Forgetful keeps only the Pieces of uploads. Finding gigabytes of memory for
	// their bodies takes longer than sending them. Set it before any request.
	Forgetful bool

	mu sync.RWMutex

	generatedCount int
	generatedKey   func(int) string
	generatedFiles []*File

	written  map[string]*File // nil where a file was deleted
	keys     []string         // of written
	unsorted bool
}

// Generate fills the bucket with count keys that take no memory. They must
// ascend in byte order. They hold the given files in rotation, or are empty.
func (b *Bucket) Generate(count int, key func(index int) string, files ...File) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(files) == 0 {
		files = []File{{}}
	}
	b.generatedCount, b.generatedKey, b.generatedFiles = count, key, nil
	for _, file := range files {
		b.generatedFiles = append(b.generatedFiles, file.complete())
	}
}

// Put stores a body, dated now.
func (b *Bucket) Put(key, body string) { b.PutFile(key, File{Body: []byte(body)}) }

// PutFile stores a file.
func (b *Bucket) PutFile(key string, file File) { b.swap(key, file.complete(), nil) }

// Delete removes a file, if there is one.
func (b *Bucket) Delete(key string) { b.swap(key, nil, nil) }

// Get returns a file, or nil.
func (b *Bucket) Get(key string) *File {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return b.find(key)
}

// Keys returns every key, in order.
func (b *Bucket) Keys() (keys []string) {
	b.read(func(c *cursor) {
		for key, file := c.next(); file != nil; key, file = c.next() {
			keys = append(keys, key)
		}
	})
	return keys
}

// swap replaces what is at key, unless allow refuses to part with it.
func (b *Bucket) swap(key string, file *File, allow func(old *File) bool) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if allow != nil && !allow(b.find(key)) {
		return false
	}
	if _, known := b.written[key]; !known {
		b.keys, b.unsorted = append(b.keys, key), true
	}
	b.written[key] = file
	return true
}

func (b *Bucket) find(key string) *File {
	if file, ok := b.written[key]; ok {
		return file
	}
	if i := b.searchGenerated(key); i < b.generatedCount && b.generatedKey(i) == key {
		return b.generatedFiles[i%len(b.generatedFiles)]
	}
	return nil
}

func (b *Bucket) searchGenerated(from string) int {
	return sort.Search(b.generatedCount, func(i int) bool { return b.generatedKey(i) >= from })
}

// read lends out a cursor at the first key, while the bucket stands still.
func (b *Bucket) read(use func(*cursor)) {
	for b.mu.RLock(); b.unsorted; b.mu.RLock() {
		b.mu.RUnlock()
		b.mu.Lock()
		slices.Sort(b.keys)
		b.unsorted = false
		b.mu.Unlock()
	}
	defer b.mu.RUnlock()
	use(&cursor{bucket: b})
}

// A cursor merges the generated keys with the written ones.
type cursor struct {
	bucket             *Bucket
	generated, written int
}

func (c *cursor) seek(from string) {
	c.generated = c.bucket.searchGenerated(from)
	c.written, _ = slices.BinarySearch(c.bucket.keys, from)
}

// next returns a nil file at the end.
func (c *cursor) next() (string, *File) {
	for b := c.bucket; ; {
		var generated string
		if c.generated < b.generatedCount {
			generated = b.generatedKey(c.generated)
		}
		if c.written == len(b.keys) || generated != "" && generated < b.keys[c.written] {
			if generated == "" {
				return "", nil
			}
			c.generated++
			return generated, b.generatedFiles[(c.generated-1)%len(b.generatedFiles)]
		}
		key := b.keys[c.written]
		if c.written++; key == generated {
			c.generated++
		}
		if file := b.written[key]; file != nil {
			return key, file
		}
	}
}
