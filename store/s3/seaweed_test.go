package s3_test

import (
	"slices"
	"testing"

	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/store"
	"example.com/sluice/store/s3"
	"example.com/sluice/store/storetest"
)

// The suite sends no such prefix, since the capabilities advise against it.
func TestSeaweedFSPagesThroughAPrefixThatIsNotAFolder(t *testing.T) {
	bucket, want := servers.SeaweedFS(t), []string{"a b", "a-b", "a/1", "a/2", "a/3", "a0"}
	s := open(t, bucket.Endpoint, bucket.Name, s3.Options{})
	putKeys(t, s, append([]string{"0", "b/1"}, want...))
	if got, err := list(t, s, store.ListRequest{Prefix: "a", Limit: 2}); err != nil || !slices.Equal(got, want) {
		t.Errorf("listed %q, %v", got, err)
	}
}

// This comes late, because the server takes no bytes in its first 15 seconds.
func TestConformanceOnSeaweedFS(t *testing.T) {
	conformOn(t, servers.SeaweedFS, storetest.Quirks{FileHidesFolder: true})
}
