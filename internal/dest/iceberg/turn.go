package iceberg

import (
	"context"
	"sync"

	"example.com/sluice/internal/wait"
)

// turns has a [wait.Gate] for each table that this process has loaded. The
// service's jobs take turns by it, which spares all but one of them from reading
// their files again. Nothing depends on it, so no job waits long for a stuck one.
var turns sync.Map

// awaitTurn returns what ends the turn.
func (t *Table) awaitTurn(ctx context.Context) (leave func()) {
	stored, _ := turns.LoadOrStore([2]string{t.config.URL, t.name.String()}, wait.NewGate())
	gate := stored.(wait.Gate)
	ctx, cancel := context.WithTimeout(ctx, 5*commitEvery)
	defer cancel()
	if gate.Enter(ctx) != nil {
		return func() {}
	}
	return gate.Leave
}
