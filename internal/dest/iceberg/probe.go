package iceberg

import (
	"context"
	"slices"
	"strings"

	"example.com/sluice/internal/dest/iceberg/catalog"
)

// Tables returns the tables of a catalog that have a ledger.
func Tables(ctx context.Context, c catalog.Catalog, at catalog.Address) (loaded []string, err error) {
	all, err := c.Tables(ctx)
	hasLedger := map[string]bool{}
	for _, name := range all {
		if end := len(name.String()) - uuidDigits; end > 0 && strings.HasSuffix(name.String()[:end], ledgerInfix) {
			hasLedger[name.String()[:end-len(ledgerInfix)]] = true
		}
	}
	for _, name := range all {
		if hasLedger[name.String()] && (at.Namespace() == nil || slices.Equal(name.Namespace, at.Namespace())) {
			loaded = append(loaded, name.String())
		}
	}
	return loaded, err
}
