package crash_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/sluice/internal/testkit/servers"
)

// ownTests kill at the points that no scenario's daily run reaches.
var ownTests = map[string]func(t *testing.T, point string){
	"iceberg.created": killFirstLoad,
	"readonce.kept":   killReadOnce,
	"hook.delivered":  killBeforeHook,
	"load.unloaded":   killUnload,
	"load.relocated":  killRelocate,
}

// do runs a command that must succeed or, given a point, be killed there.
func (w *world) do(killAt string, args ...string) {
	w.Helper()
	a := &attempt{world: w, child: w.start(args...)}
	if killAt != "" {
		a.blow = blow{kill, killAt, 1}
	}
	for point := range a.child.steps {
		a.step(point)
	}
	if status := a.end(); a.landed != a.blow || killAt == "" && status != 0 {
		w.Fatalf("%q ended with status %d, after %v\n%s", args, status, a.landed, &w.log)
	}
}

func (w *world) wantIDs(want ...int) {
	w.Helper()
	if got := w.deliveredIDs(); !slices.Equal(got, want) {
		w.Fatalf("the destination has the rows %v, want %v\n%s", got, want, &w.log)
	}
}

func killFirstLoad(t *testing.T, point string) {
	w := emptyWorld(t, &scenario{from: folder, to: iceberg, mode: "append"}, false)
	w.writeFirstDay()
	w.do(point, w.arguments()...)
	w.do("", w.arguments()...)
	w.wantIDs(1, 2, 3, 4, 5)
}

func killReadOnce(t *testing.T, point string) {
	server := servers.StartOddSFTP(t, servers.SFTPOddities{DeletesOnRead: true})
	w := emptyWorld(t, &scenario{from: folder, to: folder}, false)
	must(t, os.WriteFile(filepath.Join(server.Dir, "a.csv"), []byte("id\n1\n"), 0o666))
	args := []string{"cp", server.URL("") + "&read-once", w.destination, "--settle", "1ms"}
	w.do(point, args...)
	if left := w.files(server.Dir); len(left) > 0 {
		t.Fatal("the server still has ", left)
	}
	w.do("", args...)
	w.wantIDs(1)
}

func killBeforeHook(t *testing.T, point string) {
	w := emptyWorld(t, &scenario{from: folder, to: folder}, false)
	w.writeFirstDay()
	calls := t.TempDir()
	args := append(w.arguments(), "--on-delivery", "echo called >> '"+calls+"/log'")
	w.do(point, args...)
	w.wantIDs(1, 2, 3, 4, 5)
	for range 2 { // the first owes a call, though nothing is new
		if w.do("", args...); w.files(calls)["log"] != "called\n" {
			t.Fatalf("the calls are %q\n%s", w.files(calls), &w.log)
		}
	}
}

func eachDatabase(t *testing.T, test func(*world)) {
	for _, to := range []place{sqlite, duckDB, postgres, mySQL, iceberg} {
		t.Run(string(to), func(t *testing.T) { test(emptyWorld(t, &scenario{from: folder, to: to, mode: "upsert"}, false)) })
	}
}

func killUnload(t *testing.T, point string) {
	eachDatabase(t, func(w *world) {
		w.put("a.csv", "id,n\n1,1\n")
		w.put("b.csv", "id,n\n1,2\n2,2\n")
		w.do("", w.arguments()...)
		unload := []string{"unload", w.destination, "--table", "t", "b.csv"}
		w.do(point, unload...)
		w.wantIDs(1, 2)
		w.do("", unload...)
		w.do("", w.arguments()...)
		if rows := w.rows("t"); len(rows) != 1 || !strings.Contains(rows[0], "a.csv") || len(w.rows("t_superseded")) != 2 {
			w.Errorf("the table holds %q, and has set aside %q", rows, w.rows("t_superseded"))
		}
	})
}

func killRelocate(t *testing.T, point string) {
	eachDatabase(t, func(w *world) {
		w.mode = "append"
		w.writeFirstDay()
		w.do("", w.arguments()...)
		relocate := []string{"relocate", w.destination, w.source, w.source + "2", "--table", "t"}
		must(w.T, os.Rename(w.source, w.source+"2"))
		w.source += "2"
		w.do(point, relocate...)
		w.do("", relocate...)
		w.put("old/changed.csv", "id,n\n6,6\n")
		w.do("", w.arguments()...)
		w.wantIDs(3, 4, 5, 6)
	})
}
