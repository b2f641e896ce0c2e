package sftp

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"example.com/sluice/store"
)

// ErrUntrusted means that a server's host key is unknown, changed or revoked.
// Nothing has been sent to it. It is a kind of [store.ErrDenied].
var ErrUntrusted = fmt.Errorf("%w: the server is not trusted", store.ErrDenied)

type untrustedError string

func (e untrustedError) Error() string { return string(e) }
func (e untrustedError) Unwrap() error { return ErrUntrusted }

// trust decides whether a server is the one that was meant.
type trust struct {
	check ssh.HostKeyCallback
	// algorithms are those of the host keys to ask for, the likeliest first.
	algorithms []string
	// expectsKey says that some key of this server is trusted. A server has
	// several, and shows only the first that the client asks for.
	expectsKey bool
}

// keyAlgorithms are in OpenSSH's order, so that we show the fingerprint that ssh would.
func keyAlgorithms() []string {
	return []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
		ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA,
	}
}

// keyType returns the type of the keys that an algorithm signs with.
func keyType(algorithm string) string {
	return strings.NewReplacer(ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSA, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA).Replace(algorithm)
}

func newTrust(address string, opts Options) (*trust, error) {
	if opts.HostKey != "" {
		return trustFingerprint(address, opts.HostKey), nil
	}
	files := []string{opts.KnownHosts}
	if opts.KnownHosts == "" {
		files = slices.DeleteFunc([]string{inSSHFolder("known_hosts"), "/etc/ssh/ssh_known_hosts"}, func(file string) bool {
			_, err := os.Stat(file)
			return err != nil
		})
	}
	known, err := knownhosts.New(files...)
	if err != nil {
		return nil, err
	}
	check := func(host string, remote net.Addr, key ssh.PublicKey) error {
		return explainKey(known(host, remote, key), address, key, opts.KnownHosts)
	}
	onFile := algorithmsOnFile(known, address)
	// What is on file may be an authority's key, which vouches only for certificates.
	certificates := []string{ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01}
	return &trust{check: check, algorithms: slices.Concat(onFile, keyAlgorithms(), certificates), expectsKey: len(onFile) > 0}, nil
}

func trustFingerprint(address, fingerprint string) *trust {
	fingerprint = "SHA256:" + strings.TrimRight(strings.TrimPrefix(fingerprint, "SHA256:"), "=")
	return &trust{algorithms: keyAlgorithms(), expectsKey: true, check: func(_ string, _ net.Addr, key ssh.PublicKey) error {
		if ssh.FingerprintSHA256(key) == fingerprint {
			return nil
		}
		return untrustedError(fmt.Sprintf("the host key of %s is %s, which is not the host-key given. Ask the server's owner whether it has changed",
			address, ssh.FingerprintSHA256(key)))
	}}
}

// algorithmsOnFile looks up a key that no server has, to be told which ones this one has.
func algorithmsOnFile(known ssh.HostKeyCallback, address string) []string {
	blank, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	miss, ok := errors.AsType[*knownhosts.KeyError](known(address, &net.TCPAddr{}, blank))
	if !ok {
		return nil
	}
	return slices.DeleteFunc(keyAlgorithms(), func(algorithm string) bool {
		return !slices.ContainsFunc(miss.Want, func(k knownhosts.KnownKey) bool { return k.Key.Type() == keyType(algorithm) })
	})
}

func explainKey(err error, address string, key ssh.PublicKey, file string) error {
	if err == nil {
		return nil
	}
	shown := fmt.Sprintf("%s %s", key.Type(), ssh.FingerprintSHA256(key))
	miss, ok := errors.AsType[*knownhosts.KeyError](err)
	switch {
	case !ok:
		return untrustedError(fmt.Sprintf("the host key of %s (%s) is refused: %v", address, shown, err))
	case len(miss.Want) > 0:
		return untrustedError(fmt.Sprintf("the host key of %s has changed to %s, so another machine may be posing as it. If its owner confirms the new key, replace line %d of %s",
			address, shown, miss.Want[0].Line, miss.Want[0].Filename))
	case file == "":
		file = "~/.ssh/known_hosts"
	}
	return untrustedError(fmt.Sprintf("%s is an unknown host, with the key %s. If its owner confirms that fingerprint, give the URL the option host-key=%s, or add this line to %s: %s",
		address, shown, ssh.FingerprintSHA256(key), file, knownhosts.Line([]string{address}, key)))
}
