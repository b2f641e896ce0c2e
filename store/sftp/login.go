package sftp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"example.com/sluice/store"
)

const connectTimeout = 15 * time.Second

// ErrRefused means that a server took no key or password. It is a kind of [store.ErrDenied].
var ErrRefused = fmt.Errorf("%w", store.ErrDenied)

// A login is all that it takes to connect to a server.
type login struct {
	address, user, password string
	// sharedPassword says that the password is from the environment, and so may be another server's.
	sharedPassword bool
	keys           []ssh.Signer
	// agent is the socket of an ssh-agent to ask for more keys.
	agent string
	trust *trust
}

func newLogin(opts Options) (*login, error) {
	l := &login{address: strings.ToLower(opts.Host), user: opts.User, password: opts.Password}
	if _, _, err := net.SplitHostPort(l.address); err != nil {
		l.address = net.JoinHostPort(strings.Trim(l.address, "[]"), "22")
	}
	if l.user == "" {
		local, err := user.Current()
		if err != nil {
			return nil, errors.New("name a user, as in sftp://user@host/folder")
		}
		l.user = local.Username
	}

	passphrase := cmp.Or(opts.Passphrase, os.Getenv("SLUICE_SFTP_PASSPHRASE"))
	if len(opts.PrivateKey) > 0 {
		key, err := parseKey(opts.PrivateKey, passphrase)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", store.ErrDenied, err)
		}
		l.keys = append(l.keys, key)
	} else if opts.Password == "" {
		l.keys, l.agent = usualKeys(passphrase), os.Getenv("SSH_AUTH_SOCK")
	}
	if l.sharedPassword = l.password == ""; l.sharedPassword {
		l.password = os.Getenv("SLUICE_SFTP_PASSWORD")
	}

	var err error
	l.trust, err = newTrust(l.address, opts)
	return l, err
}

func parseKey(text []byte, passphrase string) (ssh.Signer, error) {
	key, err := ssh.ParsePrivateKey(text)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		if passphrase == "" {
			return nil, errors.New("the private key is locked: set SLUICE_SFTP_PASSPHRASE, or add the key to ssh-agent")
		}
		if key, err = ssh.ParsePrivateKeyWithPassphrase(text, []byte(passphrase)); err != nil {
			return nil, errors.New("the passphrase does not unlock the private key")
		}
	}
	if err != nil {
		return nil, errors.New("the key is not a private key in OpenSSH or PEM form; a .pub file is only its public half, and puttygen converts a .ppk")
	}
	return key, nil
}

// usualKeys passes over those that are missing or locked, as ssh does in a batch.
func usualKeys(passphrase string) (keys []ssh.Signer) {
	for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
		if text, err := os.ReadFile(inSSHFolder(name)); err == nil {
			if key, err := parseKey(text, passphrase); err == nil {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// inSSHFolder returns "" for a user with no home.
func inSSHFolder(name string) string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".ssh", name)
}

// dial connects and logs in. The connection is closed when ctx ends.
func (l *login) dial(ctx context.Context) (*ssh.Client, *sftp.Client, error) {
	transport, err := l.handshakeWithTrustedKey(ctx)
	if err != nil {
		return nil, nil, err
	}
	client, err := sftp.NewClient(transport)
	if err != nil {
		return nil, nil, fmt.Errorf("the server let %s log in, but did not start SFTP: %w", l.user, err)
	}
	return transport, client, nil
}

// handshakeWithTrustedKey asks for the server's other keys if its first is not the one we know.
func (l *login) handshakeWithTrustedKey(ctx context.Context) (*ssh.Client, error) {
	var refusal error
	for algorithms := slices.Clone(l.trust.algorithms); len(algorithms) > 0; {
		var shown string
		transport, err := l.handshake(ctx, algorithms, func(host string, remote net.Addr, key ssh.PublicKey) error {
			shown = key.Type()
			return l.trust.check(host, remote, key)
		})
		if refusal != nil && errors.As(err, new(*ssh.AlgorithmNegotiationError)) {
			break
		}
		if !errors.Is(err, ErrUntrusted) || !l.trust.expectsKey {
			return transport, err
		}
		refusal = cmp.Or(refusal, err)
		asked := len(algorithms)
		if algorithms = slices.DeleteFunc(algorithms, func(a string) bool { return keyType(a) == shown }); len(algorithms) == asked {
			break
		}
	}
	return nil, refusal
}

func (l *login) handshake(ctx context.Context, algorithms []string, check ssh.HostKeyCallback) (*ssh.Client, error) {
	conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", l.address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { conn.Close() })

	keys := l.keys
	if l.agent != "" {
		if socket, err := net.Dial("unix", l.agent); err == nil {
			defer socket.Close()
			held, _ := agent.NewClient(socket).Signers() // an agent that fails is as good as none
			keys = slices.Concat(held, keys)
		}
	}
	config := &ssh.ClientConfig{User: l.user, Auth: l.methods(keys), HostKeyCallback: check, HostKeyAlgorithms: algorithms}
	secure, channels, requests, err := ssh.NewClientConn(watchedConn{conn}, l.address, config)
	if err != nil {
		return nil, l.explain(err, len(keys))
	}
	return ssh.NewClient(secure, channels, requests), nil
}

// methods sends a shared password only to a server that no key has satisfied.
func (l *login) methods(keys []ssh.Signer) (methods []ssh.AuthMethod) {
	if l.password != "" {
		answer := func(_, _ string, questions []string, _ []bool) ([]string, error) {
			return slices.Repeat([]string{l.password}, len(questions)), nil
		}
		methods = append(methods, ssh.Password(l.password), ssh.KeyboardInteractive(answer))
	}
	if l.sharedPassword {
		return slices.Insert(methods, 0, ssh.PublicKeys(keys...))
	}
	return append(methods, ssh.PublicKeys(keys...))
}

func (l *login) explain(err error, keys int) error {
	if untrusted, ok := errors.AsType[untrustedError](err); ok {
		return untrusted
	}
	// The library gives a refused login no type.
	if text := strings.ToLower(err.Error()); strings.Contains(text, "authenticat") {
		problem := "there is no key or password to offer"
		switch {
		case l.password != "":
			problem = "the server refused the password"
		case keys > 0:
			problem = "the server refused the key"
		}
		return fmt.Errorf("%w for %s: %s. Check the user, then give ?key-file=PATH, a key in ssh-agent or SLUICE_SFTP_PASSWORD", ErrRefused, l.user, problem)
	}
	if errors.As(err, new(*ssh.AlgorithmNegotiationError)) {
		return err
	}
	return fmt.Errorf("%w: %w; check that this is the SFTP port, and that the server lets this machine in", store.ErrTransient, err)
}
