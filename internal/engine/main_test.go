package engine

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"example.com/sluice/internal/testkit/servers"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	servers.MainWithoutLeaks(m, goleak.IgnoreCurrent(),
		goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"), goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop"))
}

// A fixture is a source folder, a destination folder and their state.
type fixture struct {
	*testing.T
	source, out string
	opts        Options
}

func newFixture(t *testing.T) fixture {
	dir := t.TempDir()
	f := fixture{t, filepath.Join(dir, "source"), filepath.Join(dir, "out"), Options{State: filepath.Join(dir, "state")}}
	f.check(os.Mkdir(f.source, 0o755))
	return f
}

func (f fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) write(name, content string, modified time.Time) {
	f.Helper()
	path := filepath.Join(f.source, name)
	f.check(os.MkdirAll(filepath.Dir(path), 0o755))
	f.check(os.WriteFile(path, []byte(content), 0o644))
	f.check(os.Chtimes(path, modified, modified))
}

func (f fixture) transfer(entities ...Entity) Transfer {
	return Transfer{Datastore: Datastore{URL: f.source}, Destination: Destination{URL: f.out}, TransferEntity: entities}
}

func (f fixture) run(entities ...Entity) Summary {
	f.Helper()
	summary, err := Execute(f.Context(), f.transfer(entities...), f.opts)
	f.check(err)
	return summary
}

func (f fixture) wantCopies(want ...string) {
	f.Helper()
	var got []string
	_ = fs.WalkDir(os.DirFS(f.out), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			got = append(got, path)
		}
		return err
	})
	if !slices.Equal(got, want) {
		f.Fatalf("the destination holds %q, want %q", got, want)
	}
}

func globs(list ...string) Entity { return Entity{Selection: Selection{Globs: list}} }

var longAgo = time.Date(2026, 1, 1, 9, 0, 0, 0, time.UTC)
