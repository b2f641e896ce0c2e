package readonce

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/store"
	"example.com/sluice/store/sftp"
	"example.com/sluice/store/storetest"
)

func TestMain(m *testing.M) { servers.MainWithoutLeaks(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start returns a server, its driver, and the versions of the files a and d/b.
func start(t *testing.T, odd servers.SFTPOddities, body []byte) (server *servers.OddSFTP, driver store.Tree, a, b store.Object) {
	server = servers.StartOddSFTP(t, odd)
	driver, err := sftp.Open(t.Context(), "/", sftp.Options{Host: server.Host, User: "feeds", Password: server.Password, HostKey: server.HostKey})
	must(t, err)
	t.Cleanup(func() { driver.Close() })
	if body != nil {
		must(t, errors.Join(os.WriteFile(server.Dir+"/a", body, 0o644), os.Mkdir(server.Dir+"/d", 0o755), os.WriteFile(server.Dir+"/d/b", body, 0o644)))
		a, _ = driver.Stat(t.Context(), "a")
		b, _ = driver.Stat(t.Context(), "d/b")
	}
	return server, driver, a, b
}

func read(t *testing.T, s store.Store, version store.Object, offset, length int64) ([]byte, error) {
	body, err := store.Retrying(s).Open(t.Context(), version, offset, length)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

func spool(t *testing.T, driver store.Tree, folder string, fetches bool) *Spool {
	s, err := NewSpool(driver, folder, fetches)
	must(t, err)
	return s
}

func list(t *testing.T, s store.Tree, folder string) (keys []string) {
	must(t, s.ReadFolder(t.Context(), store.FolderRequest{Folder: folder}, func(e store.Entry) error {
		keys = append(keys, e.Key)
		return nil
	}))
	slices.Sort(keys)
	return keys
}

func TestGuardConforms(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Store {
		_, driver, _, _ := start(t, servers.SFTPOddities{}, nil)
		return NewGuard(driver, t.TempDir())
	}, storetest.Quirks{})
}

func TestGuardKeepsAllOfAFileThatGoesWhenPartIsRead(t *testing.T) {
	want, folder := storetest.Noise(5<<20), t.TempDir()
	_, driver, a, b := start(t, servers.SFTPOddities{DeletesOnRead: true}, want)
	guard := NewGuard(driver, folder)
	for _, version := range []store.Object{a, b, a} {
		_, err := read(t, guard, version, 0, 10)
		if !errors.Is(err, store.ErrConsumed) || errors.Is(err, store.ErrNotFound) || !strings.Contains(err.Error(), "kept at "+folder) {
			t.Errorf("%s gives %v", version.Key, err)
		}
	}
	s := spool(t, driver, folder, false)
	if got, err := read(t, s, b, 0, b.Size); err != nil || !bytes.Equal(got, want) || len(s.Kept()) != 2 {
		t.Errorf("%d bytes, %v, among %v", len(got), err, s.Kept())
	}
}

func TestGuardAfterTheServerHasSeemedToKeepFiles(t *testing.T) {
	server, driver, a, b := start(t, servers.SFTPOddities{}, storetest.Noise(5<<20))
	guard := NewGuard(driver, t.TempDir())
	_, err := read(t, guard, a, 0, a.Size)
	must(t, err)

	body, err := guard.Open(t.Context(), b, 0, b.Size)
	must(t, errors.Join(err, os.Remove(server.Dir+"/d/b"), os.Remove(server.Dir+"/a")))
	if n, err := io.Copy(io.Discard, body); n != b.Size || err != nil {
		t.Errorf("the only copy of a file ends after %d bytes with %v", n, err)
	}
	if _, err := read(t, guard, a, 0, a.Size); !errors.Is(err, store.ErrConsumed) {
		t.Errorf("a second read of a file that has gone gives %v", err)
	}
	if _, err := read(t, guard, store.Object{Key: "never opened"}, 0, 0); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("a file that left by itself gives %v", err)
	}
}

func TestFileThatGrewAndWentIsNotTakenForWhole(t *testing.T) {
	server, driver, a, b := start(t, servers.SFTPOddities{}, storetest.Noise(5<<20))
	guard := NewGuard(driver, t.TempDir())
	_, err := read(t, guard, a, 0, a.Size)
	must(t, err)
	body, err := guard.Open(t.Context(), b, 0, b.Size)
	must(t, errors.Join(err, os.Truncate(server.Dir+"/d/b", b.Size+1), os.Remove(server.Dir+"/d/b")))
	if _, err := io.Copy(io.Discard, body); !errors.Is(err, store.ErrConsumed) {
		t.Errorf("error is %v", err)
	}
}

func TestSpoolOpensEachFileOnceAndOutlivesItsProcess(t *testing.T) {
	want, folder := storetest.Noise(3<<20), t.TempDir()
	server, driver, a, b := start(t, servers.SFTPOddities{DeletesOnRead: true, DeletesOnStat: true, MaxOpen: 1}, want)
	if _, err := read(t, spool(t, driver, folder, false), a, 0, 1); !errors.Is(err, ErrNotFetched) {
		t.Errorf("a preview gives %v", err)
	}
	s := spool(t, driver, folder, true)
	var group errgroup.Group
	for offset := range int64(8) {
		group.Go(func() error {
			got, err := read(t, s, []store.Object{a, b}[offset%2], offset, 5)
			if err == nil && !bytes.Equal(got, want[offset:][:5]) {
				err = fmt.Errorf("from %d it reads %x", offset, got)
			}
			return err
		})
	}
	must(t, group.Wait())
	must(t, errors.Join(os.Remove(server.Dir+"/d"), os.WriteFile(server.Dir+"/a", []byte("newer"), 0o644)))

	s = spool(t, driver, folder, true)
	stated, err := s.Stat(t.Context(), "a")
	if keys := fmt.Sprint(list(t, s, ""), list(t, s, "d/")); err != nil || keys != "[a d/] [d/b]" || stated.Version() != a.Version() {
		t.Errorf("it lists %s, and a is %v, %v", keys, stated, err)
	}
	if got, err := read(t, s, b, 0, b.Size); err != nil || !bytes.Equal(got, want) || len(server.Seen().Reads) != 2 {
		t.Errorf("%d bytes, %v, after the reads %q", len(got), err, server.Seen().Reads)
	}
	must(t, errors.Join(s.Delete(t.Context(), a), s.Release(b)))
	left, _ := os.ReadDir(folder)
	if stated, err := s.Stat(t.Context(), "a"); err != nil || stated.Size != 5 || len(left) > 0 {
		t.Errorf("afterwards a is %v, %v, and %v is left", stated, err, left)
	}
}

func TestFileLostToACrashFailsByName(t *testing.T) {
	server, driver, a, b := start(t, servers.SFTPOddities{DeletesOnRead: true}, []byte("x"))
	folder := t.TempDir()
	for _, version := range []store.Object{a, b} {
		must(t, spool(t, driver, folder, true).placeOf(version).announce())
	}
	must(t, os.Remove(server.Dir+"/a"))
	s := spool(t, driver, folder, true)
	if _, err := read(t, s, a, 0, 1); !errors.Is(err, store.ErrConsumed) || !slices.Contains(list(t, s, ""), "a") {
		t.Errorf("a lost file gives %v", err)
	}
	if got, err := read(t, s, b, 0, 1); err != nil || string(got) != "x" {
		t.Errorf("a file that the server still has gives %q, %v", got, err)
	}
	must(t, os.WriteFile(filepath.Join(folder, "x.json"), []byte(`{"format":2}`), 0o600))
	if _, err := NewSpool(driver, folder, true); err == nil {
		t.Error("a newer format was read")
	}
}
