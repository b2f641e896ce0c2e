package cli_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/sluice/internal/cli"
	"example.com/sluice/internal/testkit/servers"
)

// outcome runs a command that may fail, and returns all that it prints.
func outcome(t *testing.T, state string, args ...string) (status int, output string) {
	var printed, stderr bytes.Buffer
	status = cli.Run(t.Context(), append(args, "--state", state), nil, &printed, &stderr)
	return status, printed.String() + stderr.String()
}

// mailbox returns a server that deletes what is read. Its second file widens the
// first one's column, so that a load has to read that again.
func mailbox(t *testing.T) *servers.OddSFTP {
	server := servers.StartOddSFTP(t, servers.SFTPOddities{DeletesOnRead: true, DeletesOnStat: true, MaxOpen: 1})
	if err := errors.Join(os.WriteFile(server.Dir+"/a.csv", []byte("n\n01\n2\n"), 0o644), os.WriteFile(server.Dir+"/b.csv", []byte("n\nx\n"), 0o644)); err != nil {
		t.Fatal(err)
	}
	return server
}

func filesIn(folder string) int {
	entries, _ := os.ReadDir(folder)
	return len(entries)
}

func TestReadOnceOpensEachFileOnceAndOnlyToDeliverIt(t *testing.T) {
	server, state, file := mailbox(t), t.TempDir(), filepath.Join(t.TempDir(), "rows.sqlite")
	url := server.URL("") + "&read-once"
	load := []string{"load", url, "--to", file, "--table", "t", "--settle", "0s"}
	for _, preview := range [][]string{{"check", "--source", server.URL("")}, {"check", url}, {"ls", url}, {"scan", url}, append(load, "--dry-run")} {
		if outcome(t, state, preview...); server.Seen().Reads != nil {
			t.Fatalf("%s read %q", preview, server.Seen().Reads)
		}
	}
	succeed(t, state, load...)
	if rows := numberFrom(t, file, "select count(*) from t"); rows != 3 || len(server.Seen().Reads) != 2 || filesIn(state+"/kept") != 0 {
		t.Errorf("%d rows after the reads %q, with %d files kept", rows, server.Seen().Reads, filesIn(state+"/kept"))
	}
	if status, output := outcome(t, state, "cp", url, t.TempDir(), "--mirror"); status != 2 || !strings.Contains(output, "read-once") {
		t.Errorf("a mirror gives status %d: %s", status, output)
	}
}

func TestFilesThatAServerDeletesAreKeptUntilDelivered(t *testing.T) {
	server, state, out := mailbox(t), t.TempDir(), t.TempDir()
	status, output := outcome(t, state, "cp", server.URL(""), out, "--settle", "0s")
	if status != 1 || !strings.Contains(output, "a.csv") || !strings.Contains(output, "b.csv") || !strings.Contains(output, "?read-once") {
		t.Fatalf("status %d: %s", status, output)
	}
	// A folder in the way fails one file, which must stay kept.
	if err := os.MkdirAll(out+"/b.csv/x", 0o755); err != nil {
		t.Fatal(err)
	}
	again := []string{"cp", server.URL("") + "&read-once", out, "--settle", "0s"}
	if status, output := outcome(t, state, again...); status != 1 || filesIn(state+"/kept") != 2 {
		t.Fatalf("status %d, with %d files kept: %s", status, filesIn(state+"/kept"), output)
	}
	if err := os.RemoveAll(out + "/b.csv"); err != nil {
		t.Fatal(err)
	}
	succeed(t, state, again...)
	a, _ := os.ReadFile(out + "/a.csv")
	b, _ := os.ReadFile(out + "/b.csv")
	if string(a)+string(b) != "n\n01\n2\nn\nx\n" || filesIn(state+"/kept") != 0 {
		t.Errorf("the copies are %q and %q, with %d files kept", a, b, filesIn(state+"/kept"))
	}
}

func TestReadOnceWithAnArchive(t *testing.T) {
	server, state, out, archive := mailbox(t), t.TempDir(), t.TempDir(), t.TempDir()
	if err := os.Chtimes(server.Dir+"/a.csv", time.Time{}, time.Unix(1e9, 0)); err != nil {
		t.Fatal(err)
	}
	// The other file is too new to archive, so it stays kept, beside its label.
	succeed(t, state, "cp", server.URL("")+"&read-once", out, "--archive-to", archive, "--settle", "0s")
	if filesIn(out) != 2 || filesIn(archive) != 1 || filesIn(state+"/kept") != 2 || len(server.Seen().Reads) != 2 {
		t.Errorf("%d copies, %d archived and %d kept, after the reads %q", filesIn(out), filesIn(archive), filesIn(state+"/kept"), server.Seen().Reads)
	}
}

func TestDataLakeFileMustBeStill(t *testing.T) {
	// The file is empty when it is first listed, and is flushed soon after.
	flushed := sync.OnceValue(func() time.Time { return time.Now().Add(200 * time.Millisecond) })
	lake := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, written := "", time.Unix(1e9, 0).UTC()
		if time.Now().After(flushed()) {
			body = "whole"
		}
		if r.URL.Path != "/c" {
			w.Header().Set("Etag", fmt.Sprintf(`"v%d"`, len(body)))
			http.ServeContent(w, r, "", written, strings.NewReader(body))
			return
		}
		fmt.Fprintf(w, "<EnumerationResults><Blobs><Blob><Name>a</Name><Properties><Last-Modified>%s</Last-Modified><Etag>v%d</Etag>"+
			"<Content-Length>%[2]d</Content-Length><ResourceType>file</ResourceType></Properties></Blob></Blobs><NextMarker/></EnumerationResults>",
			written.Format(http.TimeFormat), len(body))
	}))
	defer lake.Close()
	out := t.TempDir()
	succeed(t, t.TempDir(), "cp", "az://c/?anonymous&endpoint="+lake.URL, out, "--settle", "400ms")
	if got, err := os.ReadFile(out + "/a"); string(got) != "whole" {
		t.Errorf("the copy is %q, %v", got, err)
	}
}

func TestManifestsAndArchivesOnTheSameServerNeedNoOptionsOfTheirOwn(t *testing.T) {
	server := servers.SFTP(t)
	bare := "sftp://" + server.User + "@" + server.Host + server.Dir
	if err := errors.Join(os.Mkdir(server.Dir+"/out", 0o755), os.WriteFile(server.Dir+"/out/a.csv", []byte("n\n1\n"), 0o644),
		setTimes(server.Dir, time.Now().Add(-time.Hour))); err != nil {
		t.Fatal(err)
	}
	succeed(t, t.TempDir(), "cp", server.URL("out"), server.URL("in"), "--settle", "0s", "--manifest", bare+"/lists", "--archive-to", bare+"/done")
	for folder, want := range map[string]int{"out": 0, "in": 1, "lists": 1, "done": 1} {
		if got := filesIn(server.Dir + "/" + folder); got != want {
			t.Errorf("%s holds %d files, want %d", folder, got, want)
		}
	}
}
