package servers

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh"
)

// An SFTPFolder is a new, empty local folder that OpenSSH serves to one throwaway key.
type SFTPFolder struct {
	Host, User string
	// Dir is the folder's path, both here and on the server.
	Dir string
	// KeyFile holds the private key that may log in.
	KeyFile string
	// HostKeys are the server's: Ed25519, then ECDSA.
	HostKeys []ssh.PublicKey
}

var sshd shared[SFTPFolder]

// URL returns the URL of a path in the folder. Its options keep a client away
// from the user's own keys, agent and known hosts.
func (f SFTPFolder) URL(path string) string {
	return "sftp://" + f.User + "@" + f.Host + f.Dir + "/" + path + "?key-file=" + f.KeyFile + "&host-key=" + ssh.FingerprintSHA256(f.HostKeys[0])
}

// SFTP returns a folder.
func SFTP(t testing.TB) SFTPFolder {
	t.Helper()
	program := Program(t, "sshd")
	folder := sshd.get(t, func() (SFTPFolder, error) { return startSSHD(program) })
	folder.Dir = t.TempDir()
	return folder
}

func startSSHD(program string) (SFTPFolder, error) {
	dir, dirErr := tempFolder("sshd")
	port, portErr := freePort()
	me, userErr := user.Current()
	_, login, loginErr := ed25519.GenerateKey(nil)
	_, edwards, edwardsErr := ed25519.GenerateKey(nil)
	nist, nistErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(dirErr, portErr, userErr, loginErr, edwardsErr, nistErr); err != nil {
		return SFTPFolder{}, err
	}
	f := SFTPFolder{Host: "127.0.0.1:" + port, User: me.Username, KeyFile: filepath.Join(dir, "login")}
	if _, err := writeKeyPair(f.KeyFile, login); err != nil {
		return f, err
	}
	cmd := exec.Command(program, "-D", "-e", "-f", os.DevNull)
	for _, private := range []crypto.Signer{edwards, nist} {
		path := filepath.Join(dir, rand.Text())
		public, err := writeKeyPair(path, private)
		if err != nil {
			return f, err
		}
		f.HostKeys, cmd.Args = append(f.HostKeys, public), append(cmd.Args, "-h", path)
	}
	for _, option := range []string{
		"ListenAddress=" + f.Host, "AuthorizedKeysFile=" + f.KeyFile + ".pub", "AuthenticationMethods=publickey", "StrictModes=no",
		"PidFile=none", "PermitUserRC=no", "DisableForwarding=yes", "MaxStartups=100",
		"Subsystem=sftp internal-sftp", "ForceCommand=internal-sftp -d " + dir,
	} {
		cmd.Args = append(cmd.Args, "-o", option)
	}
	if os.Geteuid() == 0 { // as root it needs the empty folder that its service would have made
		if err := os.MkdirAll("/run/sshd", 0o755); err != nil {
			return f, err
		}
	}
	return f, launch(cmd, syscall.SIGTERM, listening(port))
}

func writeKeyPair(path string, private crypto.Signer) (ssh.PublicKey, error) {
	block, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		return nil, err
	}
	public, err := ssh.NewPublicKey(private.Public())
	if err != nil {
		return nil, err
	}
	return public, errors.Join(os.WriteFile(path, pem.EncodeToMemory(block), 0o600), os.WriteFile(path+".pub", ssh.MarshalAuthorizedKey(public), 0o600))
}
