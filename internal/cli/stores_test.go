package cli_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/sluice/internal/cli"
	"example.com/sluice/internal/testkit/servers"
)

// TestEveryStoreInEveryDirection takes awkward names from each kind of store to
// each other, and from each into a table.
func TestEveryStoreInEveryDirection(t *testing.T) {
	bucket, dir, state := servers.VersityGW(t), t.TempDir(), t.TempDir()
	servers.SetAWSEnvironment(t, bucket.Endpoint)
	stores := map[string]func(path string) string{
		"local": func(path string) string { return dir + "/" + path },
		"s3":    func(path string) string { return "s3://" + bucket.Name + "/" + path },
		"gs":    servers.GCS(t).URL, "az": servers.Azure(t).URL, "sftp": servers.SFTP(t).URL, "ftps": servers.FTP(t, servers.FTPOddities{}).URL,
	}
	sluice := func(t *testing.T, args ...string) string {
		t.Helper()
		if args[0] != "ls" {
			args = append(args, "--settle", "0s")
		}
		return succeed(t, state, args...)
	}
	want := map[string]string{"a b+c%20#.csv": "n\n1\n", "d=1/é.csv": "n\n2\n", "d=1/.empty": ""}
	seed := t.TempDir()
	for name, body := range want {
		path := filepath.Join(seed, name)
		if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(body), 0o644) != nil {
			t.Fatal("cannot write ", path)
		}
	}

	for from, source := range stores {
		sluice(t, "cp", seed, source("in"))
		for to, destination := range stores {
			t.Run(from+" to "+to, func(t *testing.T) {
				for _, wantCopied := range []int{len(want), 0} {
					var summary struct{ Delivered int }
					lines := strings.Split(strings.TrimSpace(sluice(t, "cp", source("in"), destination("from-"+from), "--json")), "\n")
					if err := json.Unmarshal([]byte(lines[len(lines)-1]), &summary); err != nil || summary.Delivered != wantCopied {
						t.Errorf("want %d files copied, got %q", wantCopied, lines)
					}
				}
				if listed := sluice(t, "ls", destination("from-"+from+"/**/*.csv")); strings.Count(listed, "\n") != 2 {
					t.Errorf("ls gives %q", listed)
				}
				back, got := t.TempDir(), map[string]string{}
				sluice(t, "cp", destination("from-"+from+"/"), back)
				for name := range want {
					if body, err := os.ReadFile(filepath.Join(back, name)); err == nil {
						got[name] = string(body)
					}
				}
				if !maps.Equal(got, want) {
					t.Errorf("the copies are %q", got)
				}
			})
		}
		t.Run(from+" to a table", func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "rows.sqlite")
			// The second run names one of the same files in another way.
			sluice(t, "load", source("in/**/*.csv"), "--to", file, "--table", "t")
			sluice(t, "load", source("in/d=1/é.csv"), "--to", file, "--table", "t")
			if sum := numberFrom(t, file, "select sum(n) from t"); sum != 3 {
				t.Errorf("the rows add up to %d", sum)
			}
		})
	}
}

// succeed runs a command that must exit 0, and returns its standard output.
func succeed(t *testing.T, state string, args ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if status := cli.Run(t.Context(), append(args, "--state", state), nil, &stdout, &stderr); status != 0 {
		t.Fatalf("sluice %q: status %d\n%s", args, status, &stderr)
	}
	return stdout.String()
}

// numberFrom queries an SQLite file.
func numberFrom(t *testing.T, file, query string) (n int) {
	t.Helper()
	db, err := sql.Open("sqlite", file)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if err := db.QueryRow(query).Scan(&n); err != nil {
		t.Fatal(err)
	}
	return n
}
