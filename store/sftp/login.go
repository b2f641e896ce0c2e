package sftp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kevinburke/ssh_config"
	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"example.com/sluice/store"
	"example.com/sluice/store/internal/remote"
)

const connectTimeout = 15 * time.Second

// ErrRefused is [store.ErrRefused].
var ErrRefused = store.ErrRefused

// A login is all that it takes to connect to a server.
type login struct {
	address, user, password string
	// shared stands in for a password that was not given.
	shared remote.EnvPassword
	keys   []ssh.Signer
	// chosen is how many of the keys come before the agent's, since a server allows only a few tries.
	chosen int
	// agent is the socket of an ssh-agent to ask for more keys.
	agent  string
	trust  *trust
	weak   bool
	role   role
	config hostConfig
	// via is the jump host to go through, or nil.
	via *login
	// note follows a failure to connect.
	note string
}

func newLogin(opts Options) (*login, error) {
	// The library lacks a few of OpenSSH's settings. Those may not matter to this host.
	file, unread := readConfig(opts.ConfigFile)
	host, _ := splitPort(opts.Host)
	config := hostConfig{file, host}
	jumps := cmp.Or(opts.Jump, config.get("ProxyJump"))
	if jumps == "none" {
		jumps = ""
	}
	ambient := jumps == "" || !opts.OwnLoginForJump

	var via *login
	for jump := range strings.FieldsFuncSeq(jumps, func(c rune) bool { return c == ',' }) {
		hop := opts
		hop.User, hop.Host = "", strings.TrimPrefix(strings.TrimSpace(jump), "ssh://")
		if at := strings.LastIndexByte(hop.Host, '@'); at >= 0 {
			hop.User, hop.Host = hop.Host[:at], hop.Host[at+1:]
		}
		hop.Password, hop.HostKey = opts.JumpPassword, opts.JumpHostKey
		next, err := newHop(file, hop, role{jump: true, ambient: ambient})
		if err != nil {
			return nil, err
		}
		next.via, via = via, next
	}
	l, err := newHop(file, opts, role{ambient: ambient})
	if err != nil {
		return nil, err
	}
	switch l.via = via; {
	case unread != nil:
		l.note = fmt.Sprintf(". OpenSSH's settings were not used: %v", unread)
	case via == nil && config.get("ProxyCommand") != "":
		l.note = ". The ProxyCommand in OpenSSH's settings is not run; use ProxyJump, or add ?jump=HOST to the URL"
	}
	return l, nil
}

// A role is the part that one host plays.
type role struct {
	jump bool
	// ambient lets it be offered this machine's own keys and password.
	ambient bool
}

func newHop(file *ssh_config.Config, opts Options, r role) (l *login, err error) {
	l = &login{password: opts.Password, weak: opts.WeakCrypto, role: r}
	if l.config, l.address, l.user, err = locate(file, opts.Host, opts.User); err != nil {
		return nil, err
	}
	passphrase := opts.Passphrase
	if r.ambient {
		passphrase = cmp.Or(passphrase, os.Getenv("SLUICE_SFTP_PASSPHRASE"))
	}
	if len(opts.PrivateKey) > 0 {
		key, err := parseKey(opts.PrivateKey, passphrase)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", store.ErrDenied, err)
		}
		l.keys = append(l.keys, key)
	}
	if r.ambient && opts.Password == "" && (r.jump || l.keys == nil) {
		l.addOwnKeys(passphrase)
	}
	if r.ambient && opts.Password == "" && !r.jump {
		l.shared = remote.PasswordFromEnv("SLUICE_SFTP")
	}
	l.trust, err = l.newTrust(opts)
	return l, err
}

// addOwnKeys passes over those that are missing or locked, as ssh does in a batch.
func (l *login) addOwnKeys(passphrase string) {
	read := func(files ...string) (found int) {
		for _, file := range files {
			if text, err := os.ReadFile(file); err == nil {
				if key, err := parseKey(text, passphrase); err == nil {
					l.keys, found = append(l.keys, key), found+1
				}
			}
		}
		return found
	}
	named := l.expand(l.config.all("IdentityFile")...)
	allRead := read(named...) == len(named) // one that is not may be held by the agent
	l.chosen = len(l.keys)
	only := len(named) > 0 && strings.EqualFold(l.config.get("IdentitiesOnly"), "yes")
	if !only {
		read(inSSHFolder("id_ed25519"), inSSHFolder("id_ecdsa"), inSSHFolder("id_rsa"))
	}
	if !only || !allRead {
		l.agent = os.Getenv("SSH_AUTH_SOCK")
	}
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
		return nil, nil, fmt.Errorf("%w%s", err, l.note)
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

// reach connects to the server's port, through any jump host.
func (l *login) reach(ctx context.Context) (net.Conn, error) {
	if l.via == nil {
		return (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", l.address)
	}
	jump, err := l.via.handshakeWithTrustedKey(ctx)
	if err != nil {
		return nil, fmt.Errorf("at the jump host %s: %w", l.via.address, err)
	}
	bounded, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn, err := jump.DialContext(bounded, "tcp", l.address)
	if err != nil {
		return nil, fmt.Errorf("%w: the jump host %s did not connect to %s: %w", store.ErrTransient, l.via.address, l.address, err)
	}
	return conn, nil
}

// algorithms returns every safe one, and then the two that the library still
// offers by default, which a server gets only if it has nothing better.
func (l *login) algorithms() ssh.Config {
	safe, weak := ssh.SupportedAlgorithms(), ssh.InsecureAlgorithms()
	if !l.weak {
		weak = ssh.Algorithms{KeyExchanges: []string{ssh.InsecureKeyExchangeDH14SHA1}, MACs: []string{ssh.InsecureHMACSHA196}}
	}
	return ssh.Config{
		KeyExchanges: slices.Concat(safe.KeyExchanges, weak.KeyExchanges),
		Ciphers:      slices.Concat(safe.Ciphers, weak.Ciphers), MACs: slices.Concat(safe.MACs, weak.MACs),
	}
}

func (l *login) handshake(ctx context.Context, algorithms []string, check ssh.HostKeyCallback) (*ssh.Client, error) {
	conn, err := l.reach(ctx)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { conn.Close() })

	keys := l.keys
	if l.agent != "" {
		if socket, err := net.Dial("unix", l.agent); err == nil {
			defer socket.Close()
			held, _ := agent.NewClient(socket).Signers() // an agent that fails is as good as none
			keys = slices.Concat(keys[:l.chosen], held, keys[l.chosen:])
		}
	}
	var withheld error
	config := &ssh.ClientConfig{Config: l.algorithms(), User: l.user, Auth: l.methods(keys, &withheld), HostKeyCallback: check, HostKeyAlgorithms: algorithms}
	secure, channels, requests, err := ssh.NewClientConn(watchedConn{conn}, l.address, config)
	if withheld != nil && err != nil {
		return nil, withheld // the library may have gone on to other methods
	} else if err != nil {
		return nil, l.explain(err, len(keys))
	}
	return ssh.NewClient(secure, channels, requests), nil
}

// methods sends a shared password only to a server that no key has satisfied.
// If that is another server's, it says so in withheld.
func (l *login) methods(keys []ssh.Signer, withheld *error) []ssh.AuthMethod {
	password := func() (string, error) {
		if l.password != "" {
			return l.password, nil
		}
		password, err := l.shared.For(l.address, strings.ToLower(l.config.alias))
		*withheld = err
		return password, err
	}
	answer := func(_, _ string, questions []string, _ []bool) ([]string, error) {
		if len(questions) == 0 {
			return nil, nil
		}
		text, err := password()
		return slices.Repeat([]string{text}, len(questions)), err
	}
	methods := []ssh.AuthMethod{ssh.PasswordCallback(password), ssh.KeyboardInteractive(answer)}
	switch {
	case l.password != "":
		return append(methods, ssh.PublicKeys(keys...))
	case l.shared.IsSet():
		return slices.Insert(methods, 0, ssh.PublicKeys(keys...))
	}
	return []ssh.AuthMethod{ssh.PublicKeys(keys...)}
}

func (l *login) explain(err error, keys int) error {
	if untrusted, ok := errors.AsType[untrustedError](err); ok {
		return untrusted
	}
	// The library gives a refused login no type.
	if text := strings.ToLower(err.Error()); strings.Contains(text, "authenticat") {
		problem := "there is no key or password to offer"
		switch {
		case l.password != "" || l.shared.IsSet():
			problem = "the server refused the password"
		case keys > 0:
			problem = "the server refused the key"
		}
		means := "?key-file=PATH, a key in ssh-agent or SLUICE_SFTP_PASSWORD"
		if l.role.jump {
			means = "a key or the credential jumpPassword"
		} else if !l.role.ambient {
			means = "a key or a password in credentials"
		}
		return fmt.Errorf("%w for %s: %s. Check the user, then give %s", ErrRefused, l.user, problem, means)
	}
	if errors.As(err, new(*ssh.AlgorithmNegotiationError)) {
		if !l.weak {
			return fmt.Errorf("%w; if the server has only old algorithms, add ?weak-crypto to the URL", err)
		}
		return err
	}
	return fmt.Errorf("%w: %w; check that this is the SFTP port, and that the server lets this machine in", store.ErrTransient, err)
}
