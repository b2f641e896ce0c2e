package secret

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func TestCredentialsOpenOnlyAtTheirSite(t *testing.T) {
	key, err := NewKey("a long enough key for this test")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		sealedFor, openedFor string
		opens                bool
	}{
		{"sftp://me@a.example/in", "sftp://me@a.example/out/2026", true},
		{"s3://b/x?endpoint=http://a.example", "s3://b?endpoint=http://a.example", true},
		{"sftp://me@a.example/in", "sftp://me@b.example/in", false},
		{"sftp://me@a.example/in", "sftp://me@a.example:2222/in", false},
		{"sftp://me@a.example/in", "sftp://me@a.example/in@b.example/", false},
		{"s3://b/x", "s3://b/x?endpoint=http://b.example", false},
		{"postgres://a.example/d", "postgres://a.example/d?host=b.example", false},
		{"postgres://a.example/d?sslmode=verify-full", "postgres://a.example/d?sslmode=disable", false},
		{"host=a.example", "host=b.example", false},
	} {
		sealed, err := key.Seal(map[string]string{"password": "hunter2"}, c.sealedFor)
		if err != nil || bytes.Contains(sealed, []byte("hunter2")) {
			t.Fatalf("sealed %q, %v", sealed, err)
		}
		opened, err := key.Open(sealed, c.openedFor)
		if (opened["password"] == "hunter2") != c.opens || errors.Is(err, ErrCannotOpen) == c.opens {
			t.Errorf("sealed for %s, opened for %s: %v, %v", c.sealedFor, c.openedFor, opened, err)
		}
	}
}

func TestKeyFileIsPrivateAndLasts(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state", "secret.key")
	load := func(path string) *Key {
		key, err := LoadKey(path)
		if err != nil {
			t.Fatal(err)
		}
		return key
	}
	sealed, _ := load(path).Seal(map[string]string{"a": "b"}, "s3://b")
	if _, err := load(path).Open(sealed, "s3://b"); err != nil {
		t.Errorf("the same file gave another key: %v", err)
	}
	if _, err := load(path+"2").Open(sealed, "s3://b"); !errors.Is(err, ErrCannotOpen) {
		t.Errorf("another key gave %v", err)
	}
	if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the key file has mode %v", info.Mode())
	}
	if _, err := NewKey("short"); err == nil {
		t.Error("a short key was accepted")
	}
}
