package tables

import (
	"bufio"
	"flag"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/sluice/internal/dest/iceberg/icebergtest"
	"example.com/sluice/internal/testkit/s3sim"
	"example.com/sluice/internal/testkit/servers"
)

var (
	tableRows  = flag.Int("upsert.rows", 1e6, "rows in the table, or files in the ledger, of the benchmarks of upserts, changed files and look-ups")
	tableFiles = flag.Int("upsert.files", 1, "files that hold the rows of a large upsert")
	ownTable   = flag.Bool("upsert.own", false, "make a large upsert's table beforehand, with a primary key")
	shuffled   = flag.Bool("upsert.shuffle", false, "give the rows' keys no order")
)

// A client runs a database's own program.
type client struct {
	*testing.B
	name, url string
	// server is the ID of the server's first process, if there is one.
	server string
}

func newClient(b *testing.B, name, url string) client {
	c := client{B: b, name: name, url: url}
	if query, ok := map[string]string{"postgres": "SELECT current_setting('data_directory') || '/postmaster.pid'", "mariadb": "SELECT @@pid_file"}[name]; ok {
		c.server = strings.Fields(c.read(c.sql(query)))[0]
	}
	return c
}

func (c client) read(path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		c.Fatal(err)
	}
	return string(text)
}

// sql runs statements in one session, and returns what they print.
func (c client) sql(statements ...string) string {
	var args []string
	switch c.name {
	case "duckdb":
		args = append([]string{servers.Program(c.B, "duckdb"), "-bail", "-list", "-noheader", c.url}, statements...)
	case "sqlite":
		args = append([]string{servers.Program(c.B, "sqlite3"), "-bail", c.url}, statements...)
	case "postgres":
		args = psql(c.B, c.url)
		for _, statement := range statements {
			args = append(args, "-c", statement)
		}
	default:
		u, _ := url.Parse(c.url)
		args = []string{servers.Program(c.B, "mariadb"), "--no-defaults", "-N", "--local-infile", "-h", u.Hostname(), "-P", u.Port(), "-u", "root", u.Path[1:], "-e", strings.Join(statements, ";")}
	}
	return run(c.B, args...).output
}

// cpu returns the seconds of processor time that commands and the server have had.
func (c client) cpu() float64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage); err != nil {
		c.Fatal(err)
	}
	seconds := time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
	if c.server == "" {
		return seconds
	}
	time.Sleep(100 * time.Millisecond) // a session that ends meanwhile could count twice
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		stat, _ := os.ReadFile(path) // it may have ended
		_, rest, _ := strings.Cut(string(stat), ") ")
		if fields := strings.Fields(rest); len(fields) > 15 && (fields[1] == c.server || path == "/proc/"+c.server+"/stat") {
			for _, field := range fields[11:15] { // its own time, and that of children that have ended
				ticks, _ := strconv.ParseFloat(field, 64)
				seconds += ticks / 100
			}
		}
	}
	return seconds
}

// A cost is time on the clock and on the processor, in seconds.
type cost struct{ wall, cpu float64 }

func (c client) cost(work func()) cost {
	if c.name == "postgres" {
		c.sql("CHECKPOINT")
	}
	before, start := c.cpu(), time.Now()
	work()
	return cost{time.Since(start).Seconds(), c.cpu() - before}
}

func (c client) compare(name string, ours, theirs cost) {
	c.ReportMetric(0, "ns/op")
	c.ReportMetric(ours.wall, name+"-s")
	c.ReportMetric(ours.cpu, name+"-cpu-s")
	c.ReportMetric(ours.wall/theirs.wall, name+"-time-ratio")
	c.ReportMetric(ours.cpu/theirs.cpu, name+"-cpu-ratio")
}

// orders writes a file with n rows, whose keys are every step-th from first. Its time
// and its amounts go by its version.
func orders(b *testing.B, path string, version, first, step, n int) {
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	w := bufio.NewWriterSize(file, 1<<16)
	fmt.Fprintln(w, "id,placed,customer,status,quantity,amount")
	for i := range n {
		id := uint32(first + i*step)
		mixed := id * 2654435761 // no two alike
		if *shuffled {
			id = mixed
		}
		placed := time.Unix(1767225600+int64(mixed%3e7), 0).UTC().Format(time.DateTime)
		fmt.Fprintf(w, "%d,%s,customer-%06x,%s,%d,%d.%02d\n", id, placed, mixed>>12, []string{"open", "paid", "shipped"}[mixed%3], version, mixed%900+uint32(version), mixed%97)
	}
	for _, err := range []error{w.Flush(), file.Close(), os.Chtimes(path, time.Time{}, time.Unix(1767225600+int64(version), 0))} {
		if err != nil {
			b.Fatal(err)
		}
	}
}

// manyOrders writes rows with consecutive keys into some files, and returns their paths.
func manyOrders(b *testing.B, folder string, version, first, rows, files int) (paths []string) {
	for i := range files {
		paths = append(paths, filepath.Join(folder, fmt.Sprintf("orders_%d_%05d.csv", version, i)))
		orders(b, paths[i], version, first+i*(rows/files), 1, rows/files)
	}
	return paths
}

const orderTotals = "SELECT count(*), sum(id), sum(quantity), sum(length(customer)) FROM "

func (c client) orderColumns() string {
	placed := "timestamp"
	if c.name == "mariadb" {
		placed = "datetime"
	}
	return "id bigint, placed " + placed + ", customer text, status text, quantity bigint, amount numeric(18,2)"
}

// bulkUpsert loads files into a temporary table, and from there into the table "peer".
func (c client) bulkUpsert(paths []string) {
	columns, conflict, assign := c.orderColumns(), "WHERE true ON CONFLICT (id) DO UPDATE SET ", "%s = excluded.%[1]s"
	if c.name == "mariadb" {
		conflict, assign = "ON DUPLICATE KEY UPDATE ", "%s = VALUES(%[1]s)"
	}
	statements := []string{"CREATE TABLE IF NOT EXISTS peer (" + columns + ", PRIMARY KEY (id))", "CREATE TEMPORARY TABLE staged (" + columns + ")"}
	for _, path := range paths {
		statements = append(statements, fmt.Sprintf(map[string]string{
			"duckdb": "COPY staged FROM '%s' (HEADER)", "postgres": `\copy staged from '%s' csv header`, "sqlite": ".import --csv --skip 1 --schema temp %s staged",
			"mariadb": "LOAD DATA LOCAL INFILE '%s' INTO TABLE staged FIELDS TERMINATED BY ',' IGNORE 1 LINES",
		}[c.name], path))
	}
	var assignments []string
	for name := range strings.FieldsSeq("placed customer status quantity amount") {
		assignments = append(assignments, fmt.Sprintf(assign, name))
	}
	c.sql(append(statements, "INSERT INTO peer SELECT * FROM staged "+conflict+strings.Join(assignments, ", "))...)
}

// onEachDatabase gives a benchmark the means to make new databases of each kind.
func onEachDatabase(b *testing.B, benchmark func(b *testing.B, fresh func() client)) {
	b.Setenv("SLUICE_BINARY", servers.Sluice(b))
	for _, db := range databases {
		b.Run(db.name, func(b *testing.B) { benchmark(b, func() client { return newClient(b, db.name, db.url(b)) }) })
	}
}

// onEachTable is onEachDatabase, and Iceberg too.
func onEachTable(b *testing.B, benchmark func(b *testing.B, fresh func() client)) {
	onEachDatabase(b, benchmark)
	b.Run("iceberg", func(b *testing.B) {
		benchmark(b, func() client { return newClient(b, "iceberg", "iceberg:"+b.TempDir()) })
	})
}

func (c client) wantQuantity(want int) {
	var got string
	if c.name == "iceberg" {
		got = icebergtest.PyIceberg(c.B, c.url, "default.t", `print(sum(catalog.load_table(name).scan(selected_fields=["quantity"]).to_arrow()["quantity"].to_pylist()))`)
	} else {
		got = c.sql("SELECT sum(quantity) FROM t")
	}
	if strings.TrimSpace(got) != fmt.Sprint(want) {
		c.Fatalf("the quantities sum to %s, want %d", got, want)
	}
}

func (c client) load(folder string, args ...string) {
	run(c.B, append([]string{servers.Sluice(c.B), "load", folder, "--to", c.url, "--table", "t"}, args...)...)
}

func (c client) upsert(folder string) { c.load(folder, "--mode", "upsert", "--key", "id") }

// The ratios are to the database's own bulk upsert. The second changes half of the
// table's rows, and adds as many.
func BenchmarkLargeUpsert(b *testing.B) {
	onEachDatabase(b, func(b *testing.B, fresh func() client) {
		ours, theirs, folder := fresh(), fresh(), b.TempDir()
		if *ownTable {
			ours.sql("CREATE TABLE t (" + ours.orderColumns() + ", PRIMARY KEY (id))")
		}
		for i, name := range []string{"first", "second"} {
			paths := manyOrders(b, folder, i, i**tableRows/2, *tableRows, *tableFiles)
			native := theirs.cost(func() { theirs.bulkUpsert(paths) })
			ours.compare(name, ours.cost(func() { ours.upsert(folder) }), native)
			if got, want := ours.sql(orderTotals+"t"), theirs.sql(orderTotals+"peer"); got != want {
				b.Fatalf("loaded %s, want %s", got, want)
			}
		}
	})
}

// tenfold reports the costs of some steps in a table, against those in one of a tenth of its size.
func tenfold(b *testing.B, names []string, steps func(rows int) (client, []cost)) {
	_, small := steps(*tableRows / 10)
	c, large := steps(*tableRows)
	for i, name := range names {
		c.compare(name, large[i], small[i])
	}
}

// rounds is how often a small step is repeated. The costs are those of them all.
const rounds = 5

// Each upsert has 1,000 keys: from all over the table, or next to each other. A late one is older than its rows.
func BenchmarkSmallUpsert(b *testing.B) {
	onEachTable(b, func(b *testing.B, fresh func() client) {
		tenfold(b, []string{"near", "scattered", "late"}, func(rows int) (c client, costs []cost) {
			c, folder := fresh(), b.TempDir()
			manyOrders(b, folder, 0, 0, rows, 1)
			c.upsert(folder)
			quantities := map[int]int{}
			for n, delta := range []struct{ sign, apart, step int }{{1, rows / rounds, 1}, {1, 1, rows / 1000}, {-1, 1, rows / 1000}} {
				costs = append(costs, c.cost(func() {
					for i := range rounds {
						orders(b, filepath.Join(folder, fmt.Sprintf("delta_%d_%d.csv", n, i)), delta.sign*(n+1), i*delta.apart, delta.step, 1000)
						c.upsert(folder)
						for row := 0; row < 1000 && delta.sign > 0; row++ {
							quantities[i*delta.apart+row*delta.step] = n + 1
						}
					}
				}))
			}
			total := 0
			for _, quantity := range quantities {
				total += quantity
			}
			c.wantQuantity(total)
			return c, costs
		})
	})
}

// A file of 1,000 rows changes, in each mode. The first three changes count apart, since
// they may have to make tables or an index.
func BenchmarkChangedFile(b *testing.B) {
	onEachTable(b, func(b *testing.B, fresh func() client) {
		for _, mode := range [][]string{{"append"}, {"replace"}, {"upsert", "--key", "id"}} {
			b.Run(mode[0], func(b *testing.B) {
				tenfold(b, []string{"first", "later"}, func(rows int) (c client, costs []cost) {
					c, folder, version := fresh(), b.TempDir(), 0
					c.B = b
					manyOrders(b, folder, 0, 0, rows, 10)
					change := func(times int) {
						for range times {
							orders(b, filepath.Join(folder, "small.csv"), version, rows, 1, 1000)
							c.load(folder, append([]string{"--mode"}, mode...)...)
							version++
						}
					}
					change(1)
					costs = []cost{c.cost(func() { change(3) }), c.cost(func() { change(rounds) })}
					c.wantQuantity(1000 * (version - 1))
					return c, costs
				})
			})
		}
	})
}

// One new file is looked up and loaded, beside as many others in the ledger as -upsert.rows says.
func BenchmarkLedgerLookup(b *testing.B) {
	onEachTable(b, func(b *testing.B, fresh func() client) {
		tenfold(b, []string{"new-file"}, func(files int) (client, []cost) {
			c := fresh()
			bucket(b, s3sim.Options{}, files+rounds)
			c.load("s3://b/trips/", "-g", fmt.Sprintf("{0000..%04d}/*", files/1000-1), "--mark-delivered")
			spent := c.cost(func() {
				for i := range rounds {
					c.load("s3://b/trips/", "--type", "postcode=text", "-g", fmt.Sprintf("%04d/%03d.csv", files/1000, i))
				}
			})
			loaded := run(b, servers.Sluice(b), "history", c.url, "--table", "t", "--source", "s3://b/trips/", "-g", fmt.Sprintf("%04d/*", files/1000)).output
			if strings.Count(loaded, ".csv") != rounds {
				b.Fatalf("want %d files loaded:\n%s", rounds, loaded)
			}
			return c, []cost{spent}
		})
	})
}

// The history asks for the failed files just as each poll does that date tokens narrow.
func BenchmarkOlderFailures(b *testing.B) {
	onEachTable(b, func(b *testing.B, fresh func() client) {
		tenfold(b, []string{"failures"}, func(files int) (client, []cost) {
			c := fresh()
			bucket(b, s3sim.Options{}, files)
			c.load("s3://b/trips/", "--mark-delivered")
			return c, []cost{c.cost(func() {
				for range rounds {
					if got := run(b, servers.Sluice(b), "history", c.url, "--table", "t", "--failed").output; strings.Contains(got, "trips") {
						b.Fatal(got)
					}
				}
			})}
		})
	})
}
