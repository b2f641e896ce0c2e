package iceberg_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// These tests have pyiceberg do to a table what other engines would.

// maintain rewrites every table of the namespace, the ledger's too, and expires all their earlier snapshots.
const maintain = `
for each in catalog.list_tables(name.split(".")[0]):
    table = catalog.load_table(each)
    rows = table.scan().to_arrow()
    table.overwrite(rows.take(list(reversed(range(rows.num_rows)))))
    table.maintenance.expire_snapshots().older_than(datetime.datetime.now(datetime.UTC) + datetime.timedelta(days=1)).commit()
    assert len(catalog.load_table(each).snapshots()) == 1
`

// removeOrphans deletes every file of a local warehouse that no snapshot needs. It spares earlier metadata only if told to.
const removeOrphans = `
import glob, os
needed = set()
for each in catalog.list_tables("main"):
    table = catalog.load_table(each)
    needed |= {table.metadata_location} | {entry.metadata_file for entry in table.metadata.metadata_log if %s}
    for snapshot in table.snapshots():
        needed.add(snapshot.manifest_list)
        for manifest in snapshot.manifests(table.io):
            needed |= {manifest.manifest_path} | {entry.data_file.file_path for entry in manifest.fetch_manifest_entry(table.io)}
orphans = [path for path in glob.glob(os.path.dirname(table.location())[len("file://"):] + "/*/*/**/*.*", recursive=True) if "file://" + path not in needed]
assert orphans
for path in orphans:
    os.remove(path)
`

const expireAll = `
table = catalog.load_table(name)
table.maintenance.expire_snapshots().older_than(datetime.datetime.now(datetime.UTC) + datetime.timedelta(days=1)).commit()
`

// twoLoads leaves a.csv in one commit, and b.csv in a later one.
func (l *lake) twoLoads() (first string) {
	l.put("a.csv", "n 1 2")
	l.load(1)
	first = l.python(`print(table.current_snapshot().snapshot_id)`)
	l.put("b.csv", "n 3")
	l.load(1)
	return first
}

func (l *lake) rollBack(to string) {
	l.python(`table.manage_snapshots().rollback_to_snapshot(` + to + `).commit()`)
}

func TestMaintenanceBetweenLoads(t *testing.T) {
	test := func(l *lake, spareMetadata string) {
		l.twoLoads()
		for round, rows := range []string{"1 3 4", "1 3 4 5"} {
			if l.python(maintain); spareMetadata != "" {
				l.python(fmt.Sprintf(removeOrphans, spareMetadata))
			}
			l.load(0)
			l.put(fmt.Sprint(round, ".csv"), fmt.Sprint("n ", 4+round))
			l.put("a.csv", "n 1"+strings.Repeat(" ", round))
			l.load(2)
			l.expect("", rows)
		}
	}
	onEachCatalog(t, func(l *lake) { test(l, "") })
	t.Run("orphans", func(t *testing.T) { test(newLake(t), "True") })
	t.Run("no history", func(t *testing.T) { test(newLake(t), "False") })
}

func TestARollbackMakesFilesDueAgain(t *testing.T) {
	onEachCatalog(t, func(l *lake) {
		l.rollBack(l.twoLoads())
		l.expect("", "1 2")
		l.load(1)
		l.expect("", "1 2 3")
		l.load(0)
	})
}

func TestARollbackUndoesAChangeOfType(t *testing.T) {
	l := newLake(t)
	first := l.twoLoads()
	l.put("c.csv", "n 4.5")
	l.load(1)
	l.rollBack(first)
	l.load(2)
	l.expect("", "1.0 2.0 3.0 4.5")
}

func TestARollbackWhoseSnapshotsHaveExpired(t *testing.T) {
	const insert = "\ntable = catalog.load_table(name)\ntable.append(pa.table({'n': [9]}))"
	t.Run("with history", func(t *testing.T) {
		l := newLake(t)
		l.rollBack(l.twoLoads())
		l.python(insert + expireAll)
		l.load(1)
		l.expect("", "1 2 3 9")
	})
	t.Run("without", func(t *testing.T) {
		l := newLake(t)
		l.rollBack(l.twoLoads())
		l.python(insert + expireAll + fmt.Sprintf(removeOrphans, "False"))
		l.refused("may have been rolled back")
		l.python(`table.transaction().set_properties({"sluice.trust-ledger": str(json.loads(table.properties["sluice.ledger"])["snapshot"])}).commit_transaction()`)
		l.load(0)
	})
}

func TestADrainedTableKeepsItsLedger(t *testing.T) {
	l := newLake(t)
	l.twoLoads()
	l.python("table.delete()" + expireAll)
	l.load(0)
}

func TestADroppedTableStartsOver(t *testing.T) {
	l := newLake(t)
	l.twoLoads()
	l.python(`catalog.rename_table(name, name + "_old")`)
	l.load(2)
	l.python(`catalog.drop_table(name)`)
	l.load(2)
	l.expect("", "1 2 3")
	l.table += "_old"
	l.load(0)
}

func TestALostLedgerIsNoEmptyOne(t *testing.T) {
	l := newLake(t)
	l.twoLoads()
	l.python(`catalog.drop_table(json.loads(table.properties["sluice.ledger"])["table"])`)
	l.refused("is missing from the table main.t_sluice_")
}

// Spark reads no table that has a column named _file.
func TestTheFileColumnMayBeRenamed(t *testing.T) {
	l := newLake(t)
	l.twoLoads()
	l.python(`table.update_schema().rename_column("_file", "_source").commit()`)
	l.put("a.csv", "n 77")
	l.load(1)
	l.expect("", "3 77")
	if got := l.python(`print(table.schema().column_names, table.scan().to_arrow()["_source"].null_count)`); got != "['n', '_source', '_loaded_at'] 0" {
		t.Error(got)
	}
}

const createOwn = `
from pyiceberg.transforms import BucketTransform, TruncateTransform
catalog.create_namespace_if_not_exists(name.split(".")[0])
table = catalog.create_table(name, pa.schema([pa.field("id", pa.int32(), nullable=False), %s]), properties=%s)
`

func TestATableThatTheUserMade(t *testing.T) {
	onEachCatalog(t, func(l *lake) {
		l.python(fmt.Sprintf(createOwn, `("city", pa.string()), ("_file", pa.string())`, "{}") + `
table.append(pa.table({"id": [0]}, pa.schema([table.schema().as_arrow().field("id")])))
table.update_spec().add_field("city", TruncateTransform(2), "start").commit()`)
		l.put("a.csv", "city,id Zürich,1 Zug,2")
		l.load(1)
		l.put("a.csv", "city,id Zürich,1 Bern,3")
		l.load(1)
		l.expect("", "0, 1,Zürich 3,Bern")
		if got := l.python(`print(sorted(task.file.partition[0] if task.file.spec_id else "" for task in table.scan().plan_files()))`); got != "['', 'Be', 'Zü']" {
			l.Error(got)
		}
		l.put("b.csv", "city,id Genf,")
		l.refused("b.csv")
		l.put("b.csv", "id 3")
		l.options.Mode, l.options.Key = "upsert", []string{"id"}
		l.refused(`lacks the column "city"`)
	})
}

func TestBucketsAreThoseOfOtherEngines(t *testing.T) {
	l := newLake(t)
	l.python(fmt.Sprintf(createOwn, `("city", pa.string())`, "{}") + `table.update_spec().add_field("id", BucketTransform(8), "a").add_field("city", BucketTransform(8), "b").commit()`)
	l.put("a.csv", "id,city 1,Zürich 2,Zug 34,iceberg -5,Bern")
	l.load(1)
	if got := l.python(`print([table.scan(row_filter=test).to_arrow().num_rows for test in ["id = 1", "id = 34", "id = -5", "city = 'Zürich'", "city = 'Zug'"]])`); got != "[1, 1, 1, 1, 1]" {
		t.Error(got)
	}
}

func TestTablesThatWouldBeDamagedAreRefused(t *testing.T) {
	for words, code := range map[string]string{
		"has the type list":  fmt.Sprintf(createOwn, `("tags", pa.list_(pa.string()))`, "{}"),
		"it has version 1":   fmt.Sprintf(createOwn, ``, `{"format-version": "1"}`),
		"must be a string":   fmt.Sprintf(createOwn, `("_file", pa.int64())`, "{}"),
		"has format 2, and ": fmt.Sprintf(createOwn, ``, `{"sluice.ledger": '{"format": 2}'}`),
		"it has version 3": fmt.Sprintf(createOwn, ``, "{}") + `
path = table.metadata_location[len("file://"):]
text = json.dumps(json.load(open(path)) | {"format-version": 3})
open(path, "w").write(text)`,
	} {
		l := newLake(t)
		l.python(code)
		l.put("a.csv", "id 1")
		l.refused(words)
		if written, _ := filepath.Glob(strings.TrimPrefix(l.url, "iceberg:") + "/main/*/data/*"); len(written) > 0 {
			t.Errorf("%s: it wrote %v", words, written)
		}
	}
}

// addDeletes commits a delete file, which pyiceberg has no call for, for the first row of the table's one data file.
const addDeletes = `
import pyarrow.parquet, uuid
from pyiceberg import manifest as m
from pyiceberg.table.snapshots import Snapshot, Summary, Operation
from pyiceberg.table.update import AddSnapshotUpdate, SetSnapshotRefUpdate
from pyiceberg.typedef import Record

class Deletes(m.ManifestWriterV2):
    def content(self): return m.ManifestContent.DELETES
    @property
    def _meta(self): return super()._meta | {"content": "deletes"}

def field(name, kind, id): return pa.field(name, kind, False, {"PARQUET:field_id": str(id)})
[task], parent, base = table.scan().plan_files(), table.current_snapshot(), f"{table.location()}/{uuid.uuid4()}"
rows = pa.table([[task.file.file_path], [0]], schema=pa.schema([field("file_path", pa.string(), 2147483546), field("pos", pa.int64(), 2147483545)]))
pyarrow.parquet.write_table(rows, base[len("file://"):] + ".parquet")
file = m.DataFile.from_args(content=m.DataFileContent.%s, file_path=base + ".parquet", file_format=m.FileFormat.PARQUET, partition=Record(), record_count=1, file_size_in_bytes=1)
with Deletes(table.spec(), table.schema(), table.io.new_output(base + ".avro"), 42, "null") as writer:
    writer.add(m.ManifestEntry.from_args(status=m.ManifestEntryStatus.ADDED, snapshot_id=42, data_file=file))
sequence = table.metadata.last_sequence_number + 1
with m.write_manifest_list(2, table.io.new_output(base + "-list.avro"), 42, parent.snapshot_id, sequence, "null") as manifests:
    manifests.add_manifests([writer.to_manifest_file(), *parent.manifests(table.io)])
snapshot = Snapshot(snapshot_id=42, parent_snapshot_id=parent.snapshot_id, sequence_number=sequence, manifest_list=base + "-list.avro", summary=Summary(Operation.DELETE))
catalog.commit_table(table, (), (AddSnapshotUpdate(snapshot=snapshot), SetSnapshotRefUpdate(ref_name="main", type="branch", snapshot_id=42)))
`

func TestRewritingKeepsOutWhatOthersDeleted(t *testing.T) {
	for _, kind := range []string{"POSITION_DELETES", "EQUALITY_DELETES"} {
		l := newLake(t)
		l.put("a.csv", "n 1 2")
		l.put("b.csv", "n 3")
		l.load(2)
		l.python(fmt.Sprintf(addDeletes, kind))
		l.put("c.csv", "n 4")
		l.load(1)
		if l.put("b.csv", "n 55"); kind == "EQUALITY_DELETES" {
			l.refused("equality deletes")
			continue
		}
		l.expect("", "2 3 4")
		l.load(1)
		l.expect("", "2 4 55")
	}
}

func TestALakeInsideTheSourceIsNotRead(t *testing.T) {
	l := newLake(t)
	l.url = "iceberg:" + filepath.Join(l.inbox, "lake")
	l.twoLoads()
	l.load(0)
	l.must(os.RemoveAll(filepath.Join(l.inbox, "lake")))
	l.url = "iceberg:" + l.inbox
	l.refused("the source itself")
}
