package iceberg_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/testkit/servers"
)

// at has step called in place of the first commit's arrival at a fault point.
func at(t *testing.T, point string, step func() error) (reached *atomic.Bool) {
	reached = new(atomic.Bool)
	t.Cleanup(fault.Inject(func(now string) error {
		if now == point && !reached.Swap(true) {
			return step()
		}
		return nil
	}))
	return reached
}

func TestAFailureAtAnyStepLosesNothing(t *testing.T) {
	for _, point := range []string{"iceberg.ledger", "iceberg.commit", "iceberg.committed", "iceberg.journal"} {
		t.Run(point, func(t *testing.T) {
			l := newLake(t)
			l.twoLoads()
			l.options.MaxBadRows = 1
			l.put("a.csv", "n 7 8,9")
			at(t, point, func() error { return errors.New("broken") })
			l.refused("broken")
			_, err := l.try()
			l.must(err)
			l.load(0)
			l.expect("", "3 7")
			l.expect("_superseded", "1 2")
			if got := l.python(`print(catalog.load_table(name + "_rejects").scan().count())`); got != "1" {
				t.Errorf("%s rejects", got)
			}
		})
	}
}

func TestACommitThatAnotherGotAheadOf(t *testing.T) {
	for name, c := range map[string]struct {
		other func(*lake)
		rows  string
		// files is how many the first run is left to load.
		files int
	}{
		"a load":    {func(l *lake) { l.elsewhere(1).load(1) }, "3 77", 0},
		"an insert": {func(l *lake) { l.python(`table.append(pa.table({"n": [9]}))`) }, "3 77 9", 1},
		"a rewrite": {func(l *lake) { l.python(`table.overwrite(table.scan().to_arrow())`) }, "3 77", 1},
		"a column": {func(l *lake) {
			l.python(`table.update_schema().union_by_name(pa.schema([("x", pa.string())])).commit()`)
		}, "3, 77,", 1},
		"a rollback": {func(l *lake) {
			l.rollBack(l.python(`print(next(s for s in table.snapshots() if s.summary["added-records"]).snapshot_id)`))
		}, "77", 1},
	} {
		t.Run(name, func(t *testing.T) {
			onEachCatalog(t, func(l *lake) {
				l.twoLoads()
				l.put("a.csv", "n 77")
				at(l.T, "iceberg.ledger", func() error { c.other(l); return nil })
				l.load(c.files)
				l.expect("", c.rows)
				l.expect("_superseded", map[bool]string{false: "1 2", true: "1, 2,"}[name == "a column"])
			})
		})
	}
}

func TestRacingLoaders(t *testing.T) {
	onEachCatalog(t, func(l *lake) {
		var want []string
		var loaded atomic.Int64
		for round := range 3 {
			for i := range 5 {
				want = append(want, fmt.Sprint(10*round+10+i))
				l.put(want[len(want)-1]+".csv", "n "+want[len(want)-1])
			}
			var racers sync.WaitGroup
			for racer := range 4 {
				racers.Go(func() {
					summary, err := l.elsewhere(racer % 3).try()
					if loaded.Add(summary.Delivered); err != nil {
						l.Error(err)
					}
				})
			}
			racers.Wait()
		}
		if l.expect("", strings.Join(want, " ")); int(loaded.Load()) != len(want) {
			l.Errorf("the runs claim %d files", loaded.Load())
		}
	})
}

func TestACommitWhoseReplyIsLost(t *testing.T) {
	drop := func(http.ResponseWriter) { panic(http.ErrAbortHandler) }
	status := func(code int) func(http.ResponseWriter) { return func(w http.ResponseWriter) { w.WriteHeader(code) } }
	for name, c := range map[string]struct {
		// late has the commit take effect only after the client has looked, and never not at all.
		late, never bool
		reply       func(http.ResponseWriter)
	}{
		"cut": {reply: drop}, "504": {reply: status(http.StatusGatewayTimeout)}, "409": {reply: status(http.StatusConflict)},
		"late": {late: true, reply: drop}, "never": {never: true, reply: status(http.StatusServiceUnavailable)},
	} {
		t.Run(name, func(t *testing.T) {
			l, catalog := newLake(t), servers.Iceberg(t)
			direct := catalog.URL()
			target, _ := url.Parse(catalog.Server)
			forward := httputil.NewSingleHostReverseProxy(target)
			forward.Transport = &http.Transport{DisableKeepAlives: true}
			var mu sync.Mutex
			var held *http.Request
			commits := 0
			proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				mu.Lock()
				defer mu.Unlock()
				if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/tables/t") {
					forward.ServeHTTP(w, r)
					return
				}
				if held != nil {
					forward.ServeHTTP(httptest.NewRecorder(), held)
				}
				body, _ := io.ReadAll(r.Body)
				r, held = r.Clone(t.Context()), nil
				r.Body = io.NopCloser(bytes.NewReader(body))
				switch commits++; {
				case commits > 1:
					forward.ServeHTTP(w, r)
					return
				case c.late:
					held = r
				case !c.never:
					forward.ServeHTTP(httptest.NewRecorder(), r)
				}
				c.reply(w)
			}))
			defer proxy.Close()
			catalog.Server = proxy.URL
			l.url, l.table = catalog.URL(), catalog.Namespace+".t"
			l.put("a.csv", "n 1 2")
			l.load(1)
			l.url = direct
			l.expect("", "1 2")
			l.load(0)
		})
	}
}
