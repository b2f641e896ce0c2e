package servers

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	_ "embed"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"
)

// FTPProgram comes with pyftpdlib, and lies beside the Python that has it.
const FTPProgram = "ftpbench"

// The dummy login of every FTP server here.
const (
	FTPUser     = "feeds"
	FTPPassword = "testsecret"
)

//go:embed ftpd.py
var ftpScript string

// FTPOddities say how a server behaves. The zero value demands explicit TLS, and
// has every command. Any server refuses names with "forbidden" in them without
// saying why, and garbles the lines of LIST that have "garbled" in them.
type FTPOddities struct {
	Plain, Implicit bool
	// DemandsReuse refuses a transfer that does not resume a TLS session, as vsftpd does.
	DemandsReuse bool
	// Lacks are commands, such as MLSD.
	Lacks []string
	// NoReplace renames only to a free name, as IIS does.
	NoRename, NoReplace bool
	DeletesOnRead       bool
	// MaxLogins, if set, bounds the connections.
	MaxLogins int
	// Latency is added to each command.
	Latency time.Duration
}

// An FTPFolder is a local folder that pyftpdlib serves.
type FTPFolder struct {
	FTPOddities
	Host string
	// Dir is the folder's path here, and Path is that on the server.
	Dir, Path string
	// Certificate is a file with the server's, which signs itself.
	Certificate string
}

// URL returns the URL of a path in the folder, with the password.
func (f FTPFolder) URL(path string) string {
	rest := FTPUser + ":" + FTPPassword + "@" + f.Host + f.Path + "/" + path
	if f.Plain {
		return "ftp://" + rest
	}
	return fmt.Sprintf("ftps://%s?ca-file=%s&implicit=%t", rest, f.Certificate, f.Implicit)
}

var ftpServers sync.Map // of *shared[FTPFolder], by their oddities

// FTP returns a new, empty folder.
func FTP(t testing.TB, odd FTPOddities) FTPFolder {
	t.Helper()
	Program(t, FTPProgram)
	server, _ := ftpServers.LoadOrStore(fmt.Sprint(odd), new(shared[FTPFolder]))
	return server.(*shared[FTPFolder]).get(t, func() (FTPFolder, error) { return StartFTP(odd) }).below(t)
}

// below returns a new folder in a server's root.
func (f FTPFolder) below(t testing.TB) FTPFolder {
	t.Helper()
	dir, err := os.MkdirTemp(f.Dir, "test")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	f.Dir, f.Path = dir, "/"+filepath.Base(dir)
	return f
}

// StartFTP serves a new, empty folder as its root, until [Run] returns or [StopAll] is called.
func StartFTP(odd FTPOddities) (f FTPFolder, err error) {
	program, lookErr := exec.LookPath(FTPProgram)
	program, linkErr := filepath.EvalSymlinks(program)
	dir, dirErr := tempFolder("ftp")
	port, portErr := freePort()
	if err := errors.Join(lookErr, linkErr, dirErr, portErr); err != nil {
		return f, err
	}
	f = FTPFolder{FTPOddities: odd, Host: "127.0.0.1:" + port, Dir: filepath.Join(dir, "root"), Certificate: filepath.Join(dir, "server.pem")}
	settings, err := json.Marshal(struct {
		FTPOddities
		Port, Root, Certificate, User, Password string
	}{odd, port, f.Dir, f.Certificate, FTPUser, FTPPassword})
	if err := errors.Join(err, os.Mkdir(f.Dir, 0o755), writeCertificate(f.Certificate)); err != nil {
		return f, err
	}
	cmd := exec.Command(filepath.Join(filepath.Dir(program), "python"), "-I", "-c", ftpScript, string(settings))
	return f, launch(cmd, syscall.SIGKILL, listening(port))
}

// StopAll stops the servers of a program that is no test.
func StopAll() { Run(noTests{}) }

type noTests struct{}

func (noTests) Run() int { return 0 }

// writeCertificate writes one for the loopback address, followed by its key.
func writeCertificate(path string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 0, 1)}
	template.Subject.CommonName = "test"
	certificate, certificateErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...)
	return errors.Join(certificateErr, err, os.WriteFile(path, text, 0o600))
}
