package iceberg

import (
	"context"
	"strings"

	"example.com/sluice/internal/dest/iceberg/catalog"
)

// Tables returns the tables of a catalog that have a ledger.
func Tables(ctx context.Context, c catalog.Catalog) (loaded []string, err error) {
	all, err := c.Tables(ctx)
	hasLedger := map[string]bool{}
	for _, name := range all {
		if end := len(name.String()) - uuidDigits; end > 0 && strings.HasSuffix(name.String()[:end], ledgerInfix) {
			hasLedger[name.String()[:end-len(ledgerInfix)]] = true
		}
	}
	for _, name := range all {
		if hasLedger[name.String()] {
			loaded = append(loaded, name.String())
		}
	}
	return loaded, err
}
