package ftp

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/textproto"
	"strings"

	"github.com/jlaffaye/ftp"

	"example.com/sluice/store"
	"example.com/sluice/store/internal/remote"
)

var errBusy = fmt.Errorf("%w: the server takes no login now", store.ErrTransient)

// A login is all that it takes to connect to a server.
type login struct {
	scheme, address, user, password string
	// shared stands in for a password that was not given.
	shared   remote.EnvPassword
	security Security
	tls      *tls.Config // nil if the security is Plain
}

func newLogin(opts Options) (*login, error) {
	l := &login{scheme: "ftps", address: strings.ToLower(opts.Host), user: cmp.Or(opts.User, "anonymous"), password: opts.Password, security: opts.Security}
	if _, _, err := net.SplitHostPort(l.address); err != nil {
		port := "21"
		if opts.Security == ImplicitTLS {
			port = "990"
		}
		l.address = net.JoinHostPort(strings.Trim(l.address, "[]"), port)
	}
	switch {
	case strings.ContainsAny(l.user+l.password, "\r\n"):
		return nil, errors.New("the user or the password holds a line break")
	case l.password == "" && l.user == "anonymous":
		l.password = "anonymous"
	case l.password == "" && !opts.IgnoreEnvironment:
		l.shared = remote.PasswordFromEnv("SLUICE_FTP")
	}
	if opts.Security == Plain {
		l.scheme = "ftp"
		return l, nil
	}
	host, _, _ := net.SplitHostPort(l.address)
	l.tls = &tls.Config{ServerName: host}
	if opts.Authorities != nil {
		if l.tls.RootCAs = x509.NewCertPool(); !l.tls.RootCAs.AppendCertsFromPEM(opts.Authorities) {
			return nil, errors.New("the file of authorities holds no certificate in PEM form")
		}
	}
	return l, nil
}

// dial connects and logs in. With listHidden, folders are read with LIST -a.
func (l *login) dial(ctx context.Context, listHidden bool) (*conn, error) {
	c := newConn(l)
	defer context.AfterFunc(ctx, c.cut)()
	options := []ftp.DialOption{ftp.DialWithDialFunc(c.dial), ftp.DialWithDebugOutput(&c.replies), ftp.DialWithForceListHidden(listHidden)}
	switch l.security {
	case ExplicitTLS:
		options = append(options, ftp.DialWithExplicitTLS(c.tls))
	case ImplicitTLS:
		options = append(options, ftp.DialWithTLS(c.tls))
	}
	said, err := c.replies.during(func() (err error) {
		c.ServerConn, err = ftp.Dial(l.address, options...)
		return err
	})
	if err != nil {
		c.cut()
		return nil, cmp.Or(ctx.Err(), explainDial(err, strings.Contains(said, "AUTH TLS\r\n")))
	}
	c.control.patience = silence
	password := l.password
	if l.shared.IsSet() {
		password, err = l.shared.For(l.address, "")
	}
	if err == nil {
		err = l.explainLogin(c.Login(l.user, password), password)
	}
	if err != nil {
		c.cut()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return c, nil
}

func explainDial(err error, askedForTLS bool) error {
	reply, answered := errors.AsType[*textproto.Error](err)
	socket, _ := errors.AsType[*net.OpError](err)
	switch {
	case answered && reply.Code >= 500 && askedForTLS:
		return fmt.Errorf("the server does not offer TLS (%s); ftp:// goes without, and hides neither the password nor the files", words(reply))
	case answered:
		return fmt.Errorf("%w: %s", errBusy, words(reply))
	case socket != nil && socket.Op == "dial":
		return err
	case errors.As(err, new(tls.RecordHeaderError)):
		return errors.New("the server does not start with TLS; add ?implicit=false to the URL")
	}
	return cmp.Or(untrusted(err), fmt.Errorf("%w: the server gave no greeting (%v); if it starts with TLS, use ftps:// with ?implicit", store.ErrTransient, err)) //nolint:errorlint // its kind would mislead
}

func untrusted(err error) error {
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		return fmt.Errorf("%w; if the server has a private authority, add ?ca-file=PATH to the URL", err)
	}
	return nil
}

// explainLogin quotes the server, unless that would quote the password.
func (l *login) explainLogin(err error, password string) error {
	if err == nil || isBroken(err) {
		return cmp.Or(untrusted(err), classify(err))
	}
	text := words(err)
	if password != "" {
		text = strings.ReplaceAll(text, password, "***")
	}
	switch reply, _ := errors.AsType[*textproto.Error](err); {
	case untrusted(err) != nil:
		return untrusted(err)
	case reply != nil && reply.Code < 500, mentions(text, "too many", "maximum", "limit"):
		return fmt.Errorf("%w: %s", errBusy, text)
	case l.security == Plain && mentions(text, "tls", "ssl", "encrypt"):
		return fmt.Errorf("%w for %s (%s); use ftps://", store.ErrRefused, l.user, text)
	}
	return fmt.Errorf("%w for %s (%s). Check the user, then give its password in credentials or SLUICE_FTP_PASSWORD", store.ErrRefused, l.user, text)
}
