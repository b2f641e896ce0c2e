package azure

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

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
	c := store.Capabilities{PageSize: pageSize, ListPrice: 0.0065 / 1000}
	if known := s.server.Load(); known != nil && !known.hierarchical {
		c.Ordered, c.Seek = true, known.startsFrom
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

// A segment is one reply, in the service's order.
type segment struct {
	store.Page
	// last is the entry that the service sorts last, whether or not Page holds it.
	last string
}

func (s *Store) fetch(ctx context.Context, q query) (segment, error) {
	var raw *http.Response
	blobs, folders, next, err := s.send(policy.WithCaptureResponse(ctx, &raw), q)
	if err != nil {
		return segment{}, classify(err)
	}
	found := segment{Page: store.Page{Objects: make([]store.Object, 0, len(blobs)), Next: valueOf(next)}}
	hierarchical := false // only such accounts give resource types, and properties to folders
	for _, blob := range blobs {
		if blob.Name == nil || blob.Properties == nil {
			return segment{}, fmt.Errorf("%w: the listing holds a blob with no name or properties", store.ErrTransient)
		}
		p := blob.Properties
		found.last, hierarchical = *blob.Name, hierarchical || p.ResourceType != nil
		if valueOf(p.ResourceType) != "directory" && !isFolder(blob.Metadata) {
			found.Objects = append(found.Objects, store.Object{
				Key: *blob.Name, Size: valueOf(p.ContentLength), ModTime: valueOf(p.LastModified).UTC(), ETag: unquote(p.ETag),
			})
		}
	}
	for _, folder := range folders {
		found.Folders, hierarchical = append(found.Folders, valueOf(folder.Name)), hierarchical || folder.Properties != nil
	}
	if n := len(found.Folders); n > 0 && compareUTF16(found.Folders[n-1], found.last) > 0 {
		found.last = found.Folders[n-1]
	}

	software := raw.Header.Get("Server")
	learned := &server{hierarchical: hierarchical, startsFrom: honoursStartFrom(software)}
	if hierarchical {
		s.server.Store(learned)
	} else if found.last != "" || strings.HasPrefix(software, "Azurite") {
		s.server.CompareAndSwap(nil, learned)
	}
	return found, nil
}

func (s *Store) send(ctx context.Context, q query) (blobs []*container.BlobItem, folders []*container.BlobPrefix, next *string, err error) {
	opts := container.ListBlobsFlatOptions{
		Prefix: optional(q.prefix), StartFrom: optional(q.from), Marker: optional(q.marker),
		MaxResults: new(int32(q.limit)), Include: container.ListBlobsInclude{Metadata: true},
	}
	if q.folders {
		reply, err := s.client.NewListBlobsHierarchyPager("/", (*container.ListBlobsHierarchyOptions)(&opts)).NextPage(ctx)
		if err != nil || reply.Segment == nil {
			return nil, nil, nil, cmp.Or(err, errNoListing)
		}
		return reply.Segment.BlobItems, reply.Segment.BlobPrefixes, reply.NextMarker, nil
	}
	reply, err := s.client.NewListBlobsFlatPager(&opts).NextPage(ctx)
	if err != nil || reply.Segment == nil {
		return nil, nil, nil, cmp.Or(err, errNoListing)
	}
	return reply.Segment.BlobItems, nil, reply.NextMarker, nil
}

// errNoListing keeps an empty reply from passing for an empty container.
var errNoListing = fmt.Errorf("%w: the reply holds no listing", store.ErrTransient)

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
