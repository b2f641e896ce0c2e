package readonce

import (
	"os"
	"testing"
)

// A kept file is the only copy there is, so every later version must find it.
func TestFilesKeptInFormat1AreFound(t *testing.T) {
	const root = "sftp://feeds@vendor.example/out/"
	s := shelf("testdata/format-1")
	kept, err := s.below(root)
	if err != nil || len(kept) != 1 || kept[0].Key != "a.csv" {
		t.Fatalf("found %+v, %v", kept, err)
	}
	if body, err := os.ReadFile(s.place(root+"a.csv", kept[0]).whole()); string(body) != "id\n1\n" {
		t.Errorf("it holds %q, %v", body, err)
	}
}
