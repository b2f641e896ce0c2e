package api_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/sluice/internal/api"
	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/internal/testkit/s3sim"
	"example.com/sluice/internal/testkit/servers"
)

func TestCopyFromS3(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config service.Config) {
		s, bucket := serve(t, config), servers.VersityGW(t)
		wanted := []string{"ids/1/appID001/userClicks/a.csv", "ids/2/appID001/x/userClicks/q1 plan.csv", "ids/2/appID001/x/userClicks/q1+plan.csv"}
		for _, key := range append([]string{"ids/1/appID002/userClicks/a.csv", "other/appID001/userClicks/a.csv"}, wanted...) {
			put(t, bucket, key, key)
		}
		id := s.transfer(bucketURL(bucket), s.path("out"), `{"transferEntity": [
			{"entityType": "files", "pathNames": ["s3://%s/ids/", "ids/2/"], "globs": ["**/appID001/**/userClicks/*.csv"]}]}`, bucket.Name)
		path := "/v1/transfers/" + id

		run := s.run(id, 3)
		equal(t, "copies", s.files("out"), wanted)
		files := all[engine.Report](s, "/v1/runs/"+run.ID+"/files?limit=2")
		equal(t, "the run's files", len(files), 3)
		equal(t, "its last", files[2], engine.Report{File: "s3://" + bucket.Name + "/" + wanted[2], Path: wanted[2], Outcome: "delivered", Size: int64(len(wanted[2]))})
		equal(t, "ledger records", len(all[engine.Record](s, path+"/ledger?limit=2")), 3)
		equal(t, "records with plan", len(all[engine.Record](s, path+"/ledger?contains=plan")), 2)
		equal(t, "selected again", s.run(id, 0).Summary.Selected, 3)

		equal(t, "forgotten", call[api.Changed](s, "POST "+path+"/forget", `{"files": [%q, %q]}`, files[0].File, wanted[1]).Files, 2)
		s.run(id, 2)
		s.refused("POST "+path+"/forget", `{}`, http.StatusUnprocessableEntity)
		equal(t, "all forgotten", call[api.Changed](s, "POST "+path+"/forget", `{"all": true}`).Files, 3)
		s.run(id, 3)
		var delivered int64
		for _, day := range call[catalog.Page[catalog.Day]](s, "GET /v1/deliveries?transfer="+id, "").Items {
			delivered += day.Files
		}
		equal(t, "deliveries by day", delivered, 8)

		for file, verdict := range map[string]string{wanted[1]: "as delivered", "ids/1/appID002/userClicks/a.csv": "not selected", "ids/none.csv": "no such file"} {
			fates := call[catalog.Page[service.Diagnosis]](s, "GET "+path+"/explain?file="+url.QueryEscape(file), "%s", "").Items
			if !strings.Contains(fates[0].Verdict, verdict) {
				t.Errorf("%s: %+v", file, fates)
			}
		}
	})
}

func TestLoadWithABadFileThenRetry(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config service.Config) {
		s, bucket := serve(t, config), servers.VersityGW(t)
		database := s.path("w.duckdb")
		if config.DB != "" {
			database = config.DB // the catalog keeps to its own schema, even from a table named like its own
		}
		put(t, bucket, "east/a.csv", "id,n\n1,10\n2,20\n")
		put(t, bucket, "west/a.csv", "id,n\n3,30\n")
		put(t, bucket, "west/b.csv", "id,n\n4,40\n5,50,surplus\n")
		id := s.transfer(bucketURL(bucket), database, `{"transferEntity": [
			{"pathNames": ["east/"], "globs": ["*.csv"], "table": "runs"}, {"pathNames": ["west/"], "globs": ["*.csv"], "table": "runs"}]}`)
		equal(t, "the ledger before any run", len(all[engine.Record](s, "/v1/transfers/"+id+"/ledger")), 0)

		run := s.await(s.startRun(id), catalog.Failed, 2)
		equal(t, "sum", query(t, database, "SELECT sum(n)::text FROM runs"), "60")
		failed := all[engine.Report](s, "/v1/runs/"+run.ID+"/files?outcome=failed")
		if len(failed) != 1 || !strings.Contains(failed[0].Error, "line 3") || !strings.Contains(run.Error, "west/b.csv") {
			t.Errorf("failed with %q: %+v", run.Error, failed)
		}

		put(t, bucket, "west/b.csv", "id,n\n4,40\n5,50\n")
		retry := s.await(s.do("POST /v1/runs/"+run.ID+"/retry", ""), catalog.Succeeded, 1)
		equal(t, "listings by the retry", retry.Summary.Requests, 0)
		equal(t, "sum", query(t, database, "SELECT sum(n)::text FROM runs"), "150")
		s.refused("POST /v1/runs/"+retry.ID+"/retry", "", http.StatusConflict)

		s.do("POST /v1/transfers/"+id+"/forget", `{"globs": ["west/**"]}`)
		s.run(id, 2)
		equal(t, "sum after forgetting", query(t, database, "SELECT sum(n)::text FROM runs"), "150")
	})
}

func TestALateValueRetypesANewColumnAcrossBatches(t *testing.T) {
	t.Parallel()
	s, sim := serve(t, service.Config{}), s3sim.Start(t, s3sim.Options{})
	const n = 2100
	sim.Bucket("b").Generate(n, numbered, s3sim.File{Body: []byte("code\n5\n")})
	sim.Bucket("b").Put("z.csv", "code\n0071\n")
	id := s.transfer(simURL(sim), s.path("w.duckdb"), `{"transferEntity": [{"table": "t"}]}`)
	equal(t, "rows", s.run(id, n+1).Summary.Rows, n+1)
	equal(t, "table", query(t, s.path("w.duckdb"), "SELECT count(*) || ' ' || min(code) FROM t"), fmt.Sprint(n+1, " 0071"))
}

func TestReplaceAndMirrorSeeAllOfARunsBatches(t *testing.T) {
	t.Parallel()
	s, sim := serve(t, service.Config{}), s3sim.Start(t, s3sim.Options{})
	const n = 2100
	bucket, database := sim.Bucket("b"), s.path("w.sqlite")
	for i := range n {
		bucket.Put(numbered(i), fmt.Sprintf("n\n%d\n", i))
	}
	table := s.transfer(simURL(sim), database, `{"transferEntity": [{"table": "t", "mode": "replace"}]}`)
	mirror := s.transfer(simURL(sim), "s3://copies/?endpoint="+sim.URL, `{"transferEntity": [{"mirror": true, "force": true}]}`)
	copies := sim.Bucket("copies")
	s.run(table, n)
	s.run(mirror, n)
	for i := 50; i < n; i++ {
		bucket.Delete(numbered(i))
	}

	// A run over a window has not seen everything, so it may remove nothing.
	const window = `{"modifiedAfter": "1h"}`
	s.refused("POST /v1/transfers/"+table+"/runs", window, http.StatusUnprocessableEntity, "replace")
	s.await(s.do("POST /v1/transfers/"+mirror+"/runs", window), catalog.Succeeded, 0)
	equal(t, "copies after a backfill", len(copies.Keys()), n)

	s.run(table, -1)
	equal(t, "rows", query(t, database, "SELECT count(*) FROM t"), "50")
	run := s.run(mirror, 0)
	equal(t, "copies", copies.Keys(), bucket.Keys())
	equal(t, "deletions", len(all[engine.Report](s, "/v1/runs/"+run.ID+"/files?limit=1000&outcome=deleted")), n-50)
}

func TestAJobThatFailsIsTriedAgain(t *testing.T) {
	inOwnProcess(t, func() string { return "nothing" }, func(string) { testRetriedJobs(t) })
}

func testRetriedJobs(t *testing.T) {
	s := serve(t, service.Config{})
	s.write("in/a", "1")
	var seen sync.Map
	defer fault.Inject(func(point string) error {
		if _, again := seen.LoadOrStore(point, true); !again && slices.Contains([]string{"jobs.checkpoint", "transfer.delivered", "transfer.finish"}, point) {
			return errors.New("broken at " + point)
		}
		return nil
	})()
	run := s.run(s.transfer(s.path("in"), s.path("out"), `{"transferEntity": [{}]}`), 1)
	equal(t, "selected", run.Summary.Selected, 1)
	equal(t, "error", run.Error, "")
	equal(t, "retries", strings.Count(s.log.String(), "tried again"), 3)
}

func TestBackfillOverAWindow(t *testing.T) {
	t.Parallel()
	s := serve(t, service.Config{})
	for _, day := range []string{"2025/12/31", "2026/01/01", "2026/01/31", "2026/02/01"} {
		s.write("in/"+day+"/a.csv", day)
	}
	runs := "POST /v1/transfers/" + s.transfer(s.path("in"), s.path("out"), `{"transferEntity": [{"globs": ["{YYYY}/{MM}/{DD}"], "modifiedAfter": "2026-02-01"}]}`) + "/runs"
	s.await(s.do(runs, `{"modifiedAfter": "2026-01-01", "modifiedBefore": "2026-02-01"}`), catalog.Succeeded, 2)
	equal(t, "copies", s.files("out"), []string{"2026/01/01/a.csv", "2026/01/31/a.csv"})
	s.await(s.do(runs, `{}`), catalog.Succeeded, 1)
	s.refused(runs, `{"modifiedAfter": "soon"}`, http.StatusUnprocessableEntity, "body.modifiedAfter")
}

func numbered(i int) string { return fmt.Sprintf("in/%04d/%07d.csv", i/1000, i) }

func simURL(sim *s3sim.Server) string { return "s3://b/?endpoint=" + sim.URL }

// holdBack stalls the requests that a test picks, until it lets them go.
func holdBack(t *testing.T, sim *s3sim.Server, picks func(s3sim.Request) bool) (held *atomic.Int64, letGo func()) {
	held, gate := new(atomic.Int64), make(chan struct{})
	sim.Script(func(r s3sim.Request) s3sim.Fault {
		if picks(r) {
			held.Add(1)
			select {
			case <-gate:
			case <-r.HTTP.Context().Done():
			}
		}
		return s3sim.Fault{}
	})
	letGo = sync.OnceFunc(func() { close(gate) })
	t.Cleanup(letGo)
	return held, letGo
}

func TestRunsTakeTurnsAndCanBeCanceled(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config service.Config) {
		s, sim := serve(t, config), s3sim.Start(t, s3sim.Options{})
		sim.Bucket("b").Generate(5, numbered, s3sim.File{Body: []byte("x")})
		_, letGo := holdBack(t, sim, func(r s3sim.Request) bool { return r.Op == s3sim.Get && r.Key == numbered(4) })
		id := s.transfer(simURL(sim), s.path("out"), `{"transferEntity": [{}]}`)
		first, second, third := s.startRun(id), s.startRun(id), s.startRun(id)
		eventually(t, "progress shows", func() bool {
			run := s.getRun(first)
			return run.Status == catalog.Processing && run.Summary.Delivered == 4
		})
		equal(t, "the second run", s.getRun(second).Status, catalog.Queued)
		equal(t, "the ledger during a run", len(all[engine.Record](s, "/v1/transfers/"+id+"/ledger")), 4)
		s.refused("DELETE /v1/runs/"+first, "", http.StatusConflict)
		equal(t, "a queued run that is canceled", call[catalog.Run](s, "POST /v1/runs/"+second+"/cancel", "").Status, catalog.Canceled)

		s.do("POST /v1/runs/"+first+"/cancel", "")
		canceled := s.await(first, catalog.Canceled, 4)
		letGo()
		if last := s.await(third, catalog.Succeeded, 1); last.StartedAt.Before(canceled.FinishedAt) {
			t.Errorf("one run started at %v, before another ended at %v", last.StartedAt, canceled.FinishedAt)
		}
		s.refused("POST /v1/runs/"+third+"/cancel", "", http.StatusConflict)
		s.do("DELETE /v1/runs/"+first, "")
		equal(t, "runs that succeeded", len(all[catalog.Run](s, "/v1/runs?status=succeeded")), 1)
	})
}

func TestABackfillResumesAfterARestart(t *testing.T) {
	t.Parallel()
	s, sim := serve(t, service.Config{}), s3sim.Start(t, s3sim.Options{Quirky: true}) // one page after another
	const n = 4500
	sim.Bucket("b").Generate(n, numbered, s3sim.File{Body: []byte("n\n1\n")})
	_, letGo := holdBack(t, sim, func(r s3sim.Request) bool {
		return r.Op == s3sim.List && r.Query.Get("prefix") == "in/0004/" || r.Op == s3sim.Get && r.Key == numbered(2500)
	})
	run := s.startRun(s.transfer(simURL(sim), s.path("w.sqlite"),
		`{"transferEntity": [{"pathNames": ["in/0000/", "in/0001/", "in/0002/", "in/0003/", "in/0004/"], "table": "t"}]}`))
	eventually(t, "a batch is done", func() bool { return s.getRun(run).Summary.Delivered >= 2000 })
	s.stop()
	letGo()
	s.start(true)
	summary := s.await(run, catalog.Succeeded, n).Summary
	equal(t, "selected and due", []int64{summary.Selected, summary.Due}, []int64{n, n})
	equal(t, "files listed", len(all[engine.Report](s, "/v1/runs/"+run+"/files")), n)
	equal(t, "rows", query(t, s.path("w.sqlite"), "SELECT count(*) FROM t"), fmt.Sprint(n))
}

func TestDeletingATransferStopsItsRun(t *testing.T) {
	t.Parallel()
	s, sim := serve(t, service.Config{}), s3sim.Start(t, s3sim.Options{})
	sim.Bucket("b").Put("a", "x")
	var abandoned atomic.Bool
	started := make(chan struct{})
	sim.Script(func(r s3sim.Request) s3sim.Fault {
		if r.Op == s3sim.Get {
			close(started)
			<-r.HTTP.Context().Done()
			abandoned.Store(true)
		}
		return s3sim.Fault{}
	})
	id := s.transfer(simURL(sim), s.path("out"), `{"transferEntity": [{}]}`)
	run := s.startRun(id)
	select {
	case <-started:
	case <-time.After(*patience):
		t.Fatal("the run never began to read")
	}
	s.do("DELETE /v1/transfers/"+id, "")
	eventually(t, "the read is given up", abandoned.Load)
	s.refused("GET /v1/runs/"+run, "", http.StatusNotFound)
}

func TestBrowseAndPreview(t *testing.T) {
	t.Parallel()
	s, sim := serve(t, service.Config{}), s3sim.Start(t, s3sim.Options{})
	sim.Bucket("b").Generate(5000, numbered)
	sim.Bucket("b").Put("in/0000/notes.txt", "hello")
	datastore := "/v1/datastores/" + s.do("POST /v1/datastores", `{"name": "d", "url": "s3://b/in?endpoint=%s"}`, sim.URL)

	top := all[service.FolderEntry](s, datastore+"/browse?limit=2")
	equal(t, "the last of five folders", top[4:], []service.FolderEntry{{Name: "0004", Path: "0004/", Type: "folder"}})
	files := all[service.FolderEntry](s, datastore+"/browse?limit=400&path=0000")
	equal(t, "the last of 1,001 files", fmt.Sprint(files[1000].Path, " ", files[1000].Size), "0000/notes.txt 5")

	preview := call[service.Preview](s, "POST "+datastore+"/preview", `{"seconds": 20, "transferEntity": [{"pathNames": ["0000/"], "globs": ["**", "!*.txt"]}]}`)
	if preview.Partial || preview.Selected != 1000 || len(preview.Misses) != 1 || !strings.Contains(preview.Misses[0].Reason, "!*.txt") {
		t.Errorf("preview: %+v", preview)
	}
	equal(t, "prefixes", preview.Prefixes, []string{"s3://b/in/0000/"})
	if preview = call[service.Preview](s, "POST "+datastore+"/preview", `{"maxRequests": 2, "transferEntity": [{}]}`); !preview.Partial || preview.Requests > 2 {
		t.Errorf("with two requests: partial %v after %d", preview.Partial, preview.Requests)
	}
	s.refused("POST "+datastore+"/preview", `{"transferEntity": [{}, {"globs": ["["]}]}`, http.StatusUnprocessableEntity, "body.transferEntity[1].globs[0]")
}

func TestConnectionsAreTestedStepByStep(t *testing.T) {
	t.Parallel()
	s, bucket := serve(t, service.Config{}), servers.VersityGW(t)
	put(t, bucket, "a.csv", "n\n1\n")
	share := call[catalog.Share](s, "GET /v1/shares/"+s.share(bucketURL(bucket), servers.Postgres(t)), "")
	for _, path := range []string{"/v1/datastores/" + share.Datastore, "/v1/shares/" + share.ID} {
		if result := call[service.Connection](s, "POST "+path+"/test", ""); !result.OK || len(result.Steps) < 3 {
			t.Errorf("%s: %+v", path, result)
		}
	}
	s.do("PATCH /v1/datastores/"+share.Datastore, `{"credentials": {"accessKeyId": %q, "secretAccessKey": "wrong"}}`, servers.S3AccessKey)
	if result := call[service.Connection](s, "POST /v1/datastores/"+share.Datastore+"/test", ""); result.OK {
		t.Errorf("with the wrong key: %+v", result)
	}
	s.refused("GET /v1/datastores/"+share.Datastore+"/browse", "", http.StatusBadGateway, "denied")
}
