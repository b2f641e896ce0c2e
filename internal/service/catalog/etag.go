package catalog

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"
)

// ETag changes whenever the datastore is edited, its credentials included.
func (d Datastore) ETag() string {
	d.Written = nil
	return etagOf(d, d.Sealed)
}

// ETag changes whenever the share is edited, its credentials included.
func (s Share) ETag() string {
	s.Written = nil
	return etagOf(s, s.Sealed)
}

// ETag changes whenever the transfer is edited, and not when it runs.
func (t Transfer) ETag() string { return etagOf(t.Settings(), nil) }

// Settings returns the transfer without what its runs write.
func (t Transfer) Settings() Transfer {
	t.NextRunAt, t.ExpectedBy, t.QueueError, t.Memory = time.Time{}, time.Time{}, "", TransferMemory{}
	return t
}

// etagOf hashes only the sealed form of credentials, so a tag is no help in guessing them.
func etagOf[T Datastore | Share | Transfer](record T, sealed []byte) string {
	doc, _ := json.Marshal(record) // records are stored as JSON, so this cannot fail
	return fmt.Sprintf(`"%.12x"`, sha256.Sum256(append(doc, sealed...)))
}
