package tables

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"example.com/sluice/internal/testkit/servers"
)

var appendRows = flag.Int("append.rows", 1e6, "rows in the one file of each Append benchmark")

func wantSame(b *testing.B, got, want measure) {
	b.Helper()
	if got.output != want.output {
		b.Fatalf("loaded\n%s\nwant\n%s", got.output, want.output)
	}
}

// portableTotals reads the same whether fare is text or a number.
const portableTotals = "SELECT count(*), sum(trip), sum(cast(round(fare * 100) AS decimal(18))), sum(length(postcode)), max(station) FROM "

func BenchmarkAppendToSQLite(b *testing.B) {
	sluice, sqlite := servers.Sluice(b), servers.Program(b, "sqlite3")
	folder := trips(b, 1, *appendRows)
	ourFile, theirFile := filepath.Join(b.TempDir(), "a.sqlite"), filepath.Join(b.TempDir(), "b.sqlite")
	theirs := run(b, sqlite, theirFile, "CREATE TABLE t "+tripColumns, ".import --csv --skip 1 "+folder+"/trips_00000.csv t")
	ours := run(b, sluice, "load", folder, "--to", ourFile, "--table", "t")
	wantSame(b, run(b, sqlite, ourFile, portableTotals+"t"), run(b, sqlite, theirFile, portableTotals+"t"))
	report(b, ours, "import", theirs)
}

// The peer runs twice: into a table of the file's columns alone, and into one like
// sluice's, where each row also has its file and the time of its load.
func BenchmarkAppendToMySQL(b *testing.B) {
	sluice, client := servers.Sluice(b), servers.Program(b, "mariadb")
	for _, server := range []struct {
		name string
		url  func(testing.TB) string
	}{{"mariadb", servers.MariaDB}, {"mysql", servers.MySQL}} {
		b.Run(server.name, func(b *testing.B) {
			folder, address := trips(b, 1, *appendRows), server.url(b)
			parsed, err := url.Parse(address)
			if err != nil {
				b.Fatal(err)
			}
			sql := func(statement string) measure {
				return run(b, client, "--no-defaults", "--local-infile", "--default-character-set=utf8mb4", "-N",
					"-h", parsed.Hostname(), "-P", parsed.Port(), "-u", "root", path.Base(parsed.Path), "-e", statement)
			}
			file := folder + "/trips_00000.csv"
			loadData := func(table, stamps string) measure {
				return sql(fmt.Sprintf(`LOAD DATA LOCAL INFILE '%s' INTO TABLE %s CHARACTER SET utf8mb4 FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"'
					IGNORE 1 LINES (trip, began, rider, postcode, station, minutes, fare, @member) SET `+"`member`"+` = @member = 'true'%s`, file, table, stamps))
			}
			sql("CREATE TABLE bare " + strings.NewReplacer("timestamp", "datetime", "member", "`member`").Replace(tripColumns) + " CHARSET utf8mb4 COLLATE utf8mb4_bin")
			bare := loadData("bare", "")
			want := sql(portableTotals + "bare")
			sql("DROP TABLE bare")
			ours := run(b, sluice, "load", folder, "--to", address, "--table", "t")
			wantSame(b, sql(portableTotals+"t"), want)
			sql("CREATE TABLE stamped LIKE t; DROP TABLE t")
			stamped := loadData("stamped", fmt.Sprintf(", _file = 'file://%s', _loaded_at = now(6)", file))
			report(b, ours, "load_data", bare)
			b.ReportMetric(stamped.seconds/ours.seconds, "speedup-same-table")
		})
	}
}

// Both sides compress with Zstandard.
func BenchmarkAppendToParquet(b *testing.B) {
	sluice, duckdb := servers.Sluice(b), servers.Program(b, "duckdb")
	folder, ourFolder, theirFile := trips(b, 1, *appendRows), b.TempDir(), filepath.Join(b.TempDir(), "b.parquet")
	theirs := run(b, duckdb, ":memory:", fmt.Sprintf("COPY (FROM read_csv('%s/*.csv', filename = true)) TO '%s' (COMPRESSION zstd)", folder, theirFile))
	ours := run(b, sluice, "load", folder, "--to", "parquet:"+ourFolder, "--table", "t")
	wantSame(b, run(b, duckdb, ":memory:", totals+"'"+ourFolder+"/t/*.parquet'"), run(b, duckdb, ":memory:", totals+"'"+theirFile+"'"))
	report(b, ours, "duckdb", theirs)
}

// writeArticles writes a CSV file with about 2,000 bytes of prose in a row.
func writeArticles(to io.Writer, rows int, random *rand.Rand) {
	words := make([]string, 5000)
	for i := range words {
		for range 2 + random.IntN(8) {
			words[i] += string("etaoinshrdlucmfwyp"[random.IntN(18)])
		}
	}
	fmt.Fprintln(to, "id,body")
	body := make([]string, 300)
	for id := range rows {
		for i := range body {
			body[i] = words[random.IntN(len(words))]
		}
		fmt.Fprintf(to, "%d,\"%s, and so on\"\n", id, strings.Join(body, " "))
	}
}

// Its rows are a tenth as many as those of the others.
func BenchmarkAppendLongTextToDuckDB(b *testing.B) {
	sluice, duckdb := servers.Sluice(b), servers.Program(b, "duckdb")
	folder := folderOf(b, 1, func(to io.Writer, random *rand.Rand) { writeArticles(to, *appendRows/10, random) })
	ourFile, theirFile := filepath.Join(b.TempDir(), "a.duckdb"), filepath.Join(b.TempDir(), "b.duckdb")
	theirs := run(b, duckdb, theirFile, "CREATE TABLE t AS FROM read_csv('"+folder+"/*.csv', filename = true)")
	ours := run(b, sluice, "load", folder, "--to", ourFile, "--table", "t")
	const sums = "SELECT count(*), sum(hash(id, body)) FROM t"
	wantSame(b, run(b, duckdb, ourFile, sums), run(b, duckdb, theirFile, sums))
	report(b, ours, "read_csv", theirs)
	b.ReportMetric(theirs.megabytes, "read_csv-MB")
}
