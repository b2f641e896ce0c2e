package sql

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
)

// An upsert lets the newest file win each key, in whatever order files arrive.
// The table itself cannot say which file a row is from (it may be the user's, and
// the file may have changed since), so _sluice_keys has the winner of each key.

var (
	incoming = dialect.Name{Table: ownPrefix + "incoming"}
	winners  = dialect.Name{Table: ownPrefix + "winners"}
)

// compareFiles orders files from the oldest to the newest.
func compareFiles(a, b *load, orderBy string) int {
	if orderBy == ByName {
		return strings.Compare(a.file, b.file)
	}
	return cmp.Or(a.ModTime.Compare(b.ModTime), strings.Compare(a.file, b.file))
}

func (db *database) keysColumns() []dialect.Column {
	return []dialect.Column{
		db.keyColumn("table_name", maxTableKey), db.keyColumn("row_key", 32), db.keyColumn("file", maxID), db.define("modified", integerType),
	}
}

// forgetKeys clears the winners of the table's keys.
func (t *txn) forgetKeys() error {
	if !t.live.Upserted {
		return nil
	}
	t.live.Upserted = false
	return t.deleteOwn(keysTable, t.live.key)
}

// keyOfRows returns the indexes in the schema of the key's columns.
func (t *txn) keyOfRows(to *target) (indexes []int) {
	for _, name := range t.sink.rules.Key {
		if at := to.Schema.Find(name); at >= 0 && !slices.Contains(indexes, at) {
			indexes = append(indexes, at)
		}
	}
	return indexes
}

// prepareUpsert indexes the key of a table that sluice made.
func (t *txn) prepareUpsert(to *target, loads []*load) error {
	if t.sink.options.Mode != Upsert || len(loads) == 0 || to.table == nil {
		return nil
	}
	to.Upserted = true
	var key []dialect.Column
	for _, at := range t.keyOfRows(to) {
		actual, _ := to.table.Find(to.Schema.Columns[at].Name)
		key = append(key, actual)
	}
	if to.Fixed || len(key) == 0 {
		return nil
	}
	name := fmt.Sprintf("%skey_%016x", ownPrefix, xxh3.HashString(to.key+t.traits.Names("", key)))
	return t.Index(t.ctx, t.conn, to.name, name, key)
}

// upsert copies the rows to a temporary table and merges them from there. The
// source has its files from the oldest to the newest, so the last row of a key wins.
func (t *txn) upsert(to *target, source *rowSource) error {
	columns := slices.Clone(source.columns)
	var keySlots []int
	for _, at := range t.keyOfRows(to) {
		keySlots = append(keySlots, source.slots[at])
	}
	if !slices.ContainsFunc(source.loads, (*load).hasRows) {
		return t.copyRows(to.name, source) // for the rejects
	}
	t.addRanks(to, source, keySlots)

	table, keys := t.traits.Table(to.name), t.sink.own(keysTable)
	rows, won := t.traits.Table(incoming), t.traits.Table(winners)
	// Where a rollback spares temporary tables, a failed upsert has left them.
	cleanUp := []string{t.traits.DropTemporary + " IF EXISTS " + rows, t.traits.DropTemporary + " IF EXISTS " + won}
	if t.traits.DDLCommits {
		if err := t.execAll(cleanUp...); err != nil {
			return err
		}
	}
	err := t.exec(fmt.Sprintf(`CREATE TEMPORARY TABLE %s%s AS
		SELECT %s, k.table_name AS _sluice_table, k.row_key AS _sluice_key, k.file AS _sluice_file, k.modified AS _sluice_modified, k.modified AS _sluice_row
		FROM %s t, %s k LIMIT 0`, rows, t.traits.TableOptions, t.traits.Names("t.", columns), table, keys))
	if err == nil {
		err = t.copyRows(incoming, source)
	}
	if err != nil {
		return err
	}

	newer := "k.modified > w._sluice_modified AND k.file <> w._sluice_file OR k.modified = w._sluice_modified AND k.file > w._sluice_file"
	if t.sink.options.OrderBy == ByName {
		newer = "k.file > w._sluice_file"
	}
	const sameRank = "k.table_name = w._sluice_table AND k.row_key = w._sluice_key"
	var sameKey, others []string
	for slot, c := range columns {
		if name := t.traits.Name(c.Name); slices.Contains(keySlots, slot) {
			sameKey = append(sameKey, fmt.Sprintf("t.%s = w.%[1]s", name))
		} else {
			others = append(others, name)
		}
	}
	matches := strings.Join(sameKey, " AND ")
	return t.execAll(append([]string{
		fmt.Sprintf(`CREATE TEMPORARY TABLE %s%s AS
			SELECT * FROM (SELECT r.*, row_number() OVER (PARTITION BY _sluice_key ORDER BY _sluice_row DESC) AS _sluice_place FROM %s r) w
			WHERE _sluice_place = 1 AND NOT EXISTS (SELECT 1 FROM %s k WHERE %s AND (%s))`, won, t.traits.TableOptions, rows, keys, sameRank, newer),
		t.updateFrom(table+" AS t", "t.", matches, others, others),
		fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s w WHERE NOT EXISTS (SELECT 1 FROM %[1]s t WHERE %[5]s) ORDER BY _sluice_row",
			table, t.traits.Names("", columns), t.traits.Names("w.", columns), won, matches),
		t.updateFrom(keys+" AS k", "k.", sameRank, []string{"file", "modified"}, []string{"_sluice_file", "_sluice_modified"}),
		fmt.Sprintf(`INSERT INTO %s (table_name, row_key, file, modified) SELECT _sluice_table, _sluice_key, _sluice_file, _sluice_modified
			FROM %s w WHERE NOT EXISTS (SELECT 1 FROM %[1]s k WHERE %[3]s)`, keys, won, sameRank),
	}, cleanUp...)...)
}

// updateFrom returns a statement that sets columns to values of the winners, or "".
func (db *database) updateFrom(table, alias, on string, columns, values []string) string {
	if len(columns) == 0 {
		return ""
	}
	if !db.traits.JoinsToUpdate {
		alias = ""
	}
	assignments := make([]string, len(columns))
	for i, name := range columns {
		assignments[i] = alias + name + " = w." + values[i]
	}
	form := "UPDATE %[1]s SET %[3]s FROM %[2]s w WHERE %[4]s"
	if db.traits.JoinsToUpdate {
		form = "UPDATE %[1]s JOIN %[2]s w ON %[4]s SET %[3]s"
	}
	return fmt.Sprintf(form, table, db.traits.Table(winners), strings.Join(assignments, ", "), on)
}

// addRanks adds to each row a hash of its key, and what ranks it among others.
func (t *txn) addRanks(to *target, source *rowSource, keySlots []int) {
	source.add(t.define("_sluice_table", textType), textValue(to.key))
	hashes, order, modified := new(column.Vector), new(column.Vector), new(column.Vector)
	source.add(t.define("_sluice_key", textType), hashes)
	source.add(t.define("_sluice_row", integerType), order)
	source.add(t.define("_sluice_modified", integerType), modified)
	fileSlot := source.add(t.define("_sluice_file", textType), nil)

	// The order in which the user names the columns must not matter.
	keySlots = slices.Sorted(slices.Values(keySlots))
	var names []byte
	for _, slot := range keySlots {
		names = append(append(names, source.columns[slot].Name...), 0)
	}
	var key []byte
	var count int64
	source.decorate = func(l *load, rows dialect.Rows) {
		rows.Vectors[fileSlot] = textValue(l.file)
		modified.Reset(integerType, 1)
		modified.Ints[0] = l.ModTime.UnixNano()
		hashes.Reset(textType, rows.Len)
		order.Reset(integerType, rows.Len)
		for row := range rows.Len {
			key = append(key[:0], names...)
			for _, slot := range keySlots {
				key = appendKeyPart(key, rows.Vectors[slot], row)
			}
			sum := xxh3.Hash128(key).Bytes()
			hashes.Bytes = hex.AppendEncode(hashes.Bytes, sum[:])
			hashes.Offsets[row+1], order.Ints[row] = uint32(len(hashes.Bytes)), count
			count++
		}
	}
}

// appendKeyPart spells a value so that widening its column would not change it.
func appendKeyPart(key []byte, v *column.Vector, row int) []byte {
	start := len(key)
	if key = dialect.AppendShort(key, v, row); v.Type.Kind == column.Timestamp {
		key = bytes.TrimSuffix(key, []byte(" 00:00:00"))
	}
	return binary.BigEndian.AppendUint32(key, uint32(len(key)-start))
}
