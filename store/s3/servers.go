package s3

import (
	"net/http"
	"strings"

	"example.com/sluice/store"
)

const (
	pageSize = 1000
	// listPrice is Amazon's for its standard class, in US dollars.
	listPrice = 0.005 / 1000
)

// A server is what one make of server is known to get right or wrong.
type server struct {
	ordered, seeks bool
	// conditions says that it refuses a write whose condition fails. Others may
	// ignore the condition, so it is looked into beforehand as well.
	conditions bool
	// namePrefixLosesKeys says that pages after the first are wrong, unless the
	// prefix is a folder.
	namePrefixLosesKeys bool
	// backslashIsSlash says that it stores a key under another.
	backslashIsSlash bool
	// manyParts says that it takes as many parts as Amazon does.
	manyParts bool
}

var amazon = server{ordered: true, seeks: true, conditions: true}

// recognize goes by the Server header. A server belongs here only if the
// conformance suite shows it to be right.
func recognize(header http.Header) *server {
	switch name := header.Get("Server"); {
	case name == "AmazonS3":
		return &amazon
	case strings.EqualFold(name, "versitygw"):
		return &server{ordered: true, seeks: true, manyParts: true}
	case name == "MinIO": // can end a listing early after start-after
		return &server{ordered: true, manyParts: true}
	case strings.HasPrefix(name, "SeaweedFS"):
		return &server{namePrefixLosesKeys: true, backslashIsSlash: true}
	}
	return &server{}
}

// knownServer is cautious until the first reply.
func (s *Store) knownServer() server {
	if known := s.server.Load(); known != nil {
		return *known
	}
	return server{}
}

// Capabilities implements [store.Bucket].
func (s *Store) Capabilities() store.Capabilities {
	c := store.Capabilities{PageSize: pageSize, ListPrice: listPrice}
	if s.directory {
		c.FolderPrefixes = true
		return c
	}
	known := s.knownServer()
	if c.Seek = known.seeks; s.opts.Seek != nil {
		c.Seek = *s.opts.Seek
	}
	c.Ordered, c.FolderPrefixes = known.ordered || c.Seek, known.namePrefixLosesKeys
	return c
}
