package api_test

import (
	"bufio"
	"database/sql"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/internal/testkit/s3sim"
	"example.com/sluice/internal/testkit/servers"
)

// holderVariable names a DuckDB file that the test binary is only to hold open.
const holderVariable = "SLUICE_TEST_HOLDER"

func runHolder(path string) {
	db, err := sql.Open("duckdb", path)
	if err == nil {
		err = db.Ping()
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("held")
	_, _ = io.Copy(io.Discard, os.Stdin)
	_ = db.Close()
	os.Exit(0)
}

// holdDuckDB opens a file in another process, as a shell would.
func holdDuckDB(t testing.TB, path string) (letGo func()) {
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), holderVariable+"="+path), os.Stderr
	input, err := cmd.StdinPipe()
	must(t, err)
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	letGo = sync.OnceFunc(func() { _ = input.Close(); _ = cmd.Wait() })
	t.Cleanup(letGo)
	_, err = bufio.NewReader(output).ReadString('\n')
	must(t, err)
	return letGo
}

// holdLock runs a statement, and keeps its connection open.
func holdLock(t testing.TB, driver, database, statement string) (letGo func()) {
	db, err := sql.Open(driver, database)
	must(t, err)
	conn, err := db.Conn(t.Context())
	must(t, err)
	letGo = sync.OnceFunc(func() { _ = conn.Close(); _ = db.Close() })
	t.Cleanup(letGo)
	_, err = conn.ExecContext(t.Context(), statement)
	must(t, err)
	return letGo
}

func (s *server) awaitWaiting(id, what string) {
	s.t.Helper()
	eventually(s.t, "a run waits for "+what, func() bool {
		run := s.getRun(id)
		if run.Finished() || run.Error != "" {
			s.t.Fatalf("it did not wait for %s: %+v", what, run)
		}
		return run.Waiting != nil && strings.Contains(run.Waiting.For, what)
	})
}

// A blockade is many runs that wait for one DuckDB file, and a backfill that waits for a PostgreSQL table.
type blockade struct {
	*server
	runs               []string
	backfill, postgres string
	files              int
	sim                *s3sim.Server
	letGo              []func()
}

func (s *server) blockade(transfers, files int) *blockade {
	b := &blockade{server: s, files: files, postgres: servers.Postgres(s.t), sim: s3sim.Start(s.t, s3sim.Options{})}
	for i := range files {
		b.sim.Bucket("b").Put(numbered(i), fmt.Sprintf("n\n%d\n", i))
	}
	holdLock(s.t, "pgx", b.postgres, "CREATE TABLE t (n bigint)")()
	b.letGo = []func(){holdDuckDB(s.t, s.path("w.duckdb")), holdLock(s.t, "pgx", b.postgres, "BEGIN; LOCK TABLE t IN SHARE MODE")}
	b.backfill = s.startRun(s.transfer(simURL(b.sim), b.postgres, `{"transferEntity": [{"table": "t"}]}`))
	s.awaitWaiting(b.backfill, "a lock on t in PostgreSQL")
	s.write("one/a.csv", "n\n1\n")
	share := s.share(s.path("one"), s.path("w.duckdb"))
	for i := range transfers {
		b.runs = append(b.runs, s.startRun(s.do("POST /v1/shares/"+share+"/transfers", `{"transferEntity": [{"table": "t%d"}]}`, i)))
	}
	return b
}

// lift checks that all are still waiting, and then that all deliver each file once.
func (b *blockade) lift() {
	b.awaitWaiting(b.backfill, "a lock on t in PostgreSQL")
	var tables []string
	for i, run := range b.runs {
		b.awaitWaiting(run, "another program to close "+b.path("w.duckdb"))
		tables = append(tables, fmt.Sprint("FROM t", i))
	}
	for _, letGo := range b.letGo {
		letGo()
	}
	for _, run := range b.runs {
		equal(b.t, "what an ended run waits for", b.await(run, catalog.Succeeded, 1).Waiting, nil)
	}
	b.await(b.backfill, catalog.Succeeded, b.files)
	equal(b.t, "rows in DuckDB", query(b.t, b.path("w.duckdb"), "SELECT count(*) FROM ("+strings.Join(tables, " UNION ALL ")+")"), fmt.Sprint(len(tables)))
	equal(b.t, "rows, and distinct ones", query(b.t, b.postgres, "SELECT count(*) || ' ' || count(DISTINCT n) FROM t"), fmt.Sprint(b.files, b.files))
	equal(b.t, "attempts that were used up", strings.Count(b.log.String(), "tried again"), 0)
}

func TestBlockedTransfersHoldUpNoOther(t *testing.T) {
	t.Parallel()
	s := serve(t, service.Config{Batches: 1})
	b := s.blockade(20, 2100) // more than there are workers, in both queues
	other := s3sim.Start(t, s3sim.Options{})
	other.Bucket("copies")
	other.Bucket("b").Generate(2100, numbered)
	s.awaitDelivered(s.transfer(simURL(other), "s3://copies/?endpoint="+other.URL,
		`{"transferEntity": [{}], "schedule": {"every": "1h"}}`), 2100)
	b.lift()
}

func TestARunSaysWhichLockItWaitsFor(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*server) (destination, table string, hold func() (letGo func())){
		"a lock in": func(s *server) (string, string, func() func()) {
			return s.path("w.sqlite"), "t", func() func() { return holdLock(s.t, "sqlite", s.path("w.sqlite"), "BEGIN IMMEDIATE") }
		},
		"a lock on the table in MySQL": func(s *server) (string, string, func() func()) {
			address := servers.MariaDB(s.t)
			u, err := url.Parse(address)
			must(s.t, err)
			return address, "t", func() func() {
				return holdLock(s.t, "mysql", fmt.Sprintf("%s@tcp(%s)%s", u.User, u.Host, u.Path), "LOCK TABLES t READ")
			}
		},
		"another run that is writing": func(s *server) (string, string, func() func()) {
			return s.path("out"), "", func() func() {
				locks, err := filepath.Glob(filepath.Join(s.config.State, "ledgers", "*.lock"))
				if len(locks) != 1 {
					s.t.Fatal("the ledger's lock: ", locks, err)
				}
				lock := flock.New(locks[0])
				must(s.t, lock.Lock())
				return func() { must(s.t, lock.Close()) }
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := serve(t, service.Config{})
			destination, table, hold := prepare(s)
			s.write("in/a.csv", "n\n1\n")
			id := s.transfer(s.path("in"), destination, `{"transferEntity": [{"table": %q}]}`, table)
			s.run(id, 1)
			s.write("in/b.csv", "n\n2\n")
			letGo := hold()
			canceled, run := s.startRun(id), s.startRun(id)
			s.awaitWaiting(canceled, name)
			s.do("POST /v1/runs/"+canceled+"/cancel", "")
			s.await(canceled, catalog.Canceled, 0)
			s.awaitWaiting(run, name)
			letGo()
			s.await(run, catalog.Succeeded, 1)
		})
	}
}

func TestABlockedBatchDoesNotReadAgainWhatItDelivered(t *testing.T) {
	t.Parallel()
	s, sim := serve(t, service.Config{DB: servers.Postgres(t), Batches: 1}), s3sim.Start(t, s3sim.Options{})
	const n, slow = 2010, 2009 // in the second batch
	for i := range n {
		sim.Bucket("b").Put(numbered(i), fmt.Sprintf("n\n%d\n", i))
	}
	var rereads atomic.Int64
	var locked atomic.Bool
	_, serveSlow := holdBack(t, sim, func(r s3sim.Request) bool {
		if r.Op == s3sim.Get && r.Key != numbered(slow) && locked.Load() {
			rereads.Add(1)
		}
		return r.Op == s3sim.Get && r.Key == numbered(slow)
	})
	run := s.startRun(s.transfer(simURL(sim), s.config.DB, `{"transferEntity": [{"table": "t"}]}`))
	eventually(t, "all but one are delivered", func() bool { return s.getRun(run).Summary.Delivered == n-1 })
	letGo := holdLock(t, "pgx", s.config.DB, "BEGIN; LOCK TABLE t")
	locked.Store(true)
	serveSlow()
	eventually(t, "a job has snoozed", func() bool {
		return query(t, s.config.DB, `SELECT count(*) FROM sluice_service.river_job WHERE metadata->>'snoozes' IS NOT NULL`) != "0"
	})
	letGo()
	s.await(run, catalog.Succeeded, n)
	equal(t, "files read again", rereads.Load(), 0)
	equal(t, "rows, and distinct ones", query(t, s.config.DB, "SELECT count(*) || ' ' || count(DISTINCT n) FROM t"), fmt.Sprint(n, n))
}

func TestARunWaitsForAServerThatWasReachedBefore(t *testing.T) {
	t.Parallel()
	s, sim := serve(t, service.Config{}), s3sim.Start(t, s3sim.Options{})
	behind, err := url.Parse(sim.URL)
	must(t, err)
	listen := func(address string) *httptest.Server {
		listener, err := net.Listen("tcp", address)
		must(t, err)
		front := &httptest.Server{Listener: listener, Config: &http.Server{Handler: httputil.NewSingleHostReverseProxy(behind)}}
		front.Start()
		t.Cleanup(front.Close)
		return front
	}
	// On an address of its own, no other test can take the port while it is closed. Some systems have only one.
	host := "127.0.0.1"
	if probe, err := net.Listen("tcp", "127.0.0.2:0"); err == nil && probe.Close() == nil {
		host = "127.0.0.2"
	}
	front := listen(host + ":0")
	sim.Bucket("b").Put("a", "1")
	id := s.transfer("s3://b/?endpoint="+front.URL, s.path("out"), `{"transferEntity": [{}]}`)
	s.run(id, 1)
	front.Close()
	sim.Bucket("b").Put("b", "2")
	run := s.startRun(id)
	s.awaitWaiting(run, front.Listener.Addr().String())
	s.await(s.startRun(s.transfer("s3://b/?endpoint="+front.URL, s.path("new"), `{"transferEntity": [{}]}`)), catalog.Failed, 0)
	listen(front.Listener.Addr().String())
	s.await(run, catalog.Succeeded, 1)
}

func TestAJobThatKeepsKillingItsProcessIsSetAside(t *testing.T) {
	t.Parallel()
	s, sim := newServer(t, service.Config{}), s3sim.Start(t, s3sim.Options{})
	sim.Bucket("b").Put("bad", "x")
	sim.Bucket("b").Put("good", "x")
	var badReads, goodReads atomic.Int64
	holdBack(t, sim, func(r s3sim.Request) bool {
		if r.Op == s3sim.Get && r.Key == "good" {
			return goodReads.Add(1) <= 2 // so it is under way during the first crashes
		}
		return r.Op == s3sim.Get && badReads.Add(1) > 0
	})
	s.start(false)
	bad := s.transfer(simURL(sim), s.path("bad"), `{"transferEntity": [{"globs": ["bad"]}], "schedule": {"every": "1s"}}`)
	good := s.startRun(s.transfer(simURL(sim), s.path("good"), `{"transferEntity": [{"globs": ["good"]}]}`))
	for crashes := int64(0); crashes < 5; crashes++ {
		kill := s.startWorker()
		eventually(t, "the files are being read", func() bool { return badReads.Load() > crashes && goodReads.Load() > min(crashes, 1) })
		kill()
	}
	s.startWorker()
	s.await(good, catalog.Succeeded, 1)
	run := s.await(s.runs(bad)[0].ID, catalog.Failed, 0)
	if transfer := call[catalog.Transfer](s, "GET /v1/transfers/"+bad, ""); !transfer.Paused || !strings.Contains(run.Error, "died 5 times") {
		t.Errorf("paused: %v, after %q", transfer.Paused, run.Error)
	}
}

func TestASmallRunDoesNotWaitForABackfillsWorkers(t *testing.T) {
	t.Parallel()
	s, sim := serve(t, service.Config{Batches: 1}), s3sim.Start(t, s3sim.Options{})
	sim.Bucket("b").Generate(2001, numbered, s3sim.File{Body: []byte("n\n1\n")})
	held, letGo := holdBack(t, sim, func(r s3sim.Request) bool { return r.Op == s3sim.Get && r.Key == numbered(2000) })
	backfill := s.startRun(s.transfer(simURL(sim), s.path("big.sqlite"), `{"transferEntity": [{"table": "t"}]}`))
	eventually(t, "the backfill has the only worker for batches", func() bool { return held.Load() > 0 })
	s.write("in/a.csv", "n\n1\n")
	s.run(s.transfer(s.path("in"), s.path("small.sqlite"), `{"transferEntity": [{"table": "a"}, {"table": "b"}, {"table": "c"}]}`), 3)
	letGo()
	s.await(backfill, catalog.Succeeded, 2001)
}

func TestALongListingGivesWayAndGoesOn(t *testing.T) {
	t.Parallel()
	s, sim := serve(t, service.Config{DB: servers.Postgres(t)}), s3sim.Start(t, s3sim.Options{})
	const otherWorkers, n = 15, 4500
	sim.Bucket("b").Put("a", "x")
	_, letGo := holdBack(t, sim, func(r s3sim.Request) bool { return r.Op == s3sim.Get })
	for i := range otherWorkers {
		s.startRun(s.transfer(simURL(sim), s.path(fmt.Sprint("out", i)), `{"transferEntity": [{}]}`))
	}
	jobs := func(where string) string {
		return query(t, s.config.DB, `SELECT count(*) FROM sluice_service.river_job WHERE `+where)
	}
	eventually(t, "one worker is left", func() bool { return jobs(`kind = 'deliver' AND state = 'running'`) == fmt.Sprint(otherWorkers) })
	slow := s3sim.Start(t, s3sim.Options{})
	slow.Bucket("b").Generate(n, numbered)
	outlastTurn := sync.OnceFunc(func() { time.Sleep(5 * time.Second) })
	slow.Script(func(s3sim.Request) s3sim.Fault { outlastTurn(); return s3sim.Fault{} })
	run := s.run(s.transfer(simURL(slow), s.path("marked"), `{"transferEntity": [{"markDelivered": true}]}`), 0)
	letGo()
	equal(t, "listings that gave way", jobs(`kind = 'discover' AND metadata->>'snoozes' IS NOT NULL`), "1")
	equal(t, "selected and marked", []int64{run.Summary.Selected, run.Summary.Marked}, []int64{n, n})
}
