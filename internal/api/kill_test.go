package api_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"example.com/sluice/internal/api"
	"example.com/sluice/internal/cli/gc"
	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/internal/testkit/s3sim"
	"example.com/sluice/internal/testkit/servers"
)

// workerVariable holds the configuration that turns the test binary into a worker.
const workerVariable = "SLUICE_TEST_WORKER"

var killFiles = flag.Int("kill-files", 0, "run the kill test on this many files, such as 100000, and wait for rescues in real time")

var killSeed = flag.Uint64("kill-seed", 1, "what decides when the kill test kills, and whom")

var realTime = flag.Bool("real-time", false, "also run the test that can only sleep until River has looked for stuck jobs")

// runWorker prints its URL, and serves until the test that started it ends or dies.
func runWorker(configJSON string) {
	var config service.Config
	if err := json.Unmarshal([]byte(configJSON), &config); err != nil {
		log.Fatal(err)
	}
	config.Log = slog.Default()
	s, err := service.Open(context.Background(), config)
	if err == nil {
		_, err = s.Start(context.Background())
	}
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	api.Mount(mux, s, "test")
	gc.Serve()
	fmt.Println(httptest.NewServer(mux).URL)
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

// startWorker starts a process that shares the server's work. If the server has
// not been started, that process answers its requests too.
func (s *server) startWorker() (kill func()) {
	config := s.config
	config.Log = nil
	text, err := json.Marshal(config)
	must(s.t, err)
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), workerVariable+"="+string(text)), s.log
	_, err = cmd.StdinPipe()
	must(s.t, err)
	output, err := cmd.StdoutPipe()
	must(s.t, err)
	must(s.t, cmd.Start())
	kill = func() { _ = cmd.Process.Kill(); _ = cmd.Wait() }
	s.t.Cleanup(kill)
	if s.url == "" {
		_, err := fmt.Fscanln(output, &s.url)
		must(s.t, err)
	}
	return kill
}

func TestRiverRescuesTheJobOfAKilledWorker(t *testing.T) {
	if testing.Short() {
		t.Skip("waits up to a minute for River")
	}
	t.Parallel()
	s, sim := newServer(t, service.Config{DB: servers.Postgres(t)}), s3sim.Start(t, s3sim.Options{})
	sim.Bucket("b").Put("a", "x")
	held, letGo := holdBack(t, sim, func(r s3sim.Request) bool { return r.Op == s3sim.Get })
	s.start(false)
	run := s.startRun(s.transfer(simURL(sim), s.path("out"), `{"transferEntity": [{}]}`))
	kill := s.startWorker()
	eventually(t, "the file is being read", func() bool { return held.Load() > 0 })
	kill()
	killed := time.Now()
	letGo()
	s.startWorker()
	s.await(run, catalog.Succeeded, 1)
	t.Log("taken over and done after", time.Since(killed).Round(time.Second))
}

func TestRiverLeavesALongJobAlone(t *testing.T) {
	if !*realTime {
		t.Skip("waits for River's second round of rescues; -real-time runs it")
	}
	t.Parallel()
	s, sim := serve(t, service.Config{DB: servers.Postgres(t)}), s3sim.Start(t, s3sim.Options{})
	sim.Bucket("b").Put("a", "x")
	_, letGo := holdBack(t, sim, func(r s3sim.Request) bool { return r.Op == s3sim.Get })
	run := s.startRun(s.transfer(simURL(sim), s.path("out"), `{"transferEntity": [{}]}`))
	time.Sleep(35 * time.Second) // nothing signals a round that does nothing
	equal(t, "the job's state and attempts",
		query(t, s.config.DB, `SELECT state::text || attempt FROM sluice_service.river_job WHERE kind = 'deliver'`), "running1")
	letGo()
	s.await(run, catalog.Succeeded, 1)
}

func TestABatchThatIsTakenOverIsCountedWhole(t *testing.T) {
	t.Parallel()
	s, sim := serve(t, service.Config{DB: servers.Postgres(t)}), s3sim.Start(t, s3sim.Options{})
	sim.Bucket("b").Put("a.csv", "n\n1\n")
	held, letGo := holdBack(t, sim, func(r s3sim.Request) bool { return r.Op == s3sim.Get })
	run := s.startRun(s.transfer(simURL(sim), s.config.DB, `{"transferEntity": [{"table": "t"}]}`))
	eventually(t, "the file is being read", func() bool { return held.Load() > 0 })
	query(t, s.config.DB, `UPDATE sluice_service.river_job SET state = 'available' WHERE kind = 'deliver' RETURNING id`)
	eventually(t, "another attempt is reading it", func() bool { return held.Load() > 1 })
	letGo() // either may load it, and either may end first
	s.await(run, catalog.Succeeded, 1)
	equal(t, "rows", query(t, s.config.DB, "SELECT count(*) FROM t"), "1")
}

func TestKilledWorkersDeliverEachFileOnce(t *testing.T) {
	t.Parallel()
	n, kills := 6000, 3
	if *killFiles > 0 {
		n, kills = *killFiles, 12
	}
	sim := s3sim.Start(t, s3sim.Options{})
	for i := range n {
		sim.Bucket("b").Put(numbered(i), fmt.Sprintf("n\n%d\n", i))
	}
	s, database := newServer(t, service.Config{DB: servers.Postgres(t)}), servers.Postgres(t)
	s.start(false)
	runs := []string{
		s.startRun(s.transfer(simURL(sim), database, `{"transferEntity": [{"table": "t"}]}`)),
		s.startRun(s.transfer(simURL(sim), s.path("out"), `{"transferEntity": [{}]}`)),
	}
	workers := []func(){s.startWorker(), s.startWorker(), s.startWorker()}

	// Each kill comes after a random number of reads.
	random := rand.New(rand.NewPCG(*killSeed, 0))
	var moments []int
	for range kills {
		moments = append(moments, 1+random.IntN(n*3/2))
	}
	slices.Sort(moments)
	for _, moment := range moments {
		eventually(t, "it is time for a kill", func() bool { return sim.Counts()[s3sim.Get] >= moment })
		victim := random.IntN(len(workers))
		workers[victim]()
		workers[victim] = s.startWorker()
		if *killFiles == 0 {
			// This saves the wait for River's rescue. It also takes the jobs of the
			// living, as River would from a process that had only been slow.
			query(t, s.config.DB, `WITH rescued AS (
				UPDATE sluice_service.river_job SET state = 'available' WHERE state = 'running' RETURNING id
			) SELECT count(*) FROM rescued`)
		}
	}
	lastKill := time.Now()
	for _, id := range runs {
		run := s.await(id, catalog.Succeeded, n)
		equal(t, "files selected", run.Summary.Selected, int64(n))
	}
	t.Logf("%d kills; both runs had ended %v after the last; %d reads for %d deliveries",
		kills, time.Since(lastKill).Round(time.Second), sim.Counts()[s3sim.Get], 2*n)

	equal(t, "rows, and distinct ones", query(t, database, "SELECT count(*) || ' ' || count(DISTINCT n) FROM t"), fmt.Sprint(n, n))
	equal(t, "copies", len(s.files("out")), n)
	for i := range n {
		if content, err := os.ReadFile(s.path("out/" + numbered(i))); string(content) != fmt.Sprintf("n\n%d\n", i) {
			t.Fatalf("%s holds %q, %v", numbered(i), content, err)
		}
	}
}
