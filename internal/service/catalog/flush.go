package catalog

import "context"

// Flush makes what has been committed outlast a power cut, which SQLite otherwise does a little later.
func (c *Catalog) Flush(ctx context.Context) error {
	if c.Shared() {
		return nil
	}
	_, err := c.writer.ExecContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`)
	return err
}
