package servers

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Sluice returns the path of the real binary: $SLUICE_BINARY, or one that it builds.
func Sluice(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("SLUICE_BINARY"); path != "" {
		return path
	}
	path := filepath.Join(t.TempDir(), "sluice")
	if output, err := exec.Command("go", "build", "-o", path, "example.com/sluice/cmd/sluice").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return path
}
