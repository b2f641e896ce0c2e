package web_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// page sends a request such as "POST /shares", with headers as pairs of name and value.
func (s *server) page(route, form string, headers ...string) (int, http.Header, string) {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequest(method, s.url+path, strings.NewReader(form))
	must(s.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return send(s.t, request)
}

func (s *server) expectStatus(want int, route string, headers ...string) {
	s.t.Helper()
	if got, _, body := s.page(route, "", headers...); got != want {
		s.t.Errorf("%s with %q: got %d, want %d\n%.300s", route, headers, got, want, body)
	}
}

func (s *server) signIn(token string) (cookie string) {
	s.t.Helper()
	_, header, _ := s.page("POST /signin", "token="+token)
	cookie, attributes, _ := strings.Cut(header.Get("Set-Cookie"), ";")
	if !strings.Contains(attributes, "HttpOnly") || !strings.Contains(attributes, "SameSite=Lax") || strings.Contains(cookie, token) {
		s.t.Fatalf("the cookie is %s;%s", cookie, attributes)
	}
	return cookie
}

func TestSessions(t *testing.T) {
	t.Parallel()
	s := startEmpty(t, "a")
	share := "/shares/" + s.share(s.data+"/in", "out")
	cookie := s.signIn(testToken)

	s.expectStatus(http.StatusSeeOther, "GET "+share)
	s.expectStatus(http.StatusSeeOther, "POST "+share+"/delete")
	s.expectStatus(http.StatusUnauthorized, "POST /signin?token="+testToken)
	s.expectStatus(http.StatusSeeOther, "GET "+share, "Cookie", cookie+"A")
	s.expectStatus(http.StatusUnauthorized, "GET /v1/shares", "Cookie", cookie)
	s.expectStatus(http.StatusForbidden, "POST "+share+"/delete", "Cookie", cookie, "Sec-Fetch-Site", "same-site")
	s.expectStatus(http.StatusForbidden, "POST "+share+"/delete", "Cookie", cookie, "Origin", "https://elsewhere.example")

	link := "GET " + strings.TrimPrefix(s.link, s.url)
	s.expectStatus(http.StatusUnauthorized, link+"X")
	s.expectStatus(http.StatusSeeOther, link)
	s.expectStatus(http.StatusUnauthorized, link)

	token := s.api("POST /v1/tokens", `{"name": "viewer", "readOnly": true}`)
	viewer := s.signIn(token.Token)
	s.expectStatus(http.StatusForbidden, "POST "+share+"/delete", "Cookie", viewer)
	s.expectStatus(http.StatusForbidden, "POST "+share+"/wizard/sample", "Cookie", viewer)
	status, header, body := s.page("GET "+share, "", "Cookie", viewer)
	if policy := header.Get("Content-Security-Policy"); status != http.StatusOK || strings.Contains(body, "Delete") || !strings.Contains(policy, "script-src 'self';") {
		t.Errorf("a viewer gets status %d, the policy %q and\n%s", status, policy, body)
	}
	s.api("DELETE /v1/tokens/"+token.ID, "")
	s.expectStatus(http.StatusSeeOther, "GET "+share, "Cookie", viewer)

	for next, want := range map[string]string{"/runs?status=failed": "/runs?status=failed", "//elsewhere.example": "/", `/\elsewhere.example`: "/"} {
		if _, header, _ := s.page("POST /signin", "token="+testToken+"&next="+url.QueryEscape(next)); header.Get("Location") != want {
			t.Errorf("signing in for %s leads to %s, want %s", next, header.Get("Location"), want)
		}
	}
}

func TestSigningOutEndsEveryCopyOfTheCookie(t *testing.T) {
	t.Parallel()
	s := startEmpty(t)
	leaving, replaced, staying := s.signIn(testToken), s.signIn(testToken), s.signIn(testToken)
	_, header, _ := s.page("GET "+strings.TrimPrefix(s.link, s.url), "", "Cookie", replaced)
	byLink, _, _ := strings.Cut(header.Get("Set-Cookie"), ";")
	s.expectStatus(http.StatusSeeOther, "GET /shares", "Cookie", replaced)

	for _, cookie := range []string{leaving, byLink} {
		s.expectStatus(http.StatusOK, "GET /shares", "Cookie", cookie)
		s.expectStatus(http.StatusSeeOther, "POST /signout", "Cookie", cookie)
		s.expectStatus(http.StatusSeeOther, "GET /shares", "Cookie", cookie)
	}
	s.expectStatus(http.StatusOK, "GET /shares", "Cookie", staying)
}

func TestCredentialsAreKeptAndNeverShown(t *testing.T) {
	t.Parallel()
	s := startEmpty(t)
	cookie := s.signIn(testToken)
	const bucket = "s3://bucket/?endpoint=http://127.0.0.1:1"
	_, header, _ := s.page("POST /shares", url.Values{
		"name": {"x"}, "source.url": {bucket}, "source.credentials.accessKeyId": {"id"}, "source.credentials.secretAccessKey": {"hush-source"},
		"destination.url": {"postgres://me:hush-destination@127.0.0.1:1/db"},
	}.Encode(), "Cookie", cookie)
	share, datastore := header.Get("Location"), "/datastores/"+s.api("GET /v1/datastores", "").Items[0].ID
	form := url.Values{"name": {"renamed"}, "source.url": {bucket}, "source.credentials.secretAccessKey": {""}}.Encode()
	s.page("POST "+datastore, form, "Cookie", cookie)

	for path, want := range map[string]string{"/shares": "postgres://me@", share + "/edit": "password. New", datastore + "/settings": "secretAccessKey. New", "/datastores": "renamed"} {
		if _, _, body := s.page("GET "+path, "", "Cookie", cookie); strings.Contains(body, "hush") || !strings.Contains(body, want) {
			t.Errorf("%s shows a secret, or lacks %q:\n%s", path, want, body)
		}
	}
	s.page("POST "+datastore, form+"&source.forget=on", "Cookie", cookie)
	if _, _, body := s.page("GET "+datastore+"/settings", "", "Cookie", cookie); strings.Contains(body, "Remove the stored") {
		t.Error("the credentials were not removed")
	}
}
