package formats_test

import (
	"archive/zip"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/sluice/internal/cli"
	"example.com/sluice/internal/testkit/s3sim"
	"example.com/sluice/internal/testkit/servers"
)

const (
	// Ledgers know a file by its endpoint, so that must be the same on every
	// machine. This one cannot exist: it is reached through a proxy on loopback.
	endpoint = "http://store.invalid"
	source   = "s3://in/"
	// secretKey encrypts storedKey in the fixtures' catalogs.
	secretKey, storedKey = "the-key-of-the-fixtures-and-nothing-else", "STOREDKEY"
	// bucketsFile holds every object, and tokenFile a token that the catalog accepts.
	bucketsFile, tokenFile = "buckets.json", "token"
	catalogFile            = "state/service/catalog.db"
)

var (
	buckets  = []string{"in", "copies", "served", "lake"}
	testdata string
	proxied  atomic.Pointer[s3sim.Server]
)

func TestMain(m *testing.M) {
	testdata, _ = filepath.Abs("testdata")
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { proxied.Load().ServeHTTP(w, r) }))
	for name, value := range map[string]string{"HTTP_PROXY": proxy.URL, "NO_PROXY": "", "no_proxy": ""} {
		os.Setenv(name, value) // a process reads them only once
	}
	servers.Main(m)
}

// A table is one that every fixture has.
type table struct {
	url, name string
	upserts   bool
}

var tables = []table{
	{"parquet:s3://lake/", "t", false},
	{"tables.sqlite", "t", false}, {"tables.sqlite", "keyed", true},
	{"tables.duckdb", "t", false}, {"tables.duckdb", "keyed", true},
}

func (t table) isParquet() bool { return strings.HasPrefix(t.url, "parquet:") }

func (t table) load() []string {
	args := []string{"load", source, "--to", t.url, "--table", t.name, "--json"}
	if t.upserts {
		args = append(args, "--mode", "upsert", "--key", "id")
	}
	return args
}

// A site is the current folder and some buckets. Only one can be in use at a time.
type site struct {
	*testing.T
	sim        *s3sim.Server
	clock      time.Time
	url, token string // of the service
	databases  []*sql.DB
	// binary is the sluice to run, if not this one.
	binary string
}

func newSite(t *testing.T) *site { return newSiteIn(t, t.TempDir()) }

func newSiteIn(t *testing.T, folder string) *site {
	s := &site{T: t, sim: s3sim.New(s3sim.Options{}), clock: time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)}
	for _, name := range buckets {
		s.sim.Bucket(name)
	}
	proxied.Store(s.sim)
	servers.SetAWSEnvironment(t, endpoint)
	t.Chdir(folder)
	t.Setenv("SLUICE_STATE", "state")
	t.Setenv("SLUICE_SECRET_KEY", secretKey)
	for _, name := range []string{"SLUICE_TOKEN", "SLUICE_DB", "SLUICE_WEBHOOK"} {
		t.Setenv(name, "")
	}
	t.Cleanup(s.closeDatabases)
	return s
}

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) put(key, body string) {
	s.clock = s.clock.Add(time.Hour)
	s.sim.Bucket("in").PutFile(key, s3sim.File{Body: []byte(body), ModTime: s.clock})
}

func (s *site) sluice(args ...string) (status int, stdout, stderr string) {
	if slices.Contains(args, "tables.duckdb") {
		s.needDuckDB()
	}
	var out, messages strings.Builder
	status = s.run(s.Context(), args, &out, &messages)
	return status, out.String(), messages.String()
}

// run carries out a command. When ctx ends, this sluice is interrupted, and another binary is killed.
func (s *site) run(ctx context.Context, args []string, stdout, stderr io.Writer) (status int) {
	if s.binary == "" {
		return cli.Run(ctx, args, nil, stdout, stderr)
	}
	cmd := exec.CommandContext(ctx, s.binary, args...)
	cmd.Stdout, cmd.Stderr = stdout, stderr
	if err := cmd.Run(); err != nil {
		fmt.Fprintln(stderr, err)
	}
	return cmd.ProcessState.ExitCode()
}

// must runs a command that has to end with this status, and returns its output.
func (s *site) must(want int, args ...string) string {
	s.Helper()
	status, stdout, stderr := s.sluice(args...)
	if status != want {
		s.Fatalf("sluice %q: status %d, want %d\n%s", args, status, want, stderr)
	}
	return stdout
}

func (s *site) needDuckDB() {
	if !slices.Contains(sql.Drivers(), "duckdb") {
		s.Skip("this build has no DuckDB")
	}
}

func (s *site) database(path string) *sql.DB {
	driver := "sqlite"
	if filepath.Ext(path) == ".duckdb" {
		driver = "duckdb"
		s.needDuckDB()
	}
	db, err := sql.Open(driver, path)
	s.check(err)
	s.databases = append(s.databases, db)
	return db
}

func (s *site) closeDatabases() {
	for _, db := range s.databases {
		s.check(db.Close())
	}
}

// rows spells each row's ID, amount, and month and day.
func (s *site) rows(t table) string {
	if t.isParquet() {
		s.must(0, "load", "s3://lake/t/", "--to", "lake.sqlite", "--table", t.name)
		t.url = "lake.sqlite"
	}
	rows, err := s.database(t.url).Query("SELECT id, CAST(amount AS DOUBLE), substr(CAST(due AS TEXT), 6) FROM " + t.name + " ORDER BY 1, 2")
	s.check(err)
	defer rows.Close()
	var lines []string
	for rows.Next() {
		var id, day string
		var amount float64
		s.check(rows.Scan(&id, &amount, &day))
		lines = append(lines, fmt.Sprint(id, " ", amount, " ", day))
	}
	s.check(rows.Err())
	return strings.Join(lines, ", ")
}

// An object is a file in a bucket.
type object struct {
	Bucket, Key string
	Body        []byte
	Modified    time.Time
}

func (s *site) objects() (all []object) {
	for _, name := range buckets {
		for _, key := range s.sim.Bucket(name).Keys() {
			file := s.sim.Bucket(name).Get(key)
			all = append(all, object{name, key, file.Body, file.ModTime.UTC()})
		}
	}
	return all
}

func (s *site) files() (names []string) {
	s.check(filepath.WalkDir(".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

// save writes the site as a new fixture.
func (s *site) save(name string) {
	objects, err := json.Marshal(s.objects())
	s.check(err)
	s.check(os.WriteFile(bucketsFile, objects, 0o666))
	s.check(os.WriteFile(tokenFile, []byte(s.token), 0o666))
	if _, err := os.Stat(catalogFile); err == nil {
		// River's records name the machine that ran them.
		_, err = s.database(catalogFile).Exec(`UPDATE river_job SET attempted_by = jsonb('["worker"]') WHERE attempted_by IS NOT NULL;
			DELETE FROM river_job WHERE finalized_at IS NOT NULL; DELETE FROM river_leader; VACUUM`)
		s.check(err)
	}
	s.closeDatabases()

	path := filepath.Join(testdata, name)
	s.check(os.MkdirAll(filepath.Dir(path), 0o777))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	s.check(err)
	archive := zip.NewWriter(file)
	s.check(archive.AddFS(os.DirFS(".")))
	s.check(archive.Close())
	s.check(file.Close())
}

func (s *site) restore(fixture string) {
	archive, err := zip.OpenReader(fixture)
	s.check(err)
	defer archive.Close()
	s.check(os.CopyFS(".", archive))
	for _, file := range archive.File {
		s.check(os.Chtimes(file.Name, file.Modified, file.Modified))
	}
	token, err := os.ReadFile(tokenFile)
	s.check(err)
	text, err := os.ReadFile(bucketsFile)
	s.check(err)
	var objects []object
	s.check(json.Unmarshal(text, &objects))
	for _, o := range objects {
		s.sim.Bucket(o.Bucket).PutFile(o.Key, s3sim.File{Body: o.Body, ModTime: o.Modified})
	}
	s.token, s.clock = string(token), s.clock.AddDate(0, 1, 0)
}
