package check

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"example.com/sluice/internal/dest/driver"
	"example.com/sluice/store"
)

// checkDatabase always needs to write, since a database is never a source.
func checkDatabase(ctx context.Context, d driver.Driver, config driver.Config, embedded bool) []Step {
	found, err := d.Probe(ctx, config)
	if err != nil {
		return notConnected(err, embedded)
	}

	steps := []Step{passed(Reach, found.Server), passed(Credentials, "accepted")}
	remedy := "Let this user create tables and insert rows in its default schema."
	if embedded {
		steps, remedy = steps[:1], "Give this user permission to write the file and its folder."
	}
	if found.Server == "" {
		steps[0].Detail = "the file will be created"
	}
	loaded := "sluice has loaded no table here yet"
	if len(found.Tables) > 0 {
		loaded = fmt.Sprintf("sluice has loaded %.200s", strings.Join(found.Tables, ", "))
	}
	steps = append(steps, passed(List, loaded))
	if found.CannotWrite != nil {
		return append(steps, failed(Write, found.CannotWrite, remedy))
	}
	return append(steps, passed(Write, nothingLeft))
}

func notConnected(err error, embedded bool) []Step {
	switch {
	case embedded:
		return []Step{failed(Reach, err, "Check that the file is a database of this kind, that this user may open it, and that no other program holds it.")}
	case errors.Is(err, store.ErrDenied):
		return []Step{answers, failed(Credentials, err, "Check the user and its password, and that it may connect to this database from this machine.")}
	case errors.Is(err, store.ErrNotFound):
		return []Step{answers, failed(List, err, "Check the database's name, or create it. sluice creates tables, but not databases.")}
	}
	if step, ok := unreachable(err); ok {
		return []Step{step}
	}
	return []Step{failed(Reach, err, "Check the URL's port and options, such as those for TLS.")}
}
