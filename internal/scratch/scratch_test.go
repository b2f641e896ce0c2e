package scratch

import (
	"os"
	"runtime"
	"testing"
)

func TestAKillWouldLeaveNothing(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file keeps its name on Windows")
	}
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	file, err := New("test")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Discard()
	if _, err := file.WriteString("rows"); err != nil {
		t.Fatal(err)
	}
	if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
		t.Errorf("the folder holds %v, %v", left, err)
	}
}
