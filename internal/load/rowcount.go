package load

import "context"

// RowCount counts the table's rows, whoever wrote them.
func (l *Loader) RowCount(ctx context.Context) (rows int64, err error) {
	err = l.table.Read(ctx, func(r Reader) error {
		rows = 0
		snapshot, err := r.Snapshot()
		if err != nil || !snapshot.Exists {
			return err
		}
		counts, err := r.Census(nil)
		for _, c := range counts {
			rows += c.Rows
		}
		return err
	})
	return rows, err
}
