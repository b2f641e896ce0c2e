package storetest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"example.com/sluice/internal/wait"
	"example.com/sluice/store"
)

// MemoryOptions say how a [Memory] behaves. The zero value lists like S3, without delay.
type MemoryOptions struct {
	// Name tells buckets apart in URLs.
	Name string
	// PageSize is 1,000 unless set.
	PageSize int
	// NoSeek refuses a start key.
	NoSeek bool
	// LateSeek reports Seek only after the first reply.
	LateSeek bool
	// IgnoreStartAfter reports Seek, and then lists from the start anyway.
	IgnoreStartAfter bool
	// FolderPrefixes refuses a prefix that ends in the middle of a name.
	FolderPrefixes bool
	// Compare, if set, orders each listing in place of byte order. It implies NoSeek.
	Compare func(a, b string) int
	// ShortPages is the share of pages that end after two entries or fewer.
	ShortPages float64
	// A page takes Latency, plus EntryLatency for each entry.
	Latency, EntryLatency time.Duration
	// OnList sees each request first, on the caller's goroutine, and may fail it.
	OnList func(store.ListRequest) error
}

// A Memory is a [store.Bucket] that lives in memory.
type Memory struct {
	opts  MemoryOptions
	lists atomic.Int64

	mu      sync.RWMutex
	keys    []string // sorted
	written map[string]memoryFile
	puts    int
}

type memoryFile struct {
	store.Object
	body    string
	headers store.Headers
}

// SeededTime is the modification time of the files that [NewMemory] is given.
var SeededTime = time.Date(2026, 12, 31, 0, 0, 0, 0, time.UTC)

// NewMemory returns a bucket of files that each hold their own key. A key that
// ends in a slash is an empty folder marker.
func NewMemory(opts MemoryOptions, keys ...string) *Memory {
	opts.Name = cmp.Or(opts.Name, "bucket")
	opts.PageSize = cmp.Or(opts.PageSize, 1000)
	opts.NoSeek = opts.NoSeek || opts.Compare != nil
	keys = slices.Clone(keys)
	slices.Sort(keys)
	return &Memory{opts: opts, keys: slices.Compact(keys), written: map[string]memoryFile{}}
}

// Lists returns how many times List has been called.
func (m *Memory) Lists() int { return int(m.lists.Load()) }

// URL implements [store.Store].
func (m *Memory) URL(key string) string { return "mem://" + m.opts.Name + "/" + key }

// ID implements [store.Store].
func (m *Memory) ID(key string) string { return m.URL(key) }

// Close implements [store.Store].
func (m *Memory) Close() error { return nil }

// file returns the file at a key that exists. The caller holds mu.
func (m *Memory) file(key string) memoryFile {
	if f, ok := m.written[key]; ok {
		return f
	}
	body := key
	if strings.HasSuffix(key, "/") {
		body = ""
	}
	return memoryFile{store.Object{Key: key, Size: int64(len(body)), ModTime: SeededTime, ETag: "0"}, body, store.PutOptions{}.HeadersFor(key)}
}

func (m *Memory) find(ctx context.Context, key string) (memoryFile, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if _, ok := slices.BinarySearch(m.keys, key); !ok {
		return memoryFile{}, store.ErrNotFound
	}
	return m.file(key), ctx.Err()
}

// Stat implements [store.Store].
func (m *Memory) Stat(ctx context.Context, key string) (store.Object, error) {
	f, err := m.find(ctx, key)
	return f.Object, err
}

// Open implements [store.Store].
func (m *Memory) Open(ctx context.Context, version store.Object, offset, length int64) (io.ReadCloser, error) {
	f, err := m.find(ctx, version.Key)
	if err != nil {
		return nil, err
	}
	if f.Version() != version.Version() {
		return nil, store.ErrChanged
	}
	body := io.NopCloser(io.NewSectionReader(strings.NewReader(f.body), offset, length))
	return store.WithHeaders(body, func(context.Context) (store.Headers, error) { return f.headers, nil }), nil
}

// Put implements [store.Store]. It keeps opts.ModTime.
func (m *Memory) Put(ctx context.Context, key string, body io.Reader, opts store.PutOptions) error {
	data, err := io.ReadAll(body)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	if int64(len(data)) != opts.Size {
		return fmt.Errorf("got %d bytes, where %d were announced", len(data), opts.Size)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if at, taken := slices.BinarySearch(m.keys, key); !taken {
		m.keys = slices.Insert(m.keys, at, key)
	} else if opts.IfAbsent {
		return store.ErrExists
	}
	m.puts++
	version := store.Object{Key: key, Size: opts.Size, ModTime: cmp.Or(opts.ModTime, time.Now()), ETag: strconv.Itoa(m.puts)}
	m.written[key] = memoryFile{version, string(data), opts.HeadersFor(key)}
	return nil
}

// Delete implements [store.Store].
func (m *Memory) Delete(ctx context.Context, version store.Object) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	at, ok := slices.BinarySearch(m.keys, version.Key)
	if !ok || ctx.Err() != nil {
		return ctx.Err()
	}
	if version != (store.Object{Key: version.Key}) && m.file(version.Key).Version() != version.Version() {
		return store.ErrChanged
	}
	m.keys = slices.Delete(m.keys, at, at+1)
	delete(m.written, version.Key)
	return nil
}

// Capabilities implements [store.Bucket].
func (m *Memory) Capabilities() store.Capabilities {
	return store.Capabilities{
		Ordered:        m.opts.Compare == nil,
		Seek:           !m.opts.NoSeek && (!m.opts.LateSeek || m.lists.Load() > 0),
		FolderPrefixes: m.opts.FolderPrefixes,
		PageSize:       m.opts.PageSize,
	}
}

// List implements [store.Bucket]. It fails any request that its capabilities do not allow.
func (m *Memory) List(ctx context.Context, req store.ListRequest) (store.Page, error) {
	err := m.check(req)
	m.lists.Add(1)
	if err != nil {
		return store.Page{}, err
	}
	page := m.page(req)
	wait.For(ctx, m.opts.Latency+time.Duration(len(page.Objects)+len(page.Folders))*m.opts.EntryLatency)
	return page, ctx.Err()
}

func (m *Memory) check(req store.ListRequest) error {
	switch {
	case !utf8.ValidString(req.Prefix), !utf8.ValidString(req.StartAfter), !utf8.ValidString(req.EndBefore):
		return fmt.Errorf("request is not valid UTF-8: %#v", req)
	case req.StartAfter != "" && !m.Capabilities().Seek:
		return fmt.Errorf("cannot start after %q", req.StartAfter)
	case m.opts.FolderPrefixes && req.Prefix != "" && !strings.HasSuffix(req.Prefix, "/"):
		return fmt.Errorf("prefix %q is not a folder", req.Prefix)
	case m.opts.OnList != nil:
		return m.opts.OnList(req)
	}
	return nil
}

// page answers req. Its token is "@" and the last entry given so far.
func (m *Memory) page(req store.ListRequest) (page store.Page) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	limit := min(cmp.Or(req.Limit, m.opts.PageSize), m.opts.PageSize)
	if rand.Float64() < m.opts.ShortPages {
		limit = min(limit, rand.IntN(3))
	}
	last := req.StartAfter
	if m.opts.IgnoreStartAfter {
		last = ""
	}
	if req.Token != "" {
		last = req.Token[1:]
	}
	entries := m.entries(req, last, limit+1)
	if m.opts.Compare != nil {
		entries = m.entries(req, "", len(m.keys))
		slices.SortFunc(entries, m.opts.Compare)
		entries = slices.DeleteFunc(entries, func(e string) bool { return last != "" && m.opts.Compare(e, last) <= 0 })
	}
	for i, entry := range entries {
		switch {
		case i == limit:
			page.Next = "@" + last
			return page
		case req.Folders && len(entry) > len(req.Prefix) && strings.HasSuffix(entry, "/"):
			page.Folders = append(page.Folders, entry)
		default:
			page.Objects = append(page.Objects, m.file(entry).Object)
		}
		last = entry
	}
	return page
}

// entries returns the first keys and folders of req that sort after a string, in byte order.
func (m *Memory) entries(req store.ListRequest, after string, most int) (found []string) {
	at, _ := slices.BinarySearch(m.keys, max(req.Prefix, after))
	for keys := m.keys[at:]; len(found) < most && len(keys) > 0 && strings.HasPrefix(keys[0], req.Prefix); {
		entry, covers := keys[0], 1
		if slash := strings.IndexByte(entry[len(req.Prefix):], '/'); req.Folders && slash >= 0 {
			entry = entry[:len(req.Prefix)+slash+1]
			covers = sort.Search(len(keys), func(i int) bool { return !strings.HasPrefix(keys[i], entry) })
		}
		if entry > after {
			found = append(found, entry)
		}
		keys = keys[covers:]
	}
	return found
}
