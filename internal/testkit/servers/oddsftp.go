package servers

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
)

// SFTPOddities are the ways in which vendors' servers depart from OpenSSH.
type SFTPOddities struct {
	// DeletesOnRead deletes a file when it is closed after reading.
	DeletesOnRead bool
	// DeletesOnStat deletes a file that is described while it is open for reading.
	DeletesOnStat bool
	// RenameError, if set, answers every rename. Otherwise only a free name can be renamed to.
	RenameError error
	// Collects takes a file away when it is closed after writing.
	Collects bool
	// MaxOpen, if set, is how many files may be open before permission is denied.
	MaxOpen int
	// Algorithms, where set, are the only ones offered.
	Algorithms ssh.Config
	// Password is by default "secret".
	Password string
	// ForwardsTo is the one address that it connects to as a jump host.
	ForwardsTo string
}

// An OddSFTP serves a new local folder as its root, to any user with its password or any key.
type OddSFTP struct {
	SFTPOddities
	Host, HostKey, Dir string

	mu      sync.Mutex
	reading map[string]int
	open    int
	seen    SFTPSeen
}

// SFTPSeen is what a server's clients have done.
type SFTPSeen struct {
	// Reads and Collected hold the paths of files.
	Reads, Collected []string
	Users, Passwords []string
}

// Seen returns what has happened so far.
func (s *OddSFTP) Seen() SFTPSeen {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seen
}

func (s *OddSFTP) note(list *[]string, item string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*list = append(*list, item)
}

// URL returns the URL of a path, with the password and the host key. More options may follow an &.
func (s *OddSFTP) URL(path string) string {
	return "sftp://feeds:" + s.Password + "@" + s.Host + "/" + path + "?host-key=" + s.HostKey
}

// StartOddSFTP serves until the test ends.
func StartOddSFTP(t testing.TB, odd SFTPOddities) *OddSFTP {
	t.Helper()
	odd.Password = cmp.Or(odd.Password, "secret")
	_, private, keyErr := ed25519.GenerateKey(nil)
	hostKey, signerErr := ssh.NewSignerFromKey(private)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err := errors.Join(keyErr, signerErr, err); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	s := &OddSFTP{
		SFTPOddities: odd, Host: listener.Addr().String(), HostKey: ssh.FingerprintSHA256(hostKey.PublicKey()),
		Dir: t.TempDir(), reading: map[string]int{},
	}
	config := &ssh.ServerConfig{
		Config:            odd.Algorithms,
		PublicKeyCallback: func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) { return nil, nil },
		PasswordCallback: func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
			if s.note(&s.seen.Passwords, string(password)); string(password) != odd.Password {
				return nil, errors.New("wrong")
			}
			return nil, nil
		},
	}
	config.AddHostKey(hostKey)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go s.serve(conn, config)
		}
	}()
	return s
}

func (s *OddSFTP) serve(conn net.Conn, config *ssh.ServerConfig) {
	login, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	s.note(&s.seen.Users, login.User())
	go ssh.DiscardRequests(requests)
	for offer := range channels {
		if offer.ChannelType() == "direct-tcpip" {
			go s.forward(offer)
		} else if channel, requests, err := offer.Accept(); err == nil {
			if subsystem := <-requests; subsystem != nil && subsystem.Reply(true, nil) == nil {
				files := oddFiles{s}
				_ = sftp.NewRequestServer(channel, sftp.Handlers{FileGet: files, FilePut: files, FileCmd: files, FileList: files}).Serve()
			}
		}
	}
}

func (s *OddSFTP) forward(offer ssh.NewChannel) {
	var to struct {
		Host string
		Port uint32
		Rest []byte `ssh:"rest"`
	}
	if ssh.Unmarshal(offer.ExtraData(), &to) != nil || net.JoinHostPort(to.Host, strconv.Itoa(int(to.Port))) != s.ForwardsTo {
		_ = offer.Reject(ssh.Prohibited, "not that one")
		return
	}
	far, err := net.Dial("tcp", s.ForwardsTo)
	if err != nil {
		_ = offer.Reject(ssh.ConnectionFailed, err.Error())
		return
	}
	defer far.Close()
	if near, requests, err := offer.Accept(); err == nil {
		go ssh.DiscardRequests(requests)
		go func() { _, _ = io.Copy(near, far); near.Close() }()
		_, _ = io.Copy(far, near)
	}
}

// oddFiles answers the requests of SFTP.
type oddFiles struct{ *OddSFTP }

func (s oddFiles) local(path string) string { return filepath.Join(s.Dir, path) }

type oddFile struct {
	*os.File
	server oddFiles
	path   string
	reads  bool
}

func (s oddFiles) openFile(path string, flags int) (*oddFile, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.MaxOpen > 0 && s.open == s.MaxOpen {
		return nil, sftp.ErrSSHFxPermissionDenied
	}
	file, err := os.OpenFile(s.local(path), flags, 0o644)
	if err != nil {
		return nil, asOpenSSH(err)
	}
	if s.open++; flags == os.O_RDONLY {
		s.reading[path]++
		s.seen.Reads = append(s.seen.Reads, path)
	}
	return &oddFile{file, s, path, flags == os.O_RDONLY}, nil
}

func (f *oddFile) Close() error {
	s := f.server
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open--; f.reads {
		s.reading[f.path]--
	}
	if (f.reads && s.DeletesOnRead || !f.reads && s.Collects) && os.Remove(f.Name()) == nil && !f.reads {
		s.seen.Collected = append(s.seen.Collected, f.path)
	}
	return f.File.Close()
}

func (s oddFiles) Fileread(r *sftp.Request) (io.ReaderAt, error) {
	return s.openFile(r.Filepath, os.O_RDONLY)
}

func (s oddFiles) Filewrite(r *sftp.Request) (io.WriterAt, error) {
	return s.openFile(r.Filepath, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
}

func (s oddFiles) Filecmd(r *sftp.Request) error {
	switch path := s.local(r.Filepath); r.Method {
	case "Rename":
		if _, err := os.Lstat(s.local(r.Target)); err == nil || s.RenameError != nil {
			return cmp.Or[error](s.RenameError, sftp.ErrSSHFxFailure)
		}
		return asOpenSSH(os.Rename(path, s.local(r.Target)))
	case "Mkdir":
		return asOpenSSH(os.Mkdir(path, 0o755))
	case "Remove", "Rmdir":
		return asOpenSSH(os.Remove(path))
	}
	return sftp.ErrSSHFxOpUnsupported
}

type infos []fs.FileInfo

func (l infos) ListAt(into []fs.FileInfo, offset int64) (int, error) {
	if offset >= int64(len(l)) {
		return 0, io.EOF
	}
	return copy(into, l[offset:]), nil
}

func (s oddFiles) Filelist(r *sftp.Request) (sftp.ListerAt, error) {
	path := s.local(r.Filepath)
	if r.Method != "List" {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.DeletesOnStat && s.reading[r.Filepath] > 0 {
			_ = os.Remove(path)
		}
		info, err := os.Stat(path)
		return infos{info}, asOpenSSH(err)
	}
	var found infos
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			found = append(found, info)
		}
	}
	return found, asOpenSSH(err)
}

// asOpenSSH gives the codes that OpenSSH would.
func asOpenSSH(err error) error {
	switch {
	case errors.Is(err, syscall.ENOTDIR):
		return sftp.ErrSSHFxNoSuchFile
	case errors.Is(err, syscall.ENAMETOOLONG):
		return sftp.ErrSSHFxBadMessage
	case errors.Is(err, fs.ErrNotExist):
		return sftp.ErrSSHFxNoSuchFile
	}
	return err
}
