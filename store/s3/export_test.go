package s3

// SetCopyPartSize lets a test copy in parts without a file of gigabytes.
func (s *Store) SetCopyPartSize(size int64) { s.copyPartSize = size }

// SendAsToAmazon makes the store choose checksums and keys as it does for Amazon's
// endpoints. Requests still go to the test's own.
func (s *Store) SendAsToAmazon() { s.service = "" }
