package cli_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/testkit/servers"
)

// TestGuides types the console blocks of the README and the manual into a shell,
// and checks that each command prints what the page shows.
func TestGuides(t *testing.T) {
	servers.Program(t, "duckdb")
	guides, _ := filepath.Glob("../../docs/guides/*.md")
	manual, _ := filepath.Glob("../../docs/*.md")
	for _, page := range slices.Concat(guides, manual, []string{"../../README.md"}) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		steps := consoleSteps(string(text))
		if len(steps) == 0 && slices.Contains(manual, page) {
			continue
		}
		t.Run(strings.TrimPrefix(page, "../../"), func(t *testing.T) {
			t.Parallel()
			if len(steps) == 0 {
				t.Fatal("the page has no console block")
			}
			dir := t.TempDir()
			if err := errors.Join(os.CopyFS(filepath.Join(dir, "examples"), os.DirFS("../../examples")), setTimes(dir, time.Now().Add(-time.Hour))); err != nil {
				t.Fatal(err)
			}
			shell := newConsole(t, dir, serversOf(t, filepath.Base(page), dir)...)
			for _, step := range steps {
				shell.run(step)
			}
		})
	}
}

// serversOf starts the servers of a guide, and returns the variables that its reader would set.
func serversOf(t *testing.T, page, dir string) []string {
	switch page {
	case "vendor-feed.md":
		servers.Program(t, "gpg")
		servers.Program(t, "psql")
		vendor := servers.SFTP(t)
		key, err := os.ReadFile(vendor.KeyFile)
		vendor.Dir, vendor.KeyFile = dir, "id_ed25519"
		if err := errors.Join(err, os.WriteFile(filepath.Join(dir, vendor.KeyFile), key, 0o600)); err != nil {
			t.Fatal(err)
		}
		return []string{"VENDOR=" + vendor.URL("outbox") + "&ssh-config=false", "WAREHOUSE=" + servers.Postgres(t), "PSQLRC=" + os.DevNull}
	case "cloudtrail.md":
		bin, bucket := t.TempDir(), servers.VersityGW(t)
		if err := os.Symlink(servers.Program(t, "python-iceberg"), filepath.Join(bin, "python3")); err != nil {
			t.Fatal(err)
		}
		env := append(servers.AWSEnvironment(bucket.Endpoint), "TRAIL=s3://"+bucket.Name, "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
		newConsole(t, dir, env...).run(consoleStep{command: `sluice cp examples/trail "$TRAIL"`, shown: "copied 5 files …\n"})
		return env
	}
	return nil
}
