package web

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/a-h/templ"

	"example.com/sluice/internal/catalog"
	"example.com/sluice/internal/service"
)

const (
	sessionLife = 7 * 24 * time.Hour
	// linkLife is short because standard output often ends up in a log.
	linkLife = 15 * time.Minute
)

// sessions keeps no list. A cookie holds a token's ID and an expiry, signed, and
// the token is looked up on each request, so revoking it ends its sessions.
type sessions struct {
	service *service.Service
	key     []byte
	// cookie differs between services, since those on one host share their cookies.
	cookie string

	// The one-time link has no token. Its session's subject lasts as long as this process.
	code, linkSubject string
	linkExpiry        time.Time
	linkUsed          atomic.Bool
}

func newSessions(s *service.Service) *sessions {
	return &sessions{
		service: s, key: s.SigningKey("sessions"), cookie: fmt.Sprintf("sluice_%.4x", s.SigningKey("cookie name")),
		code: rand.Text(), linkSubject: rand.Text(), linkExpiry: time.Now().Add(linkLife),
	}
}

func (s *sessions) sign(subject string, expiry int64) string {
	claim := fmt.Sprintf("%s.%d", subject, expiry)
	mac := hmac.New(sha256.New, s.key)
	mac.Write([]byte(claim))
	return fmt.Sprintf("%s.%x", claim, mac.Sum(nil))
}

// set starts a session or, with a negative life, ends it.
func (s *sessions) set(r *request, subject string, life time.Duration) {
	http.SetCookie(r.reply, &http.Cookie{
		Name: s.cookie, Value: s.sign(subject, time.Now().Add(life).Unix()), Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: r.secure(),
	})
}

// tokenOf returns the token that a request's session began with, or [service.ErrBadToken].
func (s *sessions) tokenOf(r *http.Request) (catalog.Token, error) {
	cookie, err := r.Cookie(s.cookie)
	if err != nil {
		return catalog.Token{}, service.ErrBadToken
	}
	subject, rest, _ := strings.Cut(cookie.Value, ".")
	seconds, _, _ := strings.Cut(rest, ".")
	expiry, _ := strconv.ParseInt(seconds, 10, 64)
	switch {
	case !hmac.Equal([]byte(cookie.Value), []byte(s.sign(subject, expiry))) || expiry < time.Now().Unix():
		return catalog.Token{}, service.ErrBadToken
	case subject == s.linkSubject:
		return catalog.Token{Name: "One-time link"}, nil
	}
	return s.service.Reauthenticate(r.Context(), subject)
}

func (s *sessions) spendLink(code string) bool {
	return hmac.Equal([]byte(code), []byte(s.code)) && time.Now().Before(s.linkExpiry) && !s.linkUsed.Swap(true)
}

func (a *app) addSessions() {
	a.handle("GET /signin", anyone, func(r *request) (templ.Component, error) { return signInPage(r.FormValue("next"), nil), nil })
	a.handle("POST /signin", anyone, a.signIn)
	a.handle("GET /signin/once", anyone, a.signInOnce)
	a.handle("POST /signout", anyone, func(r *request) (templ.Component, error) {
		a.sessions.set(r, "", -time.Second)
		return r.goTo("/signin", nil)
	})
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
	a.sessions.set(r, token.ID, sessionLife)
	if !regexp.MustCompile(`^/[a-z][\w/-]*(\?.*)?$`).MatchString(next) { // only one of our own pages
		next = "/shares"
	}
	return r.goTo(next, nil)
}

func (a *app) signInOnce(r *request) (templ.Component, error) {
	if a.sessions.spendLink(r.FormValue("code")) {
		a.sessions.set(r, a.sessions.linkSubject, sessionLife)
	} else if visitorOf(r.ctx).Name == "" {
		r.status = http.StatusUnauthorized
		return signInPage("", errors.New("that link has been used or has expired; sign in with a token, or restart sluice serve for a new link")), nil
	}
	return r.goTo("/shares", nil)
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
