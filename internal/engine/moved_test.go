package engine

import (
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"example.com/sluice/internal/ledger"
)

// The files that moved sort after those of the old source that are read, and are few among new ones.
func TestALargeSourceThatMovedIsNoticedByItsLastFiles(t *testing.T) {
	f := newFixture(t)
	for i := range movedEnough {
		f.write(fmt.Sprint("z", i), "old", longAgo)
	}
	f.run(globs("**"))
	r, err := Open(t.Context(), f.transfer(globs("**")), f.opts)
	f.check(err)
	purged := make([]ledger.Entry, rootRun)
	for i := range purged {
		name := fmt.Sprint("a", i)
		purged[i] = ledger.Entry{ID: r.source.Store.ID(name), Path: name, Size: 1, Status: ledger.Status{State: ledger.Marked, Version: "1"}}
	}
	f.check(errors.Join(r.targets[0].Record(t.Context(), purged), r.Close()))

	f.check(os.RemoveAll(f.source))
	f.source += "2"
	for i := range 3 * movedEnough {
		f.write(fmt.Sprint("new", i), "new", longAgo)
	}
	for i := range movedEnough {
		f.write(fmt.Sprint("z", i), "old", longAgo.Add(time.Hour))
	}
	if _, err := Execute(t.Context(), f.transfer(globs("**")), f.opts); !errors.Is(err, ErrSourceMoved) {
		t.Fatalf("got %v", err)
	}
}
