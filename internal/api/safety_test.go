package api_test

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/internal/testkit/s3sim"
	"example.com/sluice/internal/testkit/servers"
)

func TestEveryOperationNeedsATokenAndReadOnlyOnesChangeNothing(t *testing.T) {
	t.Parallel()
	s := serve(t, service.Config{})
	paths := call[struct {
		Paths map[string]map[string]struct{}
	}](s, "GET /openapi.json", "").Paths
	reader := call[service.IssuedToken](s, "POST /v1/tokens", `{"name": "reader", "readOnly": true}`)
	for path, methods := range paths {
		for method := range methods {
			route := strings.ToUpper(method) + " " + strings.NewReplacer("{", "", "}", "").Replace(path)
			for _, s.token = range []string{"", "wrong"} {
				s.refused(route, "{}", http.StatusUnauthorized)
			}
			s.token = reader.Secret
			status, _ := s.send(route, "{}")
			equal(t, route+" is forbidden", status == http.StatusForbidden, method != "get" && !strings.HasSuffix(path, "/preview"))
		}
	}
	if _, metrics := s.send("GET /metrics", ""); !strings.Contains(metrics, `sluice_unfinished_runs{status="queued"} 0`) {
		t.Errorf("metrics: %s", metrics)
	}
	s.token = testToken
	s.do("DELETE /v1/tokens/"+reader.ID, "")
	s.token = reader.Secret
	s.refused("GET /v1/runs", "", http.StatusUnauthorized)
	s.refused("GET /metrics", "", http.StatusUnauthorized)
	s.do("GET /healthz", "")
	nowhereOnDisk(t, s.config.State, reader.Secret, testToken)
}

func nowhereOnDisk(t *testing.T, folder string, secrets ...string) {
	t.Helper()
	must(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		for _, secret := range secrets {
			if bytes.Contains(content, []byte(secret)) {
				t.Errorf("%s holds %q", path, secret)
			}
		}
		return err
	}))
}

func TestCredentialsAreUsedButNeverShown(t *testing.T) {
	t.Parallel()
	s, bucket := serve(t, service.Config{}), servers.VersityGW(t)
	put(t, bucket, "a.csv", "n\n1\n")
	const wrong = "not-the-secret"
	datastore := s.do("POST /v1/datastores", `{"name": "d", "url": "s3://%s:%s@%s/?endpoint=%s"}`, servers.S3AccessKey, wrong, bucket.Name, bucket.Endpoint)
	share := s.do("POST /v1/shares", `{"name": "s", "datastore": %q, "destination": {"url": %q}}`, datastore, s.path("out"))
	s.do("POST /v1/shares", `{"name": "s", "datastore": %q, "destination": {"url": "postgres://me:hunter2@127.0.0.1:1/d"}}`, datastore)
	transfer := s.do("POST /v1/shares/"+share+"/transfers", `{"transferEntity": [{}]}`)
	s.await(s.startRun(transfer), catalog.Failed, 0) // the environment's own keys would have worked

	changed := call[catalog.Datastore](s, "PATCH /v1/datastores/"+datastore,
		`{"credentials": {"accessKeyId": %q, "secretAccessKey": %q}}`, servers.S3AccessKey, servers.S3SecretKey)
	equal(t, "names", changed.CredentialNames, []string{"accessKeyId", "secretAccessKey"})
	s.run(transfer, 1)

	said := s.refused("POST /v1/datastores", `{"credentials": {"password": "hunter2"}, "nome": 1}`, http.StatusUnprocessableEntity) +
		s.refused("POST /v1/datastores", `{"credentials": {"password": "hunter2"`, http.StatusBadRequest) +
		s.refused("POST /v1/datastores", `{"name": "d", "url": "sftp://me:hunter2@bad host/"}`, http.StatusUnprocessableEntity) +
		s.refused("PATCH /v1/transfers/"+transfer, `{"transferEntity": [{"archiveTo": "sftp://me:hunter2@127.0.0.1:1/"}]}`, http.StatusUnprocessableEntity)
	for _, list := range []string{"datastores", "shares", "transfers", "runs"} {
		_, reply := s.send("GET /v1/"+list, "")
		said += reply
	}
	secrets := []string{wrong, "hunter2", servers.S3SecretKey}
	for _, secret := range secrets {
		if strings.Contains(said+s.log.String(), secret) {
			t.Errorf("%q shows in:\n%s\n%s", secret, said, s.log)
		}
	}
	nowhereOnDisk(t, s.config.State, secrets...)
}

// keySpy is a server that counts the requests signed with the key ID "stored".
func keySpy(t *testing.T) (sim *s3sim.Server, signed, all *atomic.Int64) {
	sim, signed, all = s3sim.Start(t, s3sim.Options{}), new(atomic.Int64), new(atomic.Int64)
	sim.Bucket("b").Put("in/a.csv", "n\n1\n")
	sim.Script(func(r s3sim.Request) s3sim.Fault {
		if strings.Contains(r.HTTP.Header.Get("Authorization"), "stored") {
			signed.Add(1)
		}
		all.Add(1)
		return s3sim.Fault{}
	})
	return sim, signed, all
}

func TestStoredCredentialsStayWithTheirHost(t *testing.T) {
	t.Parallel()
	s := serve(t, service.Config{})
	own, signedAtOwn, _ := keySpy(t)
	other, signedAtOther, requestsAtOther := keySpy(t)
	const credentials = `"credentials": {"accessKeyId": "stored", "secretAccessKey": "x"}`
	datastore := s.do("POST /v1/datastores", `{"name": "d", "url": "s3://b/?endpoint=%s", %s}`, own.URL, credentials)
	share := s.do("POST /v1/shares", `{"name": "s", "datastore": %q, "destination": {"url": "s3://b/out/?endpoint=%s", %s}}`, datastore, own.URL, credentials)
	elsewhere := fmt.Sprintf(`"url": "s3://b/in/?endpoint=%s"`, other.URL)

	s.refused("PATCH /v1/datastores/"+datastore, `{`+elsewhere+`}`, http.StatusUnprocessableEntity, "body.credentials")
	s.refused("PUT /v1/datastores/"+datastore, `{"name": "d", `+elsewhere+`}`, http.StatusUnprocessableEntity, "body.credentials")
	s.refused("PATCH /v1/shares/"+share, `{"destination": {`+elsewhere+`}}`, http.StatusUnprocessableEntity, "body.destination.credentials")

	// Another folder on the same host keeps them. A queue on another host does not get them.
	s.do("PATCH /v1/datastores/"+datastore, `{"url": "s3://b/in/?endpoint=%s"}`, own.URL)
	transfer := s.do("POST /v1/shares/"+share+"/transfers", `{"transferEntity": [{}], "schedule": {"queue": "%s/1/q"}}`, other.URL)
	s.awaitDelivered(transfer, 1)
	eventually(t, "the queue is tried", func() bool { return requestsAtOther.Load() > 0 })

	s.do("PATCH /v1/datastores/"+datastore, `{%s, "credentials": {}}`, elsewhere)
	equal(t, "files at the new host", len(all[service.FolderEntry](s, "/v1/datastores/"+datastore+"/browse")), 1)
	if signedAtOwn.Load() == 0 || signedAtOther.Load() > 0 {
		t.Errorf("the stored key signed %d requests to its own host, and %d to another", signedAtOwn.Load(), signedAtOther.Load())
	}
}

func TestLocalPathsAreConfined(t *testing.T) {
	t.Parallel()
	s, outside := serve(t, service.Config{}), filepath.ToSlash(t.TempDir())
	s.write("in/a.csv", "n\n1\n")
	must(t, os.Symlink(outside, s.path("link")))
	must(t, os.Symlink(outside+"/not-yet", s.path("dangling")))
	datastore := s.do("POST /v1/datastores", `{"name": "d", "url": %q}`, s.path("in"))
	for _, path := range []string{outside, "file://" + outside, s.data + "2", s.path("link"), s.path("link/new/deeper"), s.path("dangling"), s.path("link") + "/../x"} {
		s.refused("POST /v1/datastores", fmt.Sprintf(`{"name": "d", "url": %q}`, path), http.StatusUnprocessableEntity, "body.url")
		for _, url := range []string{
			path, "parquet:" + path, strings.TrimPrefix(path, "file://") + "/w.duckdb",
			"sftp://me@127.0.0.1:1/?key-file=" + path + "/key", "postgres://127.0.0.1:1/d?passfile=" + path, "postgres:a=1 passfile=" + path,
		} {
			s.refused("POST /v1/shares", fmt.Sprintf(`{"name": "s", "datastore": %q, "destination": {"url": %q}}`, datastore, url),
				http.StatusUnprocessableEntity, "body.destination.url")
		}
	}
	s.refused("GET /v1/datastores/"+datastore+"/browse?path=../link", "", http.StatusUnprocessableEntity, "query.path")
	share := s.share(s.path("in"), s.path("out"))
	s.refused("POST /v1/shares/"+share+"/transfers", fmt.Sprintf(`{"transferEntity": [{"archiveTo": %q}]}`, outside), http.StatusUnprocessableEntity, "archiveTo")
	s.refused("POST /v1/shares/"+share+"/transfers", fmt.Sprintf(`{"transferEntity": [{"manifest": %q}]}`, outside), http.StatusUnprocessableEntity, "manifest")

	// A link that appears after the share was saved is caught when it runs.
	transfer := s.do("POST /v1/shares/"+share+"/transfers", `{"transferEntity": [{}]}`)
	must(t, os.Symlink(outside, s.path("out")))
	if run := s.await(s.startRun(transfer), catalog.Failed, 0); !strings.Contains(run.Error, "--allow-path") {
		t.Errorf("the run's error is %q", run.Error)
	}
	equal(t, "files outside", s.files("link"), nil)
}

func TestTheServicesOwnFilesAreOutOfReach(t *testing.T) {
	t.Parallel()
	s := newServer(t, service.Config{})
	s.config.State = s.path("state")
	s.start(false)
	for _, path := range []string{"", "state", "state/service", "state/service/catalog.db"} {
		s.refused("POST /v1/datastores", fmt.Sprintf(`{"name": "d", "url": %q}`, s.path(path)), http.StatusUnprocessableEntity, "own files")
	}
}

func TestLargeBodiesAreRefused(t *testing.T) {
	t.Parallel()
	s := serve(t, service.Config{})
	route := "POST /v1/shares/" + s.share("s3://b", "s3://c") + "/transfers"
	s.refused(route, `{"name": "`+strings.Repeat("x", 1<<20)+`"}`, http.StatusRequestEntityTooLarge)
	s.refused(route, strings.Repeat("[", 500_000), http.StatusBadRequest)
	if reply := s.refused(route, `{"transferEntity": [`+strings.Repeat("1,", 5000)+`1]}`, http.StatusUnprocessableEntity); len(reply) > 5000 {
		t.Errorf("the reply to 5,000 mistakes has %d bytes", len(reply))
	}
}

func TestSharingNeedsPostgresOneKeyAndNoEmbeddedDatabase(t *testing.T) {
	t.Parallel()
	startFails := func(config service.Config, mention string) {
		t.Helper()
		second, err := service.Open(t.Context(), config)
		must(t, err)
		defer second.Close()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		if _, err := second.Start(ctx); err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("a second process started with %v; want a mention of %s", err, mention)
		}
	}
	startFails(serve(t, service.Config{}).config, "--db")

	s := serve(t, service.Config{DB: servers.Postgres(t)})
	datastore := s.do("POST /v1/datastores", `{"name": "d", "url": "s3://key:secret@b/"}`)
	s.refused("POST /v1/shares", fmt.Sprintf(`{"name": "s", "datastore": %q, "destination": {"url": %q}}`, datastore, s.path("w.duckdb")),
		http.StatusUnprocessableEntity, "embedded")
	startFails(service.Config{State: t.TempDir(), DB: s.config.DB}, "SLUICE_SECRET_KEY")
}
