package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"example.com/sluice/store"
)

const pageSize = 5000

// A server is what listings have shown about the account.
type server struct {
	// hierarchical accounts sort a slash before every other character.
	hierarchical bool
	startsFrom   bool
}

// Capabilities are cautious until a listing has returned something.
func (s *Store) Capabilities() store.Capabilities {
	c := store.Capabilities{PageSize: pageSize, ListPrice: 0.0065 / 1000, Grows: true}
	if known := s.server.Load(); known != nil && !known.hierarchical {
		c.Ordered, c.Seek, c.Grows = true, known.startsFrom, false
		if s.seek != nil {
			c.Seek = *s.seek
		}
	}
	return c
}

// honoursStartFrom judges by the Server header. Older Azurites ignore startFrom without a word.
func honoursStartFrom(software string) bool {
	var major, minor int
	if _, err := fmt.Sscanf(software, "Azurite-Blob/%d.%d", &major, &minor); err == nil {
		return major > 3 || major == 3 && minor >= 37
	}
	return strings.HasPrefix(software, "Windows-Azure-Blob/")
}

// List returns one page: in byte order, unless the account is hierarchical.
func (s *Store) List(ctx context.Context, req store.ListRequest) (store.Page, error) {
	if strings.ContainsFunc(req.Prefix, isControl) {
		return store.Page{}, nil // no name holds one, and the service refuses to be asked
	}
	from, err := s.startFor(ctx, req)
	if err != nil {
		return store.Page{}, err
	}
	q := query{prefix: req.Prefix, from: from, marker: req.Token, folders: req.Folders, limit: min(cmp.Or(req.Limit, pageSize), pageSize)}
	page, err := s.fetchInByteOrder(ctx, q)
	if err != nil {
		return store.Page{}, err
	}
	page.Objects = slices.DeleteFunc(page.Objects, func(o store.Object) bool { return o.Key <= req.StartAfter })
	page.Folders = slices.DeleteFunc(page.Folders, func(folder string) bool { return folder <= req.StartAfter })
	return page, nil
}

// A query is one List Blobs request.
type query struct {
	prefix, from, marker string
	folders              bool
	limit                int
}

// last returns the entry that the service sorts last.
func (l *listing) last() string {
	if n := len(l.Folders); n > 0 && compareUTF16(l.Folders[n-1], l.lastBlob) > 0 {
		return l.Folders[n-1]
	}
	return l.lastBlob
}

func (s *Store) fetch(ctx context.Context, q query) (*listing, error) {
	var raw *http.Response
	var found *listing
	segment, next, err := s.send(withScan(policy.WithCaptureResponse(ctx, &raw), &found), q)
	if err == nil && found == nil {
		found, err = listingOf(segment, next)
	}
	if s.leadsThroughFile(ctx, q.prefix, err) {
		return &listing{}, nil
	} else if err != nil {
		return nil, classify(err)
	}
	software := raw.Header.Get("Server")
	learned := &server{hierarchical: found.hierarchical, startsFrom: honoursStartFrom(software)}
	if found.hierarchical {
		s.server.Store(learned)
	} else if found.last() != "" || strings.HasPrefix(software, "Azurite") {
		s.server.CompareAndSwap(nil, learned)
	}
	return found, nil
}

// leadsThroughFile reports whether a listing failed because one of its prefix's
// folders is a file. A hierarchical account refuses that, though it only means
// that nothing is there.
func (s *Store) leadsThroughFile(ctx context.Context, prefix string, failure error) bool {
	reply, ok := errors.AsType[*azcore.ResponseError](failure)
	if known := s.server.Load(); !ok || known != nil && !known.hierarchical ||
		!slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusConflict}, reply.StatusCode) {
		return false
	}
	for end := strings.LastIndexByte(prefix, '/'); end > 0; end = strings.LastIndexByte(prefix[:end], '/') {
		if _, err := s.Stat(ctx, prefix[:end]); err == nil {
			return true
		}
	}
	return false
}

func (s *Store) send(ctx context.Context, q query) (segment *container.BlobHierarchyListSegment, next *string, err error) {
	opts := container.ListBlobsFlatOptions{
		Prefix: optional(q.prefix), StartFrom: optional(q.from), Marker: optional(q.marker),
		MaxResults: new(int32(q.limit)), Include: container.ListBlobsInclude{Metadata: true},
	}
	if q.folders {
		reply, err := s.client.NewListBlobsHierarchyPager("/", (*container.ListBlobsHierarchyOptions)(&opts)).NextPage(ctx)
		return reply.Segment, reply.NextMarker, err
	}
	reply, err := s.client.NewListBlobsFlatPager(&opts).NextPage(ctx)
	if reply.Segment != nil {
		segment = &container.BlobHierarchyListSegment{BlobItems: reply.Segment.BlobItems}
	}
	return segment, reply.NextMarker, err
}

// listingOf takes a listing from what the SDK decoded.
func listingOf(segment *container.BlobHierarchyListSegment, next *string) (*listing, error) {
	if segment == nil {
		return nil, errNoListing
	}
	l := &listing{Page: store.Page{Next: valueOf(next)}}
	for _, blob := range segment.BlobItems {
		p := blob.Properties
		if blob.Name == nil || p == nil {
			return nil, errNoListing
		}
		l.addBlob(store.Object{Key: *blob.Name, Size: valueOf(p.ContentLength), ModTime: valueOf(p.LastModified).UTC(), ETag: unquote(p.ETag)},
			valueOf(p.ResourceType), isFolder(blob.Metadata))
	}
	for _, folder := range segment.BlobPrefixes {
		l.Folders, l.hierarchical = append(l.Folders, valueOf(folder.Name)), l.hierarchical || folder.Properties != nil
	}
	return l, nil
}

// errNoListing keeps an empty reply from passing for an empty container.
var errNoListing = fmt.Errorf("%w: the reply holds no listing", store.ErrTransient)

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
