package sftp

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"example.com/sluice/store"
)

// ErrUntrusted is [store.ErrUntrusted].
var ErrUntrusted = store.ErrUntrusted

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

func (l *login) newTrust(opts Options) (t *trust, err error) {
	option := "host-key"
	if l.role.jump {
		option = "jump-host-key"
	}
	switch {
	case opts.HostKey != "":
		t = trustFingerprint(l.address, opts.HostKey, option)
	case opts.KnownHosts != "":
		t, err = trustFiles(l.address, []string{opts.KnownHosts}, opts.KnownHosts, option)
	default:
		named := strings.Fields(l.config.get("UserKnownHostsFile"))
		files := slices.Concat(l.expand(named...), existing([]string{inSSHFolder("known_hosts"), "/etc/ssh/ssh_known_hosts"}))
		t, err = trustFiles(l.address, files, "~/.ssh/known_hosts", option)
	}
	if err == nil && l.weak {
		t.algorithms = append(t.algorithms, ssh.InsecureKeyAlgoDSA) //nolint:staticcheck // it was asked for
	}
	return t, err
}

// trustFiles goes by known_hosts files. Errors advise adding to one of them, or giving an option.
func trustFiles(address string, files []string, addTo, option string) (*trust, error) {
	known, err := knownhosts.New(files...)
	if err != nil {
		return nil, err
	}
	check := func(host string, remote net.Addr, key ssh.PublicKey) error {
		return explainKey(known(host, remote, key), address, key, addTo, option)
	}
	onFile := algorithmsOnFile(known, address)
	// What is on file may be an authority's key, which vouches only for certificates.
	certificates := []string{ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01}
	return &trust{check: check, algorithms: slices.Concat(onFile, keyAlgorithms(), certificates), expectsKey: len(onFile) > 0}, nil
}

func trustFingerprint(address, fingerprint, option string) *trust {
	fingerprint = "SHA256:" + strings.TrimRight(strings.TrimPrefix(fingerprint, "SHA256:"), "=")
	return &trust{algorithms: keyAlgorithms(), expectsKey: true, check: func(_ string, _ net.Addr, key ssh.PublicKey) error {
		if ssh.FingerprintSHA256(key) == fingerprint {
			return nil
		}
		return untrustedError(fmt.Sprintf("the host key of %s is %s, which is not the %s given. Ask the server's owner whether it has changed",
			address, ssh.FingerprintSHA256(key), option))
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

func explainKey(err error, address string, key ssh.PublicKey, file, option string) error {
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
	}
	return untrustedError(fmt.Sprintf("%s is an unknown host, with the key %s. If its owner confirms that fingerprint, give the URL the option %s=%s, or add this line to %s: %s",
		address, shown, option, ssh.FingerprintSHA256(key), file, knownhosts.Line([]string{address}, key)))
}
