package sftp

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/store"
	"example.com/sluice/store/internal/remote"
	"example.com/sluice/store/storetest"
)

func TestMain(m *testing.M) {
	// No test may reach the keys, agent or known hosts of whoever runs it.
	for _, name := range []string{"HOME", "USERPROFILE", "SSH_AUTH_SOCK", "SLUICE_SFTP_PASSWORD", "SLUICE_SFTP_HOST", "SLUICE_SFTP_PASSPHRASE"} {
		os.Unsetenv(name)
	}
	servers.MainWithoutLeaks(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func optionsFor(t *testing.T, f servers.SFTPFolder) Options {
	t.Helper()
	key, err := os.ReadFile(f.KeyFile)
	must(t, err)
	return Options{Host: f.Host, User: f.User, PrivateKey: key, HostKey: ssh.FingerprintSHA256(f.HostKeys[0])}
}

func openAt(t *testing.T, root string, opts Options) *Store {
	t.Helper()
	s, err := Open(t.Context(), root, opts)
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Store {
		f := servers.SFTP(t)
		return openAt(t, f.Dir+"/not/yet", optionsFor(t, f))
	}, storetest.Quirks{})
}

func TestSpellingsOfOneFileHaveOneID(t *testing.T) {
	f := servers.SFTP(t)
	must(t, os.Mkdir(f.Dir+"/in", 0o755))
	must(t, os.WriteFile(f.Dir+"/in/a", nil, 0o644))
	must(t, os.Symlink("in", f.Dir+"/link"))
	fromHome, err := filepath.Rel(filepath.Dir(f.KeyFile), f.Dir)
	must(t, err)
	for target, rest := range map[string]string{f.Dir: "in/a", f.Dir + "/in/a": "", f.Dir + "/link/": "a", "~/" + fromHome + "/in/../in": "a"} {
		s, name, err := OpenExisting(t.Context(), target, optionsFor(t, f))
		must(t, err)
		if want := "sftp://" + f.User + "@" + f.Host + f.Dir + "/in/a"; s.ID(name+rest) != want {
			t.Errorf("%s gives %s, want %s", target, s.ID(name+rest), want)
		}
		s.Close()
	}
	if _, _, err := OpenExisting(t.Context(), "/login.pub", optionsFor(t, f)); !errors.Is(err, store.ErrNotFound) || !strings.Contains(err.Error(), "/~/login.pub") {
		t.Errorf("a path that is only in the login folder gives %v", err)
	}
}

func TestLinks(t *testing.T) {
	f, outside := servers.SFTP(t), t.TempDir()
	must(t, os.WriteFile(outside+"/file", []byte("abc"), 0o644))
	for name, target := range map[string]string{"file": outside + "/file", "folder": outside, "circle": ".", "dangling": "none"} {
		must(t, os.Symlink(target, f.Dir+"/"+name))
	}
	s := openAt(t, f.Dir, optionsFor(t, f))
	var good, bad []string
	must(t, s.ReadFolder(t.Context(), store.FolderRequest{}, func(entry store.Entry) error {
		if entry.Err != nil {
			bad = append(bad, entry.Key)
		} else {
			good = append(good, entry.Key)
		}
		return nil
	}))
	slices.Sort(good)
	if slices.Sort(bad); !slices.Equal(good, []string{"file", "folder/"}) || !slices.Equal(bad, []string{"circle/", "dangling"}) {
		t.Errorf("followed %q and refused %q", good, bad)
	}
	if err := s.Put(t.Context(), "folder/new/x", strings.NewReader(""), store.PutOptions{}); !errors.Is(err, store.ErrBadKey) {
		t.Errorf("writing through a link that leads out gives %v", err)
	}
}

// readerFunc lets a test act at one point of a stream.
type readerFunc func()

func (f readerFunc) Read([]byte) (int, error) { f(); return 0, io.EOF }

func TestBrokenConnectionIsMadeAgain(t *testing.T) {
	f := servers.SFTP(t)
	relay := servers.NewRelay(t, f.Host, 0)
	opts := optionsFor(t, f)
	opts.Host = relay.Host
	s, want := store.Retrying(openAt(t, f.Dir, opts)), storetest.Noise(12<<20)
	size := store.PutOptions{Size: int64(len(want)), ModTime: time.Unix(1e9, 0)}

	err := s.Put(t.Context(), "big", io.MultiReader(bytes.NewReader(want[:1<<20]), readerFunc(relay.Cut), bytes.NewReader(want[1<<20:])), size)
	if !errors.Is(err, store.ErrTransient) {
		t.Errorf("a cut upload gives %v", err)
	}
	must(t, s.Put(t.Context(), "big", bytes.NewReader(want), size))
	version, err := s.Stat(t.Context(), "big")
	if must(t, err); !version.ModTime.Equal(size.ModTime) {
		t.Errorf("the file is dated %v", version.ModTime)
	}

	body, err := s.Open(t.Context(), version, 0, version.Size)
	must(t, err)
	defer body.Close()
	got, err := io.ReadAll(io.MultiReader(io.LimitReader(body, 1<<20), readerFunc(relay.Cut), body))
	if err != nil || !bytes.Equal(got, want) {
		t.Errorf("a cut download gives %d bytes, %v", len(got), err)
	}
}

func TestFileThatGrowsDuringAReadFails(t *testing.T) {
	f := servers.SFTP(t)
	must(t, os.WriteFile(f.Dir+"/log", make([]byte, inFlight), 0o644))
	s := openAt(t, f.Dir, optionsFor(t, f))
	version, err := s.Stat(t.Context(), "log")
	must(t, err)
	body, err := s.Open(t.Context(), version, 0, version.Size)
	must(t, err)
	defer body.Close()
	must(t, os.Truncate(f.Dir+"/log", inFlight+1))
	if _, err := io.ReadFull(body, make([]byte, version.Size)); !errors.Is(err, store.ErrChanged) {
		t.Errorf("error is %v", err)
	}
}

func TestUnfinishedFilesAreHiddenAndRemoved(t *testing.T) {
	f := servers.SFTP(t)
	s := openAt(t, f.Dir, optionsFor(t, f))
	must(t, os.WriteFile(f.Dir+"/"+remote.TempStem("a")+"KILLED", nil, 0o644))
	must(t, s.ReadFolder(t.Context(), store.FolderRequest{}, func(entry store.Entry) error { return errors.New(entry.Key + " is listed") }))
	must(t, s.DiscardPartial(t.Context(), "a"))

	ctx, cancel := context.WithCancel(t.Context())
	err := s.Put(ctx, "b", io.MultiReader(readerFunc(cancel), strings.NewReader("x")), store.PutOptions{Size: 1})
	if left, _ := os.ReadDir(f.Dir); !errors.Is(err, context.Canceled) || len(left) > 0 {
		t.Errorf("a cancelled Put gives %v and leaves %v", err, left)
	}
}
