package cli

import (
	"context"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/sluice/internal/api"
	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/internal/testkit/servers"
)

// An office is a folder to work in, and a service that takes requests and starts no runs.
type office struct {
	t       *testing.T
	service *service.Service
	// said has all that the commands have printed.
	said strings.Builder
}

func newOffice(t *testing.T, database string) *office {
	isolateService(t)
	t.Chdir(t.TempDir())
	log, err := os.Create("service.log")
	if err != nil {
		t.Fatal(err)
	}
	s, err := service.Open(context.Background(), service.Config{
		State: t.TempDir(), DB: database, Token: "the-token", AllowPaths: []string{"."},
		Log: slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	})
	if err != nil {
		t.Fatal(err)
	}
	mux := http.NewServeMux()
	api.Mount(mux, s, "test")
	server := httptest.NewServer(mux)
	t.Cleanup(func() { server.Close(); _, _ = s.Close(), log.Close() })
	t.Setenv("SLUICE_SERVER", server.URL)
	t.Setenv("SLUICE_TOKEN", "the-token")
	return &office{t: t, service: s}
}

func (o *office) write(name, text string) {
	o.t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		o.t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
		o.t.Fatal(err)
	}
}

// sluice runs a command, which must end with a status and print some texts.
func (o *office) sluice(line string, status int, texts ...string) {
	o.t.Helper()
	var out strings.Builder
	got := Run(o.t.Context(), strings.Fields(line), nil, &out, &out)
	if o.said.WriteString(out.String()); got != status {
		o.t.Fatalf("%s: status %d, want %d:\n%s", line, got, status, &out)
	}
	for _, text := range texts {
		if !strings.Contains(out.String(), text) {
			o.t.Errorf("%s: the output lacks %q:\n%s", line, text, &out)
		}
	}
}

func (o *office) transfers() []catalog.Transfer {
	page, err := o.service.Transfers(o.t.Context(), "", catalog.Paging{})
	if err != nil {
		o.t.Fatal(err)
	}
	return page.Items
}

// etags changes if anything about a transfer or its route does.
func (o *office) etags() (all string) {
	for _, t := range o.transfers() {
		share, _ := o.service.Share(o.t.Context(), t.Share)
		datastore, _ := o.service.Datastore(o.t.Context(), share.Datastore)
		all += t.ETag() + share.ETag() + datastore.ETag()
	}
	return all
}

func onBothCatalogs(t *testing.T, test func(*testing.T, *office)) {
	t.Run("sqlite", func(t *testing.T) { test(t, newOffice(t, "")) })
	t.Run("postgres", func(t *testing.T) { test(t, newOffice(t, servers.Postgres(t))) })
}

const ordersFile = `
datastore:
  name: vendor
  url: sftp://feeds@127.0.0.1:1/out$${x}
  credentials: {password: {file: keys/vendor}}
  wildcards: {Orders: "^Orders_[0-9]{8}.csv"}
  headerRows: 2
destination:
  url: postgres://loader:${WAREHOUSE_PASSWORD}@127.0.0.1:1/sales
transferEntity:
  - {alias: Orders, table: orders, headerRows: 0, pathNames: [007]}
schedule: {cron: "0 6 * * *"}
expect: {every: 25h}
`

func TestApplyExportAndApplyAgainChangesNothingAndShowsNoSecret(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, o *office) {
		t.Setenv("WAREHOUSE_PASSWORD", "hush-1")
		o.write("keys/vendor", "hush-2\n")
		o.write("git/orders.yaml", ordersFile)
		o.write("git/more/plain.json", `{"name": "In plain", "paused": true, "datastore": {"url": "sftp://u:hush-3@127.0.0.1:1/"},
			"destination": {"url": "out"}, "transferEntity": [{"globs": ["**", "!*.tmp"]}]}`)
		o.write("git/.github/ci.yaml", "on: push")

		o.sluice("apply -f git --dry-run", 0, "create datastore vendor", `+ destination.url: "postgres://loader@127.0.0.1:1/sales"`,
			"+ credentials.password: (secret)", "+ transferEntity[0].headerRows: 0", "would create 6,")
		if len(o.transfers()) > 0 {
			t.Fatal("a dry run made transfers")
		}
		o.sluice("apply -f git", 0, "created 6,", "In plain has no schedule")
		before := o.etags()
		o.sluice("apply -f git --prune", 0, "nothing to change")
		o.sluice("export again", 0, "wrote 2 transfers", "files: SECRET_IN_PLAIN_PASSWORD\n")
		o.sluice("apply -f again", 2, "in_plain.yaml:", "$SECRET_IN_PLAIN_PASSWORD is not set")
		t.Setenv("SECRET_IN_PLAIN_PASSWORD", "hush-3")
		o.sluice("apply -f again --prune", 0, "nothing to change")
		if o.etags() != before {
			t.Error("applying the export changed an ETag")
		}
		o.sluice("export again", 2, "not empty")

		t.Setenv("WAREHOUSE_PASSWORD", "hush-4")
		o.sluice("apply -f git", 0, "update share orders\n  - destination.credentials.password: (secret)\n  + destination.credentials.password: (secret)\ncreated 0, updated 1 ")
		o.sluice("status", 0, "In plain", "paused")

		shown := o.said.String()
		for _, path := range []string{"service.log", "again/orders.yaml", "again/in_plain.yaml"} {
			text, err := fs.ReadFile(os.DirFS("."), path)
			if err != nil || len(text) == 0 || text[0] == '{' {
				t.Fatalf("%s holds %q: %v", path, text, err)
			}
			shown += string(text)
		}
		if strings.Contains(shown, "hush") {
			t.Errorf("a secret was shown:\n%s", shown)
		}
	})
}

func TestApplyIsAllOrNothingAndPrunesOnlyItsOwn(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, o *office) {
		file := func(datastore, alias, to string) string {
			return "datastore: {name: " + datastore + ", url: in, wildcards: {" + alias + ": a.csv}}\ndestination: {url: " + to + "}\ntransferEntity: [{alias: " + alias + "}]"
		}
		o.write("git/a.yaml", file("drop", "old", "a"))
		o.write("git/b.yaml", file("drop", "other", "b"))
		o.sluice("apply -f git", 2, `describe the datastore "drop" differently`)
		o.write("git/b.yaml", file("drop", "old", "/not/allowed"))
		o.sluice("apply -f git", 2, "b.yaml: destination.url:", "--allow-path")
		if page, _ := o.service.Datastores(t.Context(), catalog.Paging{}); len(page.Items) > 0 {
			t.Fatal("an apply that was refused left a datastore")
		}
		o.write("git/b.yaml", file("drop", "old", "b"))
		o.sluice("apply -f git", 0, "created 5,")

		// No order of single changes could rename an alias.
		o.write("git/a.yaml", file("drop", "new", "a"))
		o.sluice("apply -f git/a.yaml", 1, "would break transfer b")
		o.write("git/b.yaml", file("drop", "new", "b"))
		if _, err := o.service.SetPaused(t.Context(), o.transfers()[0].ID, true); err != nil {
			t.Fatal(err)
		}
		o.sluice("apply -f git", 0, `- transferEntity[0].alias: "old"`, "updated 3 ")
		if !o.transfers()[0].Paused {
			t.Error("a file that does not mention paused resumed its transfer")
		}

		byHand := o.transfers()[1]
		byHand.Name = ""
		if _, err := o.service.CreateTransfer(t.Context(), byHand.Share, byHand); err != nil {
			t.Fatal(err)
		}
		o.write("team/c.yaml", file("theirs", "x", "c"))
		o.sluice("apply -f team --owner team", 0, "created 3,")
		o.sluice("export all", 0, "wrote 4 transfers")
		o.sluice("apply -f all --prune", 0, "nothing to change")
		o.write("team/a.yaml", file("theirs", "x", "elsewhere"))
		o.sluice("apply -f team --owner team", 2, `belongs to the owner "apply"`)

		if err := os.Remove("git/b.yaml"); err != nil {
			t.Fatal(err)
		}
		o.sluice("apply -f git", 0, "nothing to change")
		o.sluice("apply -f git/a.yaml --prune", 2, "whole folder")
		o.sluice("apply -f git --prune", 0, "delete transfer b\ncreated 0, updated 0 and deleted 1")
		if err := o.service.DeleteTransfer(t.Context(), o.transfers()[1].ID); err != nil {
			t.Fatal(err)
		}
		o.sluice("apply -f git --prune", 0, "delete share b\ncreated 0, updated 0 and deleted 1")
		if left := o.transfers(); len(left) != 2 || left[0].Name != "a" || left[1].Name != "c" {
			t.Errorf("left: %+v", left)
		}
	})
}

func TestTheServiceResolvesNoReference(t *testing.T) {
	o := newOffice(t, "")
	t.Setenv("HELD_BY_THE_SERVICE", "hush")
	o.write("git/a.yaml", "datastore:\n  url: in/$${HELD_BY_THE_SERVICE}\ndestination: {url: out}\ntransferEntity: [{}]")
	o.sluice("apply -f git", 0, `+ url: "in/${HELD_BY_THE_SERVICE}"`)
}

func TestStatusDoesNotTakeATransferThatHasNotRunForAGoodOne(t *testing.T) {
	o := newOffice(t, "")
	o.write("git/copy.yaml", "datastore: {url: git}\ndestination: {url: out}\ntransferEntity: [{}]\nschedule: {every: 1h}")
	o.sluice("apply -f git", 0)
	o.sluice("status", 0, "not run yet")
	o.sluice("status --wait 10ms", 1, "copy: its run has not ended after 10ms")
}
