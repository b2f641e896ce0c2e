package s3_test

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/sluice/internal/testkit/s3sim"
	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/store"
	"example.com/sluice/store/s3"
)

// withoutKeys returns a simulator with the bucket "b", and an environment that
// has its endpoint and this config file but no keys.
func withoutKeys(t *testing.T, configFile string) *s3sim.Server {
	sim := s3sim.Start(t, s3sim.Options{})
	sim.Bucket("b")
	servers.SetAWSEnvironment(t, sim.URL)
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION"} {
		t.Setenv(name, "")
	}
	t.Setenv("AWS_CONFIG_FILE", writeFile(t, configFile))
	return sim
}

func writeFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// checkRequests makes each kind of request, both with the SDK's client and without.
func checkRequests(t *testing.T, sim *s3sim.Server, s store.Store, ok func(s3sim.Request) bool) {
	t.Helper()
	sim.Script(func(req s3sim.Request) s3sim.Fault {
		if !ok(req) {
			t.Errorf("%s has the headers %v", req.Op, req.HTTP.Header)
		}
		return s3sim.Fault{}
	})
	if err := put(t.Context(), s, "file", []byte("x")); err != nil {
		t.Fatal(err)
	}
	wantBody(t, s, "file", []byte("x"))
	if _, err := s.(store.Bucket).List(t.Context(), store.ListRequest{}); err != nil {
		t.Fatal(err)
	}
}

func signedBy(key, region string) func(s3sim.Request) bool {
	return func(req s3sim.Request) bool { return req.AccessKey() == key && req.Region() == region }
}

const profiles = `[profile work]
aws_access_key_id = workkey
aws_secret_access_key = worksecret
region = eu-west-1
[profile role]
role_arn = arn:aws:iam::111111111111:role/reader
source_profile = work
[profile mfa]
role_arn = arn:aws:iam::111111111111:role/reader
source_profile = work
mfa_serial = arn:aws:iam::111111111111:mfa/user
[profile broken]
credential_process = echo SecretAccessKey=hunter2
`

func TestCredentials(t *testing.T) {
	sim := withoutKeys(t, profiles)
	t.Setenv("AWS_ENDPOINT_URL_STS", serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("RoleArn") != "arn:aws:iam::111111111111:role/reader" || !strings.Contains(r.Header.Get("Authorization"), "workkey") {
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprint(w, "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>")
			return
		}
		fmt.Fprintf(w, "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>rolekey</AccessKeyId><SecretAccessKey>s</SecretAccessKey>"+
			"<SessionToken>t</SessionToken><Expiration>%s</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>",
			time.Now().Add(time.Hour).Format(time.RFC3339))
	}))
	for _, test := range []struct {
		opts        s3.Options
		key, region string
	}{
		{s3.Options{}, "", ""},
		{s3.Options{Profile: "work"}, "workkey", "eu-west-1"},
		{s3.Options{Profile: "work", Region: "eu-north-1"}, "workkey", "eu-north-1"},
		{s3.Options{Profile: "work", Anonymous: true}, "", ""},
		{s3.Options{Profile: "work", AccessKeyID: "given", SecretAccessKey: "s"}, "given", "eu-west-1"},
		{s3.Options{Profile: "work", RoleARN: "arn:aws:iam::111111111111:role/reader"}, "rolekey", "eu-west-1"},
		{s3.Options{Profile: "role"}, "rolekey", "us-east-1"},
	} {
		checkRequests(t, sim, openAsConfigured(t, "b", test.opts), signedBy(test.key, test.region))
	}

	sim.Fail(s3sim.List, s3sim.Fault{Status: http.StatusBadRequest, Code: "ExpiredToken"})
	if _, err := list(t, quick.Wrap(openAsConfigured(t, "b", s3.Options{Profile: "role"})), store.ListRequest{}); err != nil {
		t.Errorf("a role's expired token was not renewed: %v", err)
	}
	_, err := list(t, openAsConfigured(t, "b", s3.Options{Profile: "work", RoleARN: "arn:aws:iam::111111111111:role/other"}), store.ListRequest{})
	wantError(t, err, store.ErrDenied, "getting credentials")

	t.Setenv("AWS_PROFILE", "work")
	checkRequests(t, sim, openAsConfigured(t, "b", s3.Options{}), signedBy("workkey", "eu-west-1"))
}

func TestBrokenCredentialsAreNeitherSkippedNorQuoted(t *testing.T) {
	sim := withoutKeys(t, profiles)
	_, err := list(t, openAsConfigured(t, "b", s3.Options{Profile: "broken"}), store.ListRequest{})
	if wantError(t, err, store.ErrDenied, "credential_process"); strings.Contains(err.Error(), "hunter2") || len(sim.Counts()) > 0 {
		t.Errorf("%v, after the requests %v", err, sim.Counts())
	}
}

func TestDeniedWithoutCredentialsSaysSo(t *testing.T) {
	sim := withoutKeys(t, "")
	sim.Fail(s3sim.List, s3sim.AccessDenied)
	_, err := list(t, openAsConfigured(t, "b", s3.Options{}), store.ListRequest{})
	wantError(t, err, store.ErrDenied, "no AWS credentials were found")
}

func TestBadSettings(t *testing.T) {
	withoutKeys(t, profiles)
	for want, opts := range map[string]s3.Options{
		"list-profiles":   {Profile: "absent"},
		"MFA":             {Profile: "mfa"},
		"both or neither": {SecretAccessKey: "hunter2"},
		"https://HOST":    {Endpoint: "127.0.0.1:9000"},
		"no credentials":  {Endpoint: "http://user:hunter2@127.0.0.1:9000"},
	} {
		_, err := s3.Open(t.Context(), "b", opts)
		if wantError(t, err, nil, "open s3://b/", want); strings.Contains(err.Error(), "hunter2") {
			t.Error(err)
		}
	}
}

func TestIDIsCanonical(t *testing.T) { // Open sends no request
	withoutKeys(t, "")
	for endpoint, want := range map[string]string{
		"HTTP://LocalHost:80/":               "http://localhost/b/k",
		"https://localhost:9000/base/":       "https://localhost:9000/base/b/k",
		"https://s3.eu-west-1.amazonaws.com": "s3://b/k",
	} {
		if got := openAsConfigured(t, "b", s3.Options{Endpoint: endpoint}).ID("k"); got != want {
			t.Errorf("%s gives %s, want %s", endpoint, got, want)
		}
	}
}

func TestRegionIsFollowedOnce(t *testing.T) {
	for region, requests := range map[string]int{"us-east-1": 1, "ap-south-1": 2} {
		sim, _, s := simulate(t, s3sim.Options{Region: region})
		if _, err := list(t, s, store.ListRequest{}); err != nil || len(sim.Counts()) != 1 || sim.Counts()[s3sim.List] != requests {
			t.Errorf("%s: %v, after the requests %v", region, err, sim.Counts())
		}
		checkRequests(t, sim, s, signedBy(servers.S3AccessKey, region))

		fresh := open(t, sim.URL, "b", s3.Options{})
		sim.Script(nil)
		if err := put(t.Context(), fresh, "first", []byte("body")); err != nil {
			t.Fatal(err)
		}
		wantBody(t, fresh, "first", []byte("body"))
	}
}

func TestRequesterPays(t *testing.T) {
	sim := withoutKeys(t, profiles)
	checkRequests(t, sim, openAsConfigured(t, "b", s3.Options{Profile: "work", RequesterPays: true}), func(req s3sim.Request) bool {
		header := req.HTTP.Header
		return header.Get("X-Amz-Request-Payer") == "requester" && strings.Contains(header.Get("Authorization"), "x-amz-request-payer")
	})
}

func TestDirectoryBucketUsesOneSession(t *testing.T) {
	const name = "b--use1-az4--x-s3"
	sim := s3sim.Start(t, s3sim.Options{})
	sim.Bucket(name)
	s := open(t, sim.URL, name, s3.Options{Seek: new(true)})
	checkRequests(t, sim, s, func(req s3sim.Request) bool {
		header := req.HTTP.Header
		return req.Op == s3sim.CreateSession || req.AccessKey() == "session" && header.Get("X-Amz-S3session-Token") == "session" &&
			strings.Contains(header.Get("Authorization"), "/s3express/") && header.Get("Content-Md5") == ""
	})
	if c := s.Capabilities(); c.Seek || c.Ordered || !c.FolderPrefixes || sim.Counts()[s3sim.CreateSession] != 1 {
		t.Errorf("capabilities %+v, requests %v", c, sim.Counts())
	}
}

func trust(t *testing.T, server *httptest.Server) {
	t.Setenv("AWS_CA_BUNDLE", writeFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))))
}

func TestPrivateCertificateAuthority(t *testing.T) {
	sim := s3sim.New(s3sim.Options{})
	sim.Bucket("b")
	server := httptest.NewUnstartedServer(sim)
	server.EnableHTTP2, server.TLS, server.Config.ErrorLog = true, &tls.Config{NextProtos: []string{"h2", "http/1.1"}}, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	_, err := list(t, quick.Wrap(open(t, server.URL, "b", s3.Options{})), store.ListRequest{})
	if wantError(t, err, nil, "AWS_CA_BUNDLE"); strings.Contains(err.Error(), "tried") {
		t.Errorf("it was retried: %v", err)
	}
	trust(t, server)
	checkRequests(t, sim, openAsConfigured(t, "b", s3.Options{}), func(req s3sim.Request) bool { return req.HTTP.ProtoMajor == 1 })
}

func TestWrongEndpoints(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	var followed atomic.Bool
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { followed.Store(true) })
	for endpoint, want := range map[string]string{
		closed.URL: "check the endpoint and the network",
		strings.Replace(elsewhere, "http:", "https:", 1):                                  "try http://",
		serve(t, http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect).ServeHTTP): "served elsewhere",
	} {
		s := quick.Wrap(open(t, endpoint, "b", s3.Options{}))
		_, err := list(t, s, store.ListRequest{})
		wantError(t, err, nil, "list s3://b/", want)
		wantError(t, put(t.Context(), s, "file", nil), nil, "write s3://b/file", want)
	}
	if followed.Load() {
		t.Error("a signed request followed a redirect")
	}
}

func TestWrongSecretOnVersityGW(t *testing.T) {
	bucket := servers.VersityGW(t)
	s := open(t, bucket.Endpoint, bucket.Name, s3.Options{AccessKeyID: servers.S3AccessKey, SecretAccessKey: "hunter2"})
	_, err := s.Stat(t.Context(), "file")
	wantError(t, err, store.ErrDenied, "SignatureDoesNotMatch", "its secret")
}
