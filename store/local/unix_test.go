//go:build unix

package local

import (
	"errors"
	"os"
	"syscall"
	"testing"

	"example.com/sluice/store"
)

func TestPipesNeverBlock(t *testing.T) {
	s := filled(t, "a")
	check(t, syscall.Mkfifo(s.path("pipe"), 0o600))
	check(t, os.Symlink("pipe", s.path("link")))
	if got := entries(t, s, store.FolderRequest{}); got != "a" {
		t.Errorf("listed %s", got)
	}
	if _, err := s.Open(t.Context(), store.Object{Key: "pipe"}, 0, 1); !errors.Is(err, store.ErrChanged) {
		t.Errorf("Open gave %v", err)
	}
	if err := s.ReadFolder(t.Context(), store.FolderRequest{Folder: "pipe/"}, nil); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("ReadFolder gave %v", err)
	}
}

func TestUnreadableFolderIsDenied(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root can read every folder")
	}
	s := filled(t, "locked/f")
	check(t, os.Chmod(s.path("locked"), 0))
	defer os.Chmod(s.path("locked"), 0o700) //nolint:errcheck // TempDir reports what it cannot remove
	for _, names := range [][]string{nil, {"f"}} {
		err := s.ReadFolder(t.Context(), store.FolderRequest{Folder: "locked/", Names: names}, nil)
		if !errors.Is(err, store.ErrDenied) {
			t.Errorf("got %v", err)
		}
	}
}
