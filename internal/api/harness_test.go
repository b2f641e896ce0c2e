package api_test

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"go.uber.org/goleak"

	"example.com/sluice/internal/api"
	sqldest "example.com/sluice/internal/dest/sql"
	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/internal/testkit/servers"
)

const (
	testToken = "the-token-of-these-tests"
	testKey   = "the secret key of these tests"
)

var patience = flag.Duration("patience", 5*time.Minute, "how long to wait for anything before a test fails")

func TestMain(m *testing.M) {
	if config := os.Getenv(workerVariable); config != "" {
		runWorker(config)
	}
	if path := os.Getenv(holderVariable); path != "" {
		runHolder(path)
	}
	_ = flag.Set("test.parallel", "8") // a test mostly waits, for a poll or a lock; the command line overrides this
	// Every test names its own endpoint. One that forgets reaches a closed port.
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			_ = os.Unsetenv(name)
		}
	}
	for _, variable := range servers.AWSEnvironment("http://127.0.0.1:1") {
		name, value, _ := strings.Cut(variable, "=")
		_ = os.Setenv(name, value)
	}
	status := servers.Run(m)
	if err := goleak.Find(goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"), goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop")); status == 0 && err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

// A server is a running service, and a client of its API.
type server struct {
	t      testing.TB
	config service.Config
	// data is the one folder that the service may use.
	data, url, token string
	log              *logBuffer
	stop             func()
}

// serve starts a service. It runs on SQLite unless config names a database.
func serve(t testing.TB, config service.Config) *server {
	t.Helper()
	s := newServer(t, config)
	s.start(true)
	return s
}

func newServer(t testing.TB, config service.Config) *server {
	s := &server{t: t, data: t.TempDir(), token: testToken, log: &logBuffer{}}
	config.State, config.Token, config.SecretKey = t.TempDir(), testToken, testKey
	config.AllowPaths = append(config.AllowPaths, s.data)
	config.Log = slog.New(slog.NewTextHandler(s.log, nil))
	s.config = config
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the service's log:\n", s.log)
		}
	})
	return s
}

func (s *server) start(working bool) {
	s.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	s.t.Cleanup(cancel)
	svc, err := service.Open(ctx, s.config)
	must(s.t, err)
	wait := func() {}
	if working {
		wait, err = svc.Start(ctx)
		must(s.t, err)
	}
	mux := http.NewServeMux()
	api.Mount(mux, svc, "test")
	listener := httptest.NewServer(mux)
	s.url = listener.URL
	s.stop = sync.OnceFunc(func() {
		listener.Close()
		cancel()
		wait()
		must(s.t, svc.Close())
	})
	s.t.Cleanup(s.stop)
}

// onBothCatalogs runs a test on SQLite and on PostgreSQL.
func onBothCatalogs(t *testing.T, test func(t *testing.T, config service.Config)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { t.Parallel(); test(t, service.Config{}) })
	t.Run("postgres", func(t *testing.T) { t.Parallel(); test(t, service.Config{DB: servers.Postgres(t)}) })
}

// ownProcessVariable says that the test binary has been started for one test, and holds what that test was given.
const ownProcessVariable = "SLUICE_TEST_OWN_PROCESS"

// inOwnProcess runs a test in parallel with the others, though it injects faults, which are global.
// It is given what prepare returns in the first process.
func inOwnProcess(t *testing.T, prepare func() string, test func(prepared string)) {
	if prepared, ok := os.LookupEnv(ownProcessVariable); ok {
		test(prepared)
		return
	}
	t.Parallel()
	cmd := exec.Command(os.Args[0], "-test.v", "-test.run", "^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$", "-patience", patience.String())
	cmd.Env = append(os.Environ(), ownProcessVariable+"="+prepare())
	if output, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(output, []byte("--- PASS: "+t.Name()+" ")) {
		t.Fatalf("%v\n%s", err, output)
	}
}

// send makes a request such as "GET /v1/runs".
func (s *server) send(route, body string) (status int, reply string) {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequest(method, s.url+path, strings.NewReader(body))
	must(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	response, err := http.DefaultClient.Do(request)
	must(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(s.t, err)
	if kind := response.Header.Get("Content-Type"); response.StatusCode >= 400 && kind != "application/problem+json" {
		s.t.Errorf("%s: an error of type %s", route, kind)
	}
	return response.StatusCode, string(text)
}

// call makes a request that must succeed, with a body built like Sprintf's.
func call[T any](s *server, route, body string, args ...any) (reply T) {
	s.t.Helper()
	status, text := s.send(route, fmt.Sprintf(body, args...))
	if status >= 300 {
		s.t.Fatalf("%s: %d %s", route, status, text)
	}
	if text != "" {
		must(s.t, json.Unmarshal([]byte(text), &reply))
	}
	return reply
}

func (s *server) do(route, body string, args ...any) (id string) {
	s.t.Helper()
	return call[catalog.Record](s, route, body, args...).ID
}

// refused makes a request that must fail with a status, and mention some texts.
func (s *server) refused(route, body string, status int, mentions ...string) (reply string) {
	s.t.Helper()
	got, reply := s.send(route, body)
	if got != status {
		s.t.Errorf("%s: got %d, want %d: %.500s", route, got, status, reply)
	}
	for _, text := range mentions {
		if !strings.Contains(reply, text) {
			s.t.Errorf("%s: the reply lacks %q: %.500s", route, text, reply)
		}
	}
	return reply
}

// all reads every page of a list.
func all[T any](s *server, path string) (items []T) {
	s.t.Helper()
	if !strings.Contains(path, "?") {
		path += "?limit=1000"
	}
	for cursor := ""; ; {
		page := call[catalog.Page[T]](s, "GET "+path+"&cursor="+cursor, "")
		if items, cursor = append(items, page.Items...), page.Next; cursor == "" {
			return items
		}
	}
}

func (s *server) share(source, destination string) (id string) {
	s.t.Helper()
	datastore := s.do("POST /v1/datastores", `{"name": "source", "url": %q}`, source)
	return s.do("POST /v1/shares", `{"name": "share", "datastore": %q, "destination": {"url": %q}}`, datastore, destination)
}

func (s *server) transfer(source, destination, body string, args ...any) (id string) {
	s.t.Helper()
	return s.do("POST /v1/shares/"+s.share(source, destination)+"/transfers", body, args...)
}

func (s *server) startRun(transfer string) (id string) {
	s.t.Helper()
	return s.do("POST /v1/transfers/"+transfer+"/runs", "")
}

func (s *server) getRun(id string) catalog.Run {
	s.t.Helper()
	return call[catalog.Run](s, "GET /v1/runs/"+id, "")
}

// await waits for a run to end with a status, having delivered so many files.
// A negative number stands for any.
func (s *server) await(id string, status catalog.Status, delivered int) (run catalog.Run) {
	s.t.Helper()
	eventually(s.t, "the run ends", func() bool { run = s.getRun(id); return run.Finished() })
	if run.Status != status || delivered >= 0 && run.Summary.Delivered != int64(delivered) {
		s.t.Fatalf("want %s with %d files, got %+v", status, delivered, run)
	}
	return run
}

// run runs a transfer, which must succeed in delivering so many files.
func (s *server) run(transfer string, delivered int) catalog.Run {
	s.t.Helper()
	return s.await(s.startRun(transfer), catalog.Succeeded, delivered)
}

func (s *server) runs(transfer string) []catalog.Run {
	s.t.Helper()
	return all[catalog.Run](s, "/v1/transfers/"+transfer+"/runs")
}

// awaitDelivered waits until a transfer's finished runs have delivered so many files.
func (s *server) awaitDelivered(transfer string, want int) {
	s.t.Helper()
	var total int64
	eventually(s.t, fmt.Sprint(want, " files are delivered"), func() bool {
		total = 0
		for _, run := range s.runs(transfer) {
			if run.Finished() {
				total += run.Summary.Delivered
			}
		}
		return total >= int64(want)
	})
	equal(s.t, "files delivered", total, int64(want))
}

func (s *server) path(name string) string { return filepath.ToSlash(filepath.Join(s.data, name)) }

// write makes a file that is old enough to have settled.
func (s *server) write(name, content string) {
	s.t.Helper()
	must(s.t, os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	must(s.t, os.WriteFile(s.path(name), []byte(content), 0o644))
	must(s.t, os.Chtimes(s.path(name), time.Time{}, time.Now().Add(-time.Hour)))
}

// files returns the paths of the files below a folder, but for sluice's own.
func (s *server) files(folder string) (paths []string) {
	s.t.Helper()
	must(s.t, fs.WalkDir(os.DirFS(s.path(folder)), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.Contains(path, ".sluice") {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func bucketURL(b servers.S3Bucket) string { return "s3://" + b.Name + "/?endpoint=" + b.Endpoint }

func put(t testing.TB, b servers.S3Bucket, key, body string) {
	t.Helper()
	_, err := b.Client().PutObject(context.Background(), &s3.PutObjectInput{Bucket: &b.Name, Key: &key, Body: strings.NewReader(body)})
	must(t, err)
}

// query returns the one value that a query gives, from a destination that no run has open.
func query(t testing.TB, database, statement string) (value string) {
	t.Helper()
	driver := "pgx"
	if _, embedded := sqldest.LocalPath(database); embedded {
		driver = strings.TrimPrefix(filepath.Ext(database), ".")
	}
	db, err := sql.Open(driver, database)
	must(t, err)
	defer db.Close()
	must(t, db.QueryRow(statement).Scan(&value))
	return value
}

// eventually polls, as any client of the API must.
func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(min(5*time.Millisecond+time.Since(start)/50, 100*time.Millisecond)) {
		if time.Since(start) > *patience {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
