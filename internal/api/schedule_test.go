package api_test

import (
	"database/sql"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/internal/service/jobs"
	"example.com/sluice/internal/testkit/s3sim"
)

func TestPollingPausesAndResumes(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config service.Config) {
		s := serve(t, config)
		s.write("in/a", "1")
		id := s.transfer(s.path("in"), s.path("out"), `{"transferEntity": [{}], "schedule": {"every": "1s"}}`)
		clock := s.transfer(s.path("in"), s.path("other"), `{"transferEntity": [{}], "schedule": {"cron": "@every 1s"}}`)
		s.awaitDelivered(id, 1)
		s.write("in/b", "2")
		s.awaitDelivered(id, 2)

		s.do("POST /v1/transfers/"+id+"/pause", "")
		s.refused("POST /v1/transfers/"+id+"/runs", "", http.StatusConflict, "paused")
		runs, ticks := len(s.runs(id)), len(s.runs(clock))
		eventually(t, "another transfer has polled twice", func() bool { return len(s.runs(clock)) >= ticks+2 })
		equal(t, "runs while paused", len(s.runs(id)), runs)

		s.write("in/c", "3")
		s.do("POST /v1/transfers/"+id+"/resume", "")
		s.stop()
		s.start(true)
		s.awaitDelivered(id, 3)
	})
}

// datedBucket fills a bucket with three years of keys that end yesterday.
func datedBucket(t testing.TB, perDay int) (sim *s3sim.Server, files int) {
	const days = 3 * 365
	sim, first := s3sim.Start(t, s3sim.Options{}), time.Now().UTC().AddDate(0, 0, -days)
	sim.Bucket("b").Generate(days*perDay, func(i int) string {
		return first.AddDate(0, 0, i/perDay).Format("logs/2006/01/02/") + strings.TrimPrefix(numbered(i%perDay), "in/0000/")
	})
	return sim, days * perDay
}

// nextPoll waits for a run that starts after this moment.
func (s *server) nextPoll(transfer string) catalog.Run {
	s.t.Helper()
	earlier := len(s.runs(transfer))
	var runs []catalog.Run
	eventually(s.t, "another poll starts", func() bool { runs = s.runs(transfer); return len(runs) > earlier })
	return s.await(runs[0].ID, catalog.Succeeded, -1)
}

func TestPollsListRecentPeriodsAndSweepsCatchLateFiles(t *testing.T) {
	t.Parallel()
	s := serve(t, service.Config{})
	sim, files := datedBucket(t, 10)
	id := s.transfer(simURL(sim), s.path("out"), `{"transferEntity": [{"globs": ["logs/{YYYY}/{MM}/{DD}"], "markDelivered": true}], "schedule": {"every": "1s"}}`)
	eventually(t, "the first run starts", func() bool { return len(s.runs(id)) > 0 })
	runs := s.runs(id)
	equal(t, "the first run's files", s.await(runs[len(runs)-1].ID, catalog.Succeeded, 0).Summary.Marked, int64(files))

	sim.Bucket("b").Put(time.Now().AddDate(-1, 0, 0).Format("logs/2006/01/02/late.csv"), "x")
	if poll := s.nextPoll(id).Summary; poll.Requests > 10 || poll.Scanned > 2000 || poll.Marked > 0 {
		t.Errorf("an idle poll: %+v", poll)
	}
	s.do("PATCH /v1/transfers/"+id, `{"schedule": {"sweep": "1s"}}`)
	eventually(t, "a sweep finds the late file", func() bool {
		return slices.ContainsFunc(s.runs(id), func(run catalog.Run) bool { return run.Summary.Marked == 1 })
	})
}

func TestAnEditIsFollowedByASweep(t *testing.T) {
	t.Parallel()
	s := serve(t, service.Config{})
	s.write("in/2020/a.csv", "1")
	s.write("in/2020/a.txt", "2")
	id := s.transfer(s.path("in"), s.path("out"), `{"transferEntity": [{"globs": ["{YYYY}/*.csv"]}], "schedule": {"every": "1s"}}`)
	s.awaitDelivered(id, 1)
	s.do("PATCH /v1/transfers/"+id, `{"transferEntity": [{"globs": ["{YYYY}/*"]}]}`)
	s.awaitDelivered(id, 2)
	s.do("POST /v1/transfers/"+id+"/forget", `{"files": ["2020/a.csv"]}`)
	s.awaitDelivered(id, 3)
}

func TestWebhookHearsOfFailuresAndOverdueFiles(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config service.Config) {
		var mu sync.Mutex
		var alerts []jobs.Alert
		refuse := true
		hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			var alert jobs.Alert
			if err := json.NewDecoder(r.Body).Decode(&alert); err != nil || refuse {
				w.WriteHeader(http.StatusServiceUnavailable)
			} else {
				alerts = append(alerts, alert)
			}
			refuse = false
		}))
		t.Cleanup(hook.Close)
		heard := func(event string) []jobs.Alert {
			mu.Lock()
			defer mu.Unlock()
			return slices.DeleteFunc(slices.Clone(alerts), func(a jobs.Alert) bool { return a.Event != event })
		}
		config.Webhook = hook.URL + "/secret-path"
		s := serve(t, config)

		broken := s.transfer(s.path("missing"), s.path("out"), `{"transferEntity": [{}], "schedule": {"every": "1s"}}`)
		s.write("in/a.csv", "n\n1\n")
		late := s.transfer(s.path("in"), "parquet:"+s.path("tables"),
			`{"transferEntity": [{"globs": ["b*"], "table": "b"}], "schedule": {"every": "1s"}, "expect": {"every": "2s"}}`)
		eventually(t, "both alerts come, and polls go on failing", func() bool {
			return len(heard("run.failed")) > 0 && len(heard("file.overdue")) > 0 && len(s.runs(broken)) > 3
		})
		if failed := heard("run.failed"); len(failed) != 1 || failed[0].Transfer != broken || !strings.Contains(failed[0].Error, "missing") {
			t.Errorf("alerts of failure: %+v", failed)
		}
		if overdue := heard("file.overdue")[0]; overdue.Transfer != late || !slices.Equal(overdue.Tables, []string{"b"}) {
			t.Errorf("alert of an overdue file: %+v", overdue)
		}
		if strings.Contains(s.log.String(), "secret-path") {
			t.Error("the log shows the webhook's URL")
		}
	})
}

func TestADeliveryMovesTheDeadline(t *testing.T) {
	t.Parallel()
	s := serve(t, service.Config{})
	s.write("in/a", "1")
	id := s.transfer(s.path("in"), s.path("out"), `{"transferEntity": [{}], "expect": {"every": "25h"}}`)
	deadline := func() time.Time { return call[catalog.Transfer](s, "GET /v1/transfers/"+id, "").ExpectedBy }
	first := deadline()
	s.run(id, 1)
	second := deadline()
	if s.run(id, 0); !second.After(first) || !deadline().Equal(second) {
		t.Errorf("the deadline was %v, then %v after a file, then %v after none", first, second, deadline())
	}
}

func TestOldRunsArePrunedButNotTheLedger(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, config service.Config) {
		s := serve(t, config)
		s.write("in/a", "1")
		id := s.transfer(s.path("in"), s.path("out"), `{"transferEntity": [{}]}`)
		s.run(id, 1)
		latest := s.run(id, 0)
		s.stop()
		s.config.History = time.Millisecond
		s.start(true)
		eventually(t, "one run is left", func() bool { return len(s.runs(id)) == 1 })
		equal(t, "the run that is left", s.runs(id)[0].ID, latest.ID)
		s.run(id, 0)
	})
}

func TestAnEntryKeepsItsWindowWhenAnotherIsAdded(t *testing.T) {
	t.Parallel()
	s := serve(t, service.Config{})
	s.write("in/b/old.csv", "n\n10\n")
	s.write("in/a/first.csv", "n\n1\n")
	const a, b = `{"pathNames": ["a/"], "table": "a", "mode": "replace", "modifiedAfter": "2h"}`, `{"pathNames": ["b/"], "table": "b", "modifiedAfter": "2h"}`
	id := s.transfer(s.path("in"), s.path("w.sqlite"), `{"transferEntity": [%s], "schedule": {"cron": "0 0 29 2 *"}}`, a)
	s.run(id, 1)

	// A day passes, which is to say that the first run and the files are a day older.
	yesterday := time.Now().Add(-24 * time.Hour)
	s.stop()
	records, err := catalog.Open(t.Context(), filepath.Join(s.config.State, "service"), "")
	must(t, err)
	must(t, records.Write(t.Context(), func(tx *sql.Tx) error {
		transfer, err := catalog.Transfers.Lock(t.Context(), tx, id)
		transfer.Memory.PinnedAt = yesterday
		return errors.Join(err, catalog.Transfers.Put(t.Context(), tx, transfer))
	}))
	must(t, records.Close())
	for _, name := range []string{"in/a/first.csv", "in/b/old.csv"} {
		must(t, os.Chtimes(s.path(name), time.Time{}, yesterday))
	}
	s.write("in/a/second.csv", "n\n2\n")
	s.write("in/b/new.csv", "n\n20\n")
	s.start(true)

	for _, entries := range []string{b + "," + a, a + "," + b + `, {"globs": ["none"], "table": "c"}`} {
		s.do("PATCH /v1/transfers/"+id, `{"transferEntity": [%s]}`, entries)
		s.run(id, -1)
		equal(t, "sums", query(t, s.path("w.sqlite"), "SELECT (SELECT sum(n) FROM a) || ' ' || (SELECT sum(n) FROM b)"), "3 20")
	}
}
