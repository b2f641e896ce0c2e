//go:build !windows

package cli

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/internal/testkit/servers"
)

// TestTheOperationsPage runs the page's own commands for backup, restore and rotation.
func TestTheOperationsPage(t *testing.T) {
	page, err := os.ReadFile("../../docs/operations.md")
	if err != nil {
		t.Fatal(err)
	}
	// follow runs the block of shell commands that starts with a comment.
	follow := func(t *testing.T, comment string) {
		t.Helper()
		_, block, found := strings.Cut(string(page), "```sh\n# "+comment+"\n")
		block, _, _ = strings.Cut(block, "```")
		if out, err := exec.Command("bash", "-euc", block).CombinedOutput(); err != nil || !found {
			t.Fatalf("%s: %v\n%s", comment, err, out)
		}
	}
	for _, where := range []string{"a state folder", "PostgreSQL"} {
		t.Run(where, func(t *testing.T) {
			isolateService(t)
			t.Chdir(t.TempDir())
			t.Setenv("SLUICE_TOKEN", "the-token")
			newState := func() string { return filepath.Join(t.TempDir(), "state") }
			if where == "PostgreSQL" {
				newState = func() string { return servers.Postgres(t) }
				t.Setenv("SLUICE_SECRET_KEY", "the first key of this one test")
			}
			o := &office{t: t}
			serve := func() (stop func() string) {
				printed, stop := startServing(t, 1, "--allow-path", ".")
				t.Setenv("SLUICE_SERVER", printed[0])
				return stop
			}
			deliver := func(name string) {
				t.Helper()
				o.writeSettled("in/"+name, name)
				transfers, err := listAll[catalog.Transfer](t.Context(), &client{}, "transfers")
				if err != nil || len(transfers) != 2 {
					t.Fatalf("the transfers are %+v: %v", transfers, err)
				}
				run, err := call[catalog.Run](t.Context(), &client{}, http.MethodPost, "transfers/"+transfers[0].ID+"/runs", nil)
				await(t, "the run ends", func() bool {
					if err == nil {
						run, err = call[catalog.Run](t.Context(), &client{}, http.MethodGet, "runs/"+run.ID, nil)
					}
					return err != nil || run.Finished()
				})
				// A consumer takes the copy away, so only the ledger keeps it from coming again.
				if err != nil || run.Summary.Delivered != 1 || os.Remove("out/"+name) != nil {
					t.Fatalf("the run for %s: %+v, %v", name, run, err)
				}
			}
			o.write("git/copy.yaml", "datastore: {url: in}\ndestination: {url: out}\ntransferEntity: [{}]")
			o.write("git/vendor.yaml", "datastore: {url: 'sftp://u:hush@127.0.0.1:1/'}\ndestination: {url: other}\ntransferEntity: [{}]")

			t.Setenv("SLUICE_STATE", newState())
			stop := serve()
			o.sluice("apply -f git", 0, "created 6,")
			deliver("a")
			stop()
			follow(t, "Back up "+where)

			t.Setenv("SLUICE_STATE", newState())
			follow(t, "Restore "+where)
			stop = serve()
			o.sluice("apply -f git", 0, "nothing to change") // so the credentials can be read
			deliver("b")
			if where != "PostgreSQL" {
				t.Setenv("SLUICE_NEW_SECRET_KEY", "a key that comes while it is running")
				o.sluice("rotate-key", 1, "stop it first")
			}
			stop()

			oldKey := os.Getenv("SLUICE_SECRET_KEY")
			if text, err := os.ReadFile(filepath.Join(os.Getenv("SLUICE_STATE"), "service", "secret.key")); err == nil {
				oldKey = string(text)
			}
			follow(t, "Rotate the key")
			newKey, err := os.ReadFile("new.key")
			if err != nil {
				t.Fatal(err)
			}
			t.Setenv("SLUICE_NEW_SECRET_KEY", string(newKey))
			o.sluice("rotate-key", 0, "of 0 records") // as after an interruption
			if where == "PostgreSQL" {
				t.Setenv("SLUICE_SECRET_KEY", string(newKey))
			}
			stop = serve()
			o.sluice("apply -f git", 0, "nothing to change")
			deliver("c")
			o.sluice("status", 0, "copy")
			stop()

			t.Setenv("SLUICE_SECRET_KEY", oldKey)
			t.Setenv("SLUICE_NEW_SECRET_KEY", "a third key, which is never used")
			o.sluice("rotate-key", 1, `nothing was changed, since the credentials of datastore "vendor" cannot be read`)
		})
	}
}

func TestStatusFailsWhenATransferNeedsAPerson(t *testing.T) {
	o := newOffice(t, "")
	o.write("git/gone.yaml", "datastore: {url: missing}\ndestination: {url: out}\ntransferEntity: [{}]\nschedule: {every: 1h}")
	o.sluice("apply -f git", 0)
	o.sluice("status --json", 0, `"failedFiles":0`)
	ctx, cancel := context.WithCancel(t.Context())
	wait, err := o.service.Start(ctx)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { cancel(); wait() }()
	await(t, "the run fails", func() bool {
		status, _ := o.service.TransferStatus(ctx, o.transfers()[0].ID)
		return status.LastRun != ""
	})
	o.sluice("status", 1, "failing", "gone: its last run failed")
	o.sluice("status --server http://127.0.0.1:1", 1, "cannot reach")
	t.Setenv("SLUICE_TOKEN", "wrong")
	o.sluice("status", 1, "does not accept")
}
