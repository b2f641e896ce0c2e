package web

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/a-h/templ"

	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
)

const (
	sessionLife = 7 * 24 * time.Hour
	// linkLife is short because standard output often ends up in a log.
	linkLife = 15 * time.Minute
)

// A session's subject is a token's ID. The token is looked up on each request,
// so revoking it ends its sessions.
type sessions struct {
	service *service.Service
	// cookie differs between services, since those on one host share their cookies.
	cookie string

	// The one-time link has no token. Its session's subject lasts as long as this process.
	code, linkSubject string
	linkExpiry        time.Time
	linkUsed          atomic.Bool
}

func newSessions(s *service.Service) *sessions {
	return &sessions{
		service: s, cookie: fmt.Sprintf("sluice_%.4x", s.SigningKey("cookie name")),
		code: rand.Text(), linkSubject: rand.Text(), linkExpiry: time.Now().Add(linkLife),
	}
}

// start ends the browser's earlier session, which nobody could sign out of afterwards.
func (s *sessions) start(r *request, subject string) error {
	if err := s.revoke(r); err != nil {
		return err
	}
	secret, err := s.service.StartSession(r.ctx, subject, sessionLife)
	if err == nil {
		s.setCookie(r, secret, sessionLife)
	}
	return err
}

// revoke ends the request's session for every copy of its cookie.
func (s *sessions) revoke(r *request) error {
	if cookie, err := r.Cookie(s.cookie); err == nil {
		return s.service.EndSession(r.ctx, cookie.Value)
	}
	return nil
}

// setCookie removes the cookie if life is negative.
func (s *sessions) setCookie(r *request, secret string, life time.Duration) {
	http.SetCookie(r.reply, &http.Cookie{
		Name: s.cookie, Value: secret, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: r.secure(),
	})
}

// tokenOf returns the token that a request's session began with, or [service.ErrBadToken].
func (s *sessions) tokenOf(r *http.Request) (catalog.Token, error) {
	cookie, err := r.Cookie(s.cookie)
	if err != nil {
		return catalog.Token{}, service.ErrBadToken
	}
	subject, err := s.service.SessionSubject(r.Context(), cookie.Value)
	switch {
	case err != nil:
		return catalog.Token{}, err
	case subject == s.linkSubject:
		return catalog.Token{Name: "One-time link"}, nil
	}
	return s.service.Reauthenticate(r.Context(), subject)
}

func (s *sessions) spendLink(code string) bool {
	return subtle.ConstantTimeCompare([]byte(code), []byte(s.code)) == 1 && time.Now().Before(s.linkExpiry) && !s.linkUsed.Swap(true)
}

func (a *app) addSessions() {
	a.handle("GET /signin", anyone, func(r *request) (templ.Component, error) { return signInPage(r.FormValue("next"), nil), nil })
	a.handle("POST /signin", anyone, a.signIn)
	a.handle("GET /signin/once", anyone, a.signInOnce)
	a.handle("POST /signout", anyone, a.signOut)
}

func (a *app) signIn(r *request) (templ.Component, error) {
	next := r.FormValue("next")
	token, err := a.service.Authenticate(r.ctx, strings.TrimSpace(r.PostFormValue("token")))
	if errors.Is(err, service.ErrBadToken) {
		r.status = http.StatusUnauthorized
		return signInPage(next, errors.New("that token is wrong, or has been revoked")), nil
	} else if err != nil {
		return nil, err
	}
	if !regexp.MustCompile(`^/[a-z][\w/-]*(\?.*)?$`).MatchString(next) { // only one of our own pages
		next = "/"
	}
	return r.goTo(next, a.sessions.start(r, token.ID))
}

func (a *app) signInOnce(r *request) (templ.Component, error) {
	switch {
	case a.sessions.spendLink(r.FormValue("code")):
		return r.goTo("/", a.sessions.start(r, a.sessions.linkSubject))
	case visitorOf(r.ctx).Name != "":
		return r.goTo("/", nil)
	}
	r.status = http.StatusUnauthorized
	return signInPage("", errors.New("that link has been used or has expired; sign in with a token, or restart sluice serve for a new link")), nil
}

func (a *app) signOut(r *request) (templ.Component, error) {
	if err := a.sessions.revoke(r); err != nil {
		return nil, err
	}
	a.sessions.setCookie(r, "", -time.Second)
	return r.goTo("/signin", nil)
}

// A visitor is what every page knows of who is looking at it.
type visitor struct {
	catalog.Token
	// theme is light, dark, or empty to follow the system.
	theme string
}

type visitorKey struct{}

func visitorOf(ctx context.Context) visitor { return ctx.Value(visitorKey{}).(visitor) }

func canWrite(ctx context.Context) bool { return !visitorOf(ctx).ReadOnly }

func themeOf(r *http.Request) string {
	if cookie, err := r.Cookie("sluice_theme"); err == nil {
		return cookie.Value
	}
	return ""
}
