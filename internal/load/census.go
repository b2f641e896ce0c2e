package load

import "context"

// Census counts all of the table's rows by their file, whoever wrote them.
func (l *Loader) Census(ctx context.Context) (counts []Count, err error) {
	err = l.table.Read(ctx, func(r Reader) error {
		snapshot, err := r.Snapshot()
		if counts = nil; err == nil && snapshot.Exists {
			counts, err = r.Census(nil)
		}
		return err
	})
	return counts, err
}
