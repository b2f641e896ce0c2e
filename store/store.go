// Package store defines what sluice needs from a bucket or a folder.
//
// Drivers live in subpackages, so a program links only those that it names.
// They are thin: [Retrying] adds backoff and resumed reads to all of them, and
// package storetest holds the conformance suite that each must pass.
package store

import (
	"context"
	"io"
	"strconv"
	"time"
)

// An Object is one version of one file.
type Object struct {
	// Key is the file's name from the root of its store, as opaque bytes.
	Key     string
	Size    int64
	ModTime time.Time
	// ETag is the service's own name for this version: an ETag without its
	// quotes, or a generation. Files in folders have none.
	ETag string
}

// Version returns a string that changes when the file is edited or touched.
// Ledgers store it, so its spelling is part of their format.
func (o Object) Version() string {
	// Services give milliseconds in listings but whole seconds in headers, and
	// both must name one version. Without an ETag, every digit is evidence.
	when := o.ModTime.UnixNano()
	if o.ETag != "" {
		when = o.ModTime.Unix()
	}
	b := strconv.AppendInt(make([]byte, 0, 96), o.Size, 10)
	b = strconv.AppendInt(append(b, ':'), when, 10)
	return string(append(append(b, ':'), o.ETag...))
}

// A Store is a bucket or a folder. Every Store is also a [Bucket] or a [Tree],
// and its methods are safe for concurrent use.
type Store interface {
	// URL returns key as a user would type it. It holds no credentials.
	URL(key string) string

	// ID returns the canonical absolute URL of key, with the endpoint and
	// without credentials, however the store was spelled when it was opened.
	// ID(key) is always ID("") + key, and ID("") ends in a slash.
	ID(key string) string

	// Stat returns the current version of a file, or [ErrNotFound].
	Stat(ctx context.Context, key string) (Object, error)

	// Open reads length bytes of exactly this version, starting at offset. If
	// the file is or becomes another version, Open or a Read fails with
	// [ErrChanged], no later than in place of io.EOF. A read of a whole file is
	// checked against the service's checksum, where it gives a usable one.
	Open(ctx context.Context, version Object, offset, length int64) (io.ReadCloser, error)

	// Put reads body to its end and stores it under key. The file appears whole
	// or not at all, and is durable when Put returns. Nothing appears if body
	// fails, even in place of io.EOF, or is not opts.Size bytes long. Body is not
	// read after Put returns.
	Put(ctx context.Context, key string, body io.Reader, opts PutOptions) error

	// Delete removes a file. A file that is already gone is no error. Given more
	// than a key, it removes only that version, or fails with [ErrChanged].
	Delete(ctx context.Context, version Object) error

	Close() error
}

// PutOptions describe a file that is being written.
type PutOptions struct {
	// Size is the exact length of the body.
	Size int64
	// ModTime is kept by the stores that let a writer choose it.
	ModTime time.Time
	// IfAbsent fails with [ErrExists] where the key is taken, which may be by an
	// earlier attempt at this very write whose reply was lost.
	IfAbsent bool
	// Headers, if set, are kept by buckets.
	Headers *Headers
}

// A Bucket is a Store with a flat key space that is listed in pages.
type Bucket interface {
	Store

	// List returns one page. It may be short or empty without being the last.
	List(ctx context.Context, req ListRequest) (Page, error)

	// Capabilities says how List may be used. It sends no request, so where the
	// answer depends on the server it is cautious until the first reply.
	Capabilities() Capabilities
}

// Capabilities are the ways in which buckets differ when they are listed.
type Capabilities struct {
	// Ordered says that pages come in byte order.
	Ordered bool
	// Seek says that StartAfter can be trusted. It implies Ordered.
	Seek bool
	// FolderPrefixes says that a prefix must be empty or end in a slash.
	FolderPrefixes bool
	// Grows says that a file can be seen while it is still being written, as in a [Tree].
	Grows bool
	// PageSize is the most entries that one page holds.
	PageSize int
	// ListPrice is the usual price of one request, in US dollars.
	ListPrice float64
}

// A ListRequest asks for the keys that begin with Prefix. Prefix, StartAfter
// and EndBefore must be valid UTF-8.
type ListRequest struct {
	Prefix string
	// StartAfter is an exclusive lower bound, for buckets that can seek. A
	// folder that does not itself sort after it may be left out.
	StartAfter string
	// EndBefore is an exclusive upper bound. It is a hint that buckets may ignore.
	EndBefore string
	// Folders rolls keys up at the first slash after Prefix.
	Folders bool
	// Token continues the listing whose other fields this request repeats.
	Token string
	// Limit asks for fewer entries than a full page. Zero means a full page.
	Limit int
}

// A Page is one reply to a [ListRequest].
type Page struct {
	// Objects includes folder markers. Its strings may share one allocation, so
	// clone those that outlive the page.
	Objects []Object
	// Folders are whole prefixes, each ending in a slash.
	Folders []string
	// Next continues the listing. Only an empty Next ends it.
	Next string
}

// A Tree is a Store with real folders, in which a file can be seen while it is
// still being written.
type Tree interface {
	Store

	// ReadFolder calls visit, on the calling goroutine and in no set order, for
	// each entry of req.Folder that req.Want accepts. It stops at visit's first
	// error. A folder that does not exist is [ErrNotFound].
	ReadFolder(ctx context.Context, req FolderRequest, visit func(Entry) error) error
}

// ShowsPartialFiles reports whether a file in s can be seen before it is whole,
// so that it must be still for a while before it is read.
func ShowsPartialFiles(s Store) bool {
	bucket, ok := s.(Bucket)
	return !ok || bucket.Capabilities().Grows
}

// A FolderRequest asks for the entries of one folder.
type FolderRequest struct {
	// Folder is empty for the root, and otherwise ends in a slash.
	Folder string
	// Names, if set, are the only names of interest. The driver may look them up
	// instead of reading the folder.
	Names []string
	// Want, if set, rejects entries before anything is spent on them.
	Want func(name string, isFolder bool) bool
	// KeysOnly lets the driver leave sizes and times out.
	KeysOnly bool
}

// An Entry is a file or a folder in a [Tree].
type Entry struct {
	// Object's key ends in a slash if the entry is a folder.
	Object
	// Err says why a wanted entry cannot be used, such as a link that leads out
	// of the store.
	Err error
}

// A Copier can copy files without their bytes passing through this machine.
type Copier interface {
	// Copy writes exactly this version of a file in from to key. It returns
	// [errors.ErrUnsupported] where the caller must move the bytes itself.
	// [Retrying] hands its driver the bare driver of from.
	Copy(ctx context.Context, from Store, version Object, key string, opts PutOptions) error
}
