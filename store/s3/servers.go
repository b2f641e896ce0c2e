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

// A server is what one make of server is known to get right.
type server struct {
	ordered, seeks bool
	// conditions says that it refuses a write whose condition fails. Others may
	// ignore the condition, so it is looked into beforehand as well.
	conditions bool
}

var amazon = server{ordered: true, seeks: true, conditions: true}

// recognize goes by the Server header. A server belongs here only if the
// conformance suite shows it to be right.
func recognize(header http.Header) *server {
	switch name := header.Get("Server"); {
	case name == "AmazonS3":
		return &amazon
	case strings.EqualFold(name, "versitygw"):
		return &server{ordered: true, seeks: true}
	case name == "MinIO": // can end a listing early after start-after
		return &server{ordered: true}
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
	c.Ordered = known.ordered || c.Seek
	return c
}
