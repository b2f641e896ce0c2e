package catalog

import (
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/testkit/servers"
)

func TestMain(m *testing.M) { servers.Main(m) }

// onBoth runs a test on SQLite and on PostgreSQL. Each call of open gives a new
// connection to the same catalog.
func onBoth(t *testing.T, test func(t *testing.T, open func() (*Catalog, error))) {
	for _, name := range []string{"sqlite", "postgres"} {
		t.Run(name, func(t *testing.T) {
			folder, url := t.TempDir()+"/odd ?#% name", ""
			if name == "postgres" {
				url = servers.Postgres(t)
			}
			test(t, func() (*Catalog, error) {
				c, err := Open(t.Context(), folder, url)
				if err == nil {
					t.Cleanup(func() { _ = c.Close() })
				}
				return c, err
			})
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestProcessesMayStartTogetherAndRefuseANewerCatalog(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() (*Catalog, error)) {
		var group errgroup.Group
		for range 4 {
			group.Go(func() error { _, err := open(); return err })
		}
		must(t, group.Wait())
		c, err := open()
		must(t, err)
		_, err = c.writer.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, true)`)
		must(t, err)
		if _, err := open(); err == nil || !strings.Contains(err.Error(), "upgrade sluice") {
			t.Errorf("opening a newer catalog: %v", err)
		}
	})
}

func TestPagesOfFilesAddUpToTheWhole(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() (*Catalog, error)) {
		ctx := t.Context()
		c, err := open()
		must(t, err)
		datastore := Datastore{Record: NewRecord()}
		share := Share{Record: NewRecord(), Datastore: datastore.ID}
		owner := Transfer{Record: NewRecord(), Share: share.ID}
		run := Run{Record: NewRecord(), Transfer: owner.ID}
		var whole []engine.Report
		must(t, c.Write(ctx, func(tx *sql.Tx) error {
			must(t, errors.Join(Datastores.Put(ctx, tx, datastore), Shares.Put(ctx, tx, share), Transfers.Put(ctx, tx, owner), Runs.Put(ctx, tx, run)))
			for number, size := range []int{3, 0, 7, 1, 2} {
				var reports []engine.Report
				for i := range size {
					outcome := []dest.Outcome{dest.Delivered, dest.Delivered, dest.Failed}[i%3]
					reports = append(reports, engine.Report{Key: fmt.Sprintf("%d/%d\xff", number, i), Outcome: outcome})
				}
				whole = append(whole, reports...)
				outcomes, err := PackOutcomes(reports)
				must(t, errors.Join(err, CompleteBatch(ctx, tx, run.ID, 2*number, outcomes), AddBatch(ctx, tx, run.ID, 2*number+1, engine.Batch{})))
			}
			return nil
		}))
		for _, outcome := range []dest.Outcome{"", dest.Delivered, dest.Failed, dest.Ignored} {
			want := slices.DeleteFunc(slices.Clone(whole), func(r engine.Report) bool { return outcome != "" && r.Outcome != outcome })
			for limit := 1; limit <= len(whole)+1; limit++ {
				var got []engine.Report
				for paging, more := (Paging{Limit: limit}), true; more; {
					page, err := Files(ctx, c.Reader(), run.ID, string(outcome), paging)
					must(t, err)
					got, paging.Cursor, more = append(got, page.Items...), page.Next, page.Next != ""
				}
				if !slices.EqualFunc(got, want, func(a, b engine.Report) bool { return reflect.DeepEqual(a, b) }) {
					t.Errorf("outcome %q, %d to a page: got %v, want %v", outcome, limit, got, want)
				}
			}
		}
	})
}
