package sftp

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/store"
	"example.com/sluice/store/storetest"
)

func startOdd(t *testing.T, odd servers.SFTPOddities) (*servers.OddSFTP, Options) {
	server := servers.StartOddSFTP(t, odd)
	return server, Options{Host: server.Host, User: "feeds", Password: server.Password, HostKey: server.HostKey}
}

func putText(t *testing.T, s store.Store, key, text string) error {
	return s.Put(t.Context(), key, strings.NewReader(text), store.PutOptions{Size: int64(len(text))})
}

func wantWords(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("error is %v; want %q in it", err, words)
	}
}

func TestConformanceOnOddServers(t *testing.T) {
	for name, odd := range map[string]servers.SFTPOddities{
		"one file at a time, deleted if described": {MaxOpen: 1, DeletesOnStat: true},
		"no renaming": {RenameError: sftp.ErrSSHFxPermissionDenied},
	} {
		t.Run(name, func(t *testing.T) {
			storetest.Run(t, func(t *testing.T) store.Store {
				_, opts := startOdd(t, odd)
				opts.InPlace = odd.RenameError != nil
				return openAt(t, "/not/yet", opts)
			}, storetest.Quirks{})
		})
	}
}

func TestRefusedRenameKeepsTheOldFile(t *testing.T) {
	for _, refusal := range []error{sftp.ErrSSHFxPermissionDenied, sftp.ErrSSHFxOpUnsupported, sftp.ErrSSHFxFailure} {
		server, opts := startOdd(t, servers.SFTPOddities{RenameError: refusal})
		must(t, os.WriteFile(server.Dir+"/a", []byte("old"), 0o644))
		wantWords(t, putText(t, openAt(t, "/", opts), "a", "new"), "?in-place")
		left, _ := os.ReadDir(server.Dir)
		if got, _ := os.ReadFile(server.Dir + "/a"); string(got) != "old" || len(left) != 1 {
			t.Errorf("%v leaves %q among %v", refusal, got, left)
		}
	}
}

func TestServerThatCollectsGetsOneTemporaryFileAtMost(t *testing.T) {
	server, opts := startOdd(t, servers.SFTPOddities{Collects: true})
	s := openAt(t, "/", opts)
	var group errgroup.Group
	for i := range 10 {
		group.Go(func() error { wantWords(t, putText(t, s, fmt.Sprint(i), "x"), "?in-place"); return nil })
	}
	must(t, group.Wait())
	opts.InPlace = true
	s = openAt(t, "/", opts)
	must(t, putText(t, s, "a", "x"))
	wantWords(t, s.Put(t.Context(), "short", strings.NewReader("x"), store.PutOptions{Size: 2}), "shorter")
	if got := server.Seen().Collected; len(got) != 2 || got[1] != "/a" {
		t.Errorf("the server collected %q", got)
	}
}

func TestLimitOnOpenFilesIsFound(t *testing.T) {
	for _, limit := range []int{1, 5} {
		server, opts := startOdd(t, servers.SFTPOddities{MaxOpen: limit})
		s, large := openAt(t, "/", opts), storetest.Noise(inFlight)
		must(t, os.WriteFile(server.Dir+"/large", large, 0o644))
		version, err := s.Stat(t.Context(), "large")
		must(t, err)
		idle, err := s.Open(t.Context(), version, 0, version.Size)
		must(t, err)
		var group errgroup.Group
		for i := range 50 {
			group.Go(func() error {
				if err := putText(t, s, fmt.Sprint(i), "x"); err != nil {
					return err
				}
				version, err := s.Stat(t.Context(), fmt.Sprint(i))
				if err == nil {
					_, err = store.HashOf(t.Context(), s, version)
				}
				return err
			})
		}
		must(t, group.Wait())
		if got, err := io.ReadAll(idle); err != nil || !bytes.Equal(got, large) {
			t.Errorf("the reader that lay idle got %d bytes, %v", len(got), err)
		}
	}
}

func TestKeyExchanges(t *testing.T) {
	for exchange, weak := range map[string]bool{ssh.KeyExchangeDHGEXSHA256: false, ssh.KeyExchangeDH16SHA512: false, ssh.InsecureKeyExchangeDH1SHA1: true} {
		_, opts := startOdd(t, servers.SFTPOddities{Algorithms: ssh.Config{KeyExchanges: []string{exchange}}})
		if weak {
			wantWords(t, tryLogin(t, opts), "?weak-crypto")
		}
		opts.WeakCrypto = weak
		must(t, tryLogin(t, opts))
	}
}

func TestPasswordFromTheEnvironmentGoesToOneServer(t *testing.T) {
	for _, named := range []bool{false, true} {
		odd := servers.SFTPOddities{Password: rand.Text()}
		t.Setenv("SLUICE_SFTP_PASSWORD", odd.Password)
		_, owner := startOdd(t, odd)
		other, stranger := startOdd(t, odd)
		if owner.Password, stranger.Password = "", ""; named {
			t.Setenv("SLUICE_SFTP_HOST", owner.Host)
		} else {
			must(t, tryLogin(t, owner))
		}
		err := tryLogin(t, stranger)
		if wantWords(t, err, "is for "+owner.Host); !errors.Is(err, ErrRefused) || other.Seen().Passwords != nil {
			t.Errorf("%v, after sending %q", err, other.Seen().Passwords)
		}
		must(t, tryLogin(t, owner))
	}
}

func TestJumpHost(t *testing.T) {
	server, opts := startOdd(t, servers.SFTPOddities{})
	jump := servers.StartOddSFTP(t, servers.SFTPOddities{Password: "gate", ForwardsTo: server.Host})
	opts.Jump, opts.JumpPassword = "guard@"+jump.Host, jump.Password
	wantWords(t, tryLogin(t, opts), "jump-host-key="+jump.HostKey)
	opts.JumpHostKey = jump.HostKey
	must(t, putText(t, openAt(t, "/", opts), "a", "x"))
	if there, here := jump.Seen(), server.Seen(); fmt.Sprint(there.Users, there.Passwords, here.Users, here.Passwords) != "[guard] [gate] [feeds] [secret]" {
		t.Errorf("the jump host saw %+v, and the server %+v", there, here)
	}

	t.Setenv("HOME", t.TempDir())
	must(t, os.Mkdir(inSSHFolder(""), 0o700))
	must(t, os.WriteFile(inSSHFolder("id_ed25519"), optionsFor(t, servers.SFTP(t)).PrivateKey, 0o600))
	opts.JumpPassword = ""
	must(t, tryLogin(t, opts))
	opts.OwnLoginForJump = true
	wantWords(t, tryLogin(t, opts), "no key or password")
}

func TestOpenSSHSettings(t *testing.T) {
	f := servers.SFTP(t)
	jump := servers.StartOddSFTP(t, servers.SFTPOddities{ForwardsTo: f.Host})
	host, port := splitPort(f.Host)
	_, jumpPort := splitPort(jump.Host)
	t.Setenv("HOME", t.TempDir())
	must(t, os.Mkdir(inSSHFolder(""), 0o700))
	must(t, os.WriteFile(inSSHFolder("my key"), optionsFor(t, f).PrivateKey, 0o600))
	must(t, os.WriteFile(inSSHFolder("hosts"), slices.Concat([]byte("["+host+"]:"+port+" "), ssh.MarshalAuthorizedKey(f.HostKeys[0])), 0o600))
	settings := fmt.Sprintf(`Host vendor
  Port %s
  User %s
  ProxyJump gate
  UserKnownHostsFile %%d/.ssh/hosts
Host gate
  Port %s
  User guard
Host *
  HostName %s
  IdentityFile "~/.ssh/my key"
`, port, f.User, jumpPort, host)
	opts := Options{Host: "vendor", ConfigFile: inSSHFolder("config"), JumpHostKey: jump.HostKey}
	must(t, os.WriteFile(opts.ConfigFile, []byte(settings), 0o600))
	if s := openAt(t, f.Dir, opts); s.ID("") != "sftp://"+f.User+"@vendor"+f.Dir+"/" || fmt.Sprint(jump.Seen().Users) != "[guard]" {
		t.Errorf("the ID is %s, and the jump host saw %+v", s.ID(""), jump.Seen())
	}

	must(t, os.WriteFile(opts.ConfigFile, []byte("Match exec true\n  Port 1\n"), 0o600))
	direct := optionsFor(t, f)
	direct.ConfigFile = opts.ConfigFile
	must(t, tryLogin(t, direct))
	direct.PrivateKey = nil
	wantWords(t, tryLogin(t, direct), "settings were not used")
}
