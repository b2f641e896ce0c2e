package sftp

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/store"
	"example.com/sluice/store/storetest"
)

func tryLogin(t *testing.T, opts Options) error {
	s, err := Open(t.Context(), "~", opts)
	if err == nil {
		s.Close()
	}
	return err
}

func newSigner(t *testing.T) ssh.Signer {
	_, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	signer, err := ssh.NewSignerFromKey(private)
	must(t, err)
	return signer
}

// serve hands each connection to handle until the test ends.
func serve(t *testing.T, network, address string, handle func(net.Conn)) string {
	listener, err := net.Listen(network, address)
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go handle(conn)
		}
	}()
	return listener.Addr().String()
}

func TestHostKeys(t *testing.T) {
	f := servers.SFTP(t)
	opts := optionsFor(t, f)
	opts.HostKey, opts.KnownHosts = "", filepath.Join(t.TempDir(), "known_hosts")
	withHosts := func(line string) error {
		must(t, os.WriteFile(opts.KnownHosts, []byte(line+"\n"), 0o600))
		return tryLogin(t, opts)
	}
	refused := func(err error, words string) {
		t.Helper()
		if !errors.Is(err, ErrUntrusted) || !strings.Contains(err.Error(), words) {
			t.Fatalf("error is %v; want %q in it", err, words)
		}
	}
	unknown := withHosts("")
	refused(unknown, "host-key="+ssh.FingerprintSHA256(f.HostKeys[0]))
	_, advice, _ := strings.Cut(unknown.Error(), "known_hosts: ")
	must(t, withHosts(advice))
	must(t, withHosts(knownhosts.Line([]string{f.Host}, f.HostKeys[1])))
	refused(withHosts(knownhosts.Line([]string{f.Host}, newSigner(t).PublicKey())), "has changed")
	refused(withHosts(advice+"\n@revoked "+advice), "revoked")

	opts.HostKey = ssh.FingerprintSHA256(f.HostKeys[1])
	must(t, tryLogin(t, opts))
	opts.HostKey = ssh.FingerprintSHA256(newSigner(t).PublicKey())
	refused(tryLogin(t, opts), ssh.FingerprintSHA256(f.HostKeys[0]))
}

func TestKeys(t *testing.T) {
	opts := optionsFor(t, servers.SFTP(t))
	plain := opts.PrivateKey
	key, err := ssh.ParseRawPrivateKey(plain)
	must(t, err)
	denied := func(words string) {
		t.Helper()
		if err := tryLogin(t, opts); !errors.Is(err, store.ErrDenied) || !strings.Contains(err.Error(), words) {
			t.Errorf("error is %v; want %q in it", err, words)
		}
	}

	locked, err := ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("open"))
	must(t, err)
	opts.PrivateKey = pem.EncodeToMemory(locked)
	denied("locked")
	opts.Passphrase = "open"
	must(t, tryLogin(t, opts))
	opts.PrivateKey = []byte("ssh-ed25519 AAAA")
	denied("public half")
	opts.PrivateKey = nil
	denied("no key or password")

	t.Run("agent", func(t *testing.T) {
		keyring := agent.NewKeyring()
		must(t, keyring.Add(agent.AddedKey{PrivateKey: key}))
		t.Setenv("SSH_AUTH_SOCK", serve(t, "unix", t.TempDir()+"/s", func(conn net.Conn) { _ = agent.ServeAgent(keyring, conn) }))
		must(t, tryLogin(t, opts))
	})
	t.Run("home", func(t *testing.T) {
		t.Setenv("HOME", t.TempDir())
		must(t, os.Mkdir(inSSHFolder(""), 0o700))
		must(t, os.WriteFile(inSSHFolder("id_ed25519"), plain, 0o600))
		must(t, tryLogin(t, opts))
	})
}

// plainServer takes a password or any key, and offers no extensions, as many vendors' servers do.
func plainServer(t *testing.T, check func(password string) bool) Options {
	must(t, sftp.SetSFTPExtensions())
	config := &ssh.ServerConfig{PasswordCallback: func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
		if !check(string(password)) {
			return nil, errors.New("wrong")
		}
		return nil, nil
	}}
	config.PublicKeyCallback = func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) { return nil, nil }
	hostKey, files := newSigner(t), sftp.InMemHandler()
	config.AddHostKey(hostKey)
	host := serve(t, "tcp", "127.0.0.1:0", func(conn net.Conn) {
		_, channels, requests, err := ssh.NewServerConn(conn, config)
		if err != nil {
			return
		}
		go ssh.DiscardRequests(requests)
		for offer := range channels {
			if channel, requests, err := offer.Accept(); err == nil {
				_ = (<-requests).Reply(true, nil)
				_ = sftp.NewRequestServer(channel, files).Serve()
			}
		}
	})
	return Options{Host: host, User: "feeds", Password: "right", HostKey: ssh.FingerprintSHA256(hostKey.PublicKey())}
}

func TestServerWithoutExtensions(t *testing.T) {
	s := openAt(t, "/out", plainServer(t, func(password string) bool { return password == "right" }))
	for _, size := range []int{10, 20} {
		must(t, s.Put(t.Context(), "a/b", strings.NewReader(string(storetest.Noise(size))), store.PutOptions{Size: int64(size)}))
		if version, err := s.Stat(t.Context(), "a/b"); err != nil || version.Size != int64(size) {
			t.Errorf("after a Put of %d bytes: %v, %v", size, version, err)
		}
	}
}

func TestPasswordFromTheEnvironmentIsALastResort(t *testing.T) {
	shared := rand.Text() // a password stays with its first server for as long as the process lives
	t.Setenv("SLUICE_SFTP_PASSWORD", shared)
	var sent atomic.Int64
	opts := plainServer(t, func(password string) bool { sent.Add(1); return password == shared })
	opts.Password = ""
	must(t, tryLogin(t, opts))
	opts.PrivateKey = optionsFor(t, servers.SFTP(t)).PrivateKey
	if must(t, tryLogin(t, opts)); sent.Load() != 1 {
		t.Error("the password went to a server that takes the key")
	}
}

func TestRefusedPasswordIsNotRepeated(t *testing.T) {
	var logins atomic.Int64
	s := openAt(t, "/", plainServer(t, func(string) bool { return logins.Add(1) == 1 }))
	s.link.current.session.drop()
	for range 3 {
		if _, err := s.Stat(t.Context(), "a"); !errors.Is(err, store.ErrDenied) || strings.Contains(err.Error(), "right") {
			t.Errorf("error is %v", err)
		}
	}
	if logins.Load() != 2 {
		t.Errorf("the password was sent %d times", logins.Load())
	}
}
