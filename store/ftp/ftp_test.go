package ftp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/store"
	"example.com/sluice/store/internal/remote"
	"example.com/sluice/store/storetest"
)

func TestMain(m *testing.M) {
	os.Unsetenv("SLUICE_FTP_PASSWORD")
	os.Unsetenv("SLUICE_FTP_HOST")
	servers.MainWithoutLeaks(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func optionsFor(t *testing.T, f servers.FTPFolder) Options {
	authorities, err := os.ReadFile(f.Certificate)
	must(t, err)
	opts := Options{Host: f.Host, User: servers.FTPUser, Password: servers.FTPPassword, Authorities: authorities, InPlace: f.NoRename}
	if f.Plain {
		opts.Security = Plain
	} else if f.Implicit {
		opts.Security = ImplicitTLS
	}
	return opts
}

func openAt(t *testing.T, root string, opts Options) *Store {
	t.Helper()
	s, err := Open(t.Context(), root, opts)
	must(t, err)
	t.Cleanup(func() { s.Close() })
	s.now = func() time.Time { return time.Now().AddDate(0, 0, 1) } // no minute is waited out
	return s
}

func start(t *testing.T, odd servers.FTPOddities) (servers.FTPFolder, *Store) {
	f := servers.FTP(t, odd)
	return f, openAt(t, f.Path, optionsFor(t, f))
}

var (
	noFacts = []string{"MLSD", "MLST"}
	ancient = []string{"MLSD", "MLST", "MDTM", "MFMT", "SIZE", "EPSV", "REST"}
)

func TestConformance(t *testing.T) {
	for name, odd := range map[string]servers.FTPOddities{
		"explicit TLS":               {DemandsReuse: true},
		"implicit TLS":               {Implicit: true},
		"plain":                      {Plain: true},
		"no MLSD and no replacing":   {Plain: true, Lacks: noFacts, NoReplace: true},
		"ancient":                    {Plain: true, Lacks: ancient},
		"no renaming and few logins": {Plain: true, NoRename: true, MaxLogins: 2},
	} {
		t.Run(name, func(t *testing.T) {
			storetest.Run(t, func(t *testing.T) store.Store {
				f := servers.FTP(t, odd)
				return openAt(t, f.Path+"/not/yet", optionsFor(t, f))
			}, storetest.Quirks{})
		})
	}
}

func TestConformanceOnVSFTPD(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Store {
		f := servers.VSFTPD(t)
		opts := optionsFor(t, f)
		opts.User, opts.Password = "", ""
		return openAt(t, f.Path+"/not/yet", opts)
	}, storetest.Quirks{})
}

func read(ctx context.Context, s store.Store, key string) ([]byte, error) {
	version, err := s.Stat(ctx, key)
	if err != nil {
		return nil, err
	}
	body, err := s.Open(ctx, version, 0, version.Size)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

func TestLoginErrorsNameTheCause(t *testing.T) {
	secure, plain := optionsFor(t, servers.FTP(t, servers.FTPOddities{DemandsReuse: true})), optionsFor(t, servers.FTP(t, servers.FTPOddities{Plain: true}))
	for want, change := range map[string]func(*Options){
		"?ca-file=":           func(o *Options) { o.Authorities = nil },
		"localhost":           func(o *Options) { o.Host = strings.Replace(o.Host, "127.0.0.1", "localhost", 1) },
		"SLUICE_FTP_PASSWORD": func(o *Options) { o.Password = "hunter2" },
		"use ftps://":         func(o *Options) { o.Security = Plain },
		"?implicit=false":     func(o *Options) { o.Security = ImplicitTLS },
		"does not offer TLS":  func(o *Options) { o.Host = plain.Host },
		"line break":          func(o *Options) { o.Password = "hunter2\r\nDELE a" },
	} {
		opts := secure
		change(&opts)
		_, err := Open(t.Context(), "/", opts)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("error is %v; want %q in it", err, want)
		}
	}
}

func TestPasswordFromTheEnvironmentGoesToOneServer(t *testing.T) {
	t.Setenv("SLUICE_FTP_PASSWORD", servers.FTPPassword)
	first, second := optionsFor(t, servers.FTP(t, servers.FTPOddities{Plain: true})), optionsFor(t, servers.FTP(t, servers.FTPOddities{Implicit: true}))
	first.Password, second.Password = "", ""
	openAt(t, "/", first)
	if _, err := Open(t.Context(), "/", second); !errors.Is(err, store.ErrRefused) || !strings.Contains(err.Error(), "no other server") {
		t.Errorf("a second server gives %v", err)
	}
	first.IgnoreEnvironment = true
	if _, err := Open(t.Context(), "/", first); !errors.Is(err, store.ErrRefused) {
		t.Errorf("without the environment: %v", err)
	}
}

func TestSpellingsOfOneFileHaveOneID(t *testing.T) {
	f := servers.FTP(t, servers.FTPOddities{Plain: true})
	must(t, os.WriteFile(f.Dir+"/a", nil, 0o644))
	for target, rest := range map[string]string{f.Path: "a", f.Path + "/a": "", "~" + f.Path + "/./": "a"} {
		s, name, err := OpenExisting(t.Context(), target, optionsFor(t, f))
		must(t, err)
		if want := "ftp://feeds@" + f.Host + f.Path + "/a"; s.ID(name+rest) != want {
			t.Errorf("%s gives %s, want %s", target, s.ID(name+rest), want)
		}
		s.Close()
	}
	if _, _, err := OpenExisting(t.Context(), f.Path+"/none/x", optionsFor(t, f)); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("a missing source gives %v", err)
	}
	if _, err := Open(t.Context(), f.Path+"/a", optionsFor(t, f)); !errors.Is(err, remote.ErrNotAFolder) {
		t.Errorf("a file as a destination gives %v", err)
	}
}

func TestNothingIsPassedOverInSilence(t *testing.T) {
	f, s := start(t, servers.FTPOddities{Plain: true, Lacks: noFacts, NoReplace: true})
	for _, folder := range []string{"forbidden", "odd"} {
		must(t, os.Mkdir(f.Dir+"/"+folder, 0o755))
	}
	must(t, errors.Join(os.WriteFile(f.Dir+"/forbidden.csv", nil, 0o644), os.WriteFile(f.Dir+"/odd/garbled", nil, 0o644)))
	if _, err := read(t.Context(), s, "forbidden.csv"); !errors.Is(err, store.ErrDenied) {
		t.Errorf("a forbidden file gives %v", err)
	}
	for folder, want := range map[string]string{"forbidden/": "access denied", "odd/": "something else"} {
		if err := s.ReadFolder(t.Context(), store.FolderRequest{Folder: folder}, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", folder, err)
		}
	}
}

func TestLinks(t *testing.T) {
	for odd, want := range map[*servers.FTPOddities]string{
		{Plain: true}: "[d/a:3 d/circle/:bad d/file:3]",
		{Plain: true, Lacks: noFacts, NoReplace: true}: "[d/a:3 d/circle:bad d/file:3]",
	} {
		f, s := start(t, *odd)
		must(t, errors.Join(os.Mkdir(f.Dir+"/d", 0o755), os.WriteFile(f.Dir+"/d/a", []byte("abc"), 0o644), os.Symlink("a", f.Dir+"/d/file"), os.Symlink(".", f.Dir+"/d/circle")))
		var got []string
		must(t, s.ReadFolder(t.Context(), store.FolderRequest{}, func(store.Entry) error { return nil }))
		must(t, s.ReadFolder(t.Context(), store.FolderRequest{Folder: "d/"}, func(e store.Entry) error {
			if e.Err != nil {
				got = append(got, e.Key+":bad")
			} else {
				got = append(got, fmt.Sprint(e.Key, ":", e.Size))
			}
			return nil
		}))
		if slices.Sort(got); fmt.Sprint(got) != want {
			t.Errorf("%+v lists %v", *odd, got)
		}
	}
}

func TestFileIsNotReadWithinItsMinute(t *testing.T) {
	f, s := start(t, servers.FTPOddities{Plain: true, Lacks: ancient})
	must(t, os.WriteFile(f.Dir+"/a", []byte("x"), 0o644))
	version, err := s.Stat(t.Context(), "a")
	must(t, err)
	for age, waits := range map[time.Duration]bool{10 * time.Second: true, 10*time.Second - 5*time.Hour: true, 61 * time.Second: false} {
		s.now = func() time.Time { return version.ModTime.Add(age) }
		ctx, cancel := context.WithCancel(t.Context())
		if waits {
			time.AfterFunc(100*time.Millisecond, cancel)
		}
		if _, err := s.Open(ctx, version, 0, 1); (err != nil) != waits {
			t.Errorf("at the age of %v: %v", age, err)
		}
		cancel()
	}
}

func TestReadersTakeTurnsAtOneLogin(t *testing.T) {
	f, driver := start(t, servers.FTPOddities{Plain: true, MaxLogins: 1})
	s, want := store.Retrying(driver), storetest.Noise(3*window)
	must(t, os.WriteFile(f.Dir+"/a", want, 0o644))
	version, err := s.Stat(t.Context(), "a")
	must(t, err)
	idle, err := s.Open(t.Context(), version, 0, version.Size)
	must(t, err)
	defer idle.Close()
	var group errgroup.Group
	for range 20 {
		group.Go(func() error {
			_, err := read(t.Context(), s, "a")
			return err
		})
	}
	must(t, group.Wait())
	if got, err := io.ReadAll(idle); err != nil || !bytes.Equal(got, want) {
		t.Errorf("the reader that lay idle got %d bytes, %v", len(got), err)
	}
}

func TestRangeOfALargeFile(t *testing.T) {
	f, s := start(t, servers.FTPOddities{DemandsReuse: true})
	want := storetest.Noise(8 << 20)
	must(t, os.WriteFile(f.Dir+"/a", want, 0o644))
	version, err := s.Stat(t.Context(), "a")
	must(t, err)
	for _, r := range [][2]int64{{5, 10}, {1 << 20, 3 << 20}, {8<<20 - 9, 4}} {
		body, err := s.Open(t.Context(), version, r[0], r[1])
		must(t, err)
		if got, err := io.ReadAll(body); err != nil || !bytes.Equal(got, want[r[0]:][:r[1]]) {
			t.Errorf("%v gives %d bytes, %v", r, len(got), err)
		}
	}
}

func TestFileThatGoesWhenReadIsNotTakenForMissing(t *testing.T) {
	f, s := start(t, servers.FTPOddities{Plain: true, DeletesOnRead: true})
	must(t, os.WriteFile(f.Dir+"/a", []byte("abc"), 0o644))
	if got, err := read(t.Context(), s, "a"); string(got) != "abc" || !errors.Is(err, store.ErrConsumed) {
		t.Errorf("read %q, %v", got, err)
	}
}

func TestRefusedRenameKeepsTheOldFile(t *testing.T) {
	f := servers.FTP(t, servers.FTPOddities{Plain: true, NoRename: true})
	opts := optionsFor(t, f)
	opts.InPlace = false
	must(t, os.WriteFile(f.Dir+"/a", []byte("old"), 0o644))
	err := openAt(t, f.Path, opts).Put(t.Context(), "a", strings.NewReader("new"), store.PutOptions{Size: 3})
	left, _ := os.ReadDir(f.Dir)
	if got, _ := os.ReadFile(f.Dir + "/a"); err == nil || !strings.Contains(err.Error(), "?in-place") || string(got) != "old" || len(left) != 1 {
		t.Errorf("%v, leaving %q among %v", err, got, left)
	}
}

func TestUnfinishedFilesAreHiddenAndRemoved(t *testing.T) {
	f, s := start(t, servers.FTPOddities{Plain: true})
	must(t, os.WriteFile(remote.TempPath(f.Dir+"/a"), nil, 0o644))
	must(t, s.ReadFolder(t.Context(), store.FolderRequest{}, func(entry store.Entry) error { return errors.New(entry.Key + " is listed") }))
	must(t, s.DiscardPartial(t.Context(), "a"))
	if left, _ := os.ReadDir(f.Dir); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

var factLines = map[string]entry{
	"Type=FILE;Size=3;Modify=20260102030405.678; a; b ": {
		name: "a; b ", kind: file, size: 3, modified: time.Date(2026, 1, 2, 3, 4, 5, 678e6, time.UTC), exact: true,
	},
	"type=file;size=3;  a":                  {name: " a", kind: file, size: 3},
	"type=cdir;unique=1; outbox":            {name: "outbox", unique: "1"},
	"type=dir;sizd=4096; d":                 {name: "d", kind: folder},
	"type=OS.unix=slink:/a b;size=4; link":  {name: "link", kind: link, size: 4},
	"-rw-r--r-- 1 a a 3 Jan  2 03:04 a.csv": {},
}

func TestParseFacts(t *testing.T) {
	for line, want := range factLines {
		if got, err := parseFacts(line); got != want || (err != nil) != (want == entry{}) {
			t.Errorf("%q gives %+v, %v", line, got, err)
		}
	}
}

func FuzzParseFacts(f *testing.F) {
	for line := range factLines {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if e, err := parseFacts(text); err == nil && (e.name == "" || e.exact && e.size < 0) {
			t.Errorf("%q gives %+v", text, e)
		}
		if e, err := parseFacts("type=file;size=1; " + text); text != "" && (err != nil || e.name != text) {
			t.Errorf("the name %q comes back as %q, %v", text, e.name, err)
		}
	})
}
