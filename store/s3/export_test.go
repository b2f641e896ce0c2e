package s3

import (
	"context"
	"net"

	"example.com/sluice/store"
)

// SetCopyPartSize lets a test copy in parts without a file of gigabytes.
func (s *Store) SetCopyPartSize(size int64) { s.copyPartSize = size }

// SendAsToAmazon makes the store choose checksums and keys as it does for Amazon's
// endpoints. Requests still go to the test's own.
func (s *Store) SendAsToAmazon() { s.service = "" }

// Split returns the parts in which a file would be uploaded.
func (s *Store) Split(size int64) store.Split { return s.split(size) }

// DialOnly sends every request to one address, whatever its host.
func (s *Store) DialOnly(address string) {
	s.transport.Proxy = nil
	s.transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address)
	}
}
