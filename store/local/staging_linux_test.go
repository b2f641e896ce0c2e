package local

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"example.com/sluice/store"
)

func TestPublishedFileGetsItsFoldersGroup(t *testing.T) {
	const group = 12345
	s := filled(t, "shared/first")
	if err := os.Chown(s.path("shared"), -1, group); err != nil {
		t.Skip("only root can give a folder any group")
	}
	check(t, os.Chmod(s.path("shared"), 0o775|os.ModeSetgid))
	staging := s.Staging("test")
	check(t, staging.Create())
	defer staging.Close()
	file := staging.Stage()
	check(t, file.Put(t.Context(), "shared/f", strings.NewReader("x"), store.PutOptions{Size: 1}))
	check(t, staging.Publish([]*Staged{file}, nil, func() error { return file.Err }))
	if got := must(os.Stat(s.path("shared/f"))).Sys().(*syscall.Stat_t).Gid; got != group {
		t.Errorf("the file has the group %d", got)
	}
	if left := must(os.ReadDir(staging.path)); len(left) > 0 {
		t.Errorf("still staged: %v", left)
	}
}
