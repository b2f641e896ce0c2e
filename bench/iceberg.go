//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// icebergPython has pyiceberg and polars. .ci/install gives it this name.
const icebergPython = "python-iceberg"

// Every entrant leaves its table in the SQL catalog of this folder.
const icebergLake, icebergTable = "lake", "main.orders"

const icebergSource = bucketURL + "orders/**/*.csv"

const openCatalog = `
import os, sys
from pyiceberg.catalog.sql import SqlCatalog
os.makedirs("lake", exist_ok=True)
catalog = SqlCatalog("default", uri="sqlite:///lake/catalog.db", warehouse="file://" + os.path.abspath("lake"))
`

// appendRows follows a script that sets rows.
const appendRows = `
catalog.create_namespace("main")
catalog.create_table("main.orders", rows.schema).append(rows)
`

const readBack = `
import pyarrow.parquet
pyarrow.parquet.write_table(catalog.load_table(sys.argv[1]).scan().to_arrow(), "read.parquet")
`

const polarsRows = `
import polars
options = {"aws_endpoint_url": os.environ["AWS_ENDPOINT_URL"], "aws_allow_http": "true"}
frame = polars.scan_csv(sys.argv[1], storage_options=options, include_file_paths="_file", try_parse_dates=True, schema_overrides={"zip": polars.String})
rows = frame.collect().to_arrow()
`

// duckDBRows has DuckDB's command, which is in the arguments, write Parquet. It
// starts before pyiceberg is imported, so that the two overlap.
const (
	startDuckDB = "import subprocess, sys\nduckdb = subprocess.Popen(sys.argv[1:])\n"
	duckDBRows  = `
import pyarrow.parquet
assert duckdb.wait() == 0
rows = pyarrow.parquet.read_table("rows.parquet")
`
)

// sparkStream keeps a ledger as sluice does. It reads a copy of the files on this
// machine, which favours it, since S3 would need jars that pyspark lacks.
const sparkStream = `
import sys
from pyspark.sql import SparkSession, functions
spark = SparkSession.builder.master("local[*]").config("spark.ui.enabled", "false").config("spark.driver.host", "127.0.0.1") \
    .config("spark.driver.bindAddress", "127.0.0.1").config("spark.sql.session.timeZone", "UTC").getOrCreate()
columns = "id long, placed timestamp_ntz, customer string, zip string, city string, quantity long, amount decimal(18,2), paid boolean"
rows = spark.readStream.schema(columns).option("header", True).csv(sys.argv[1]).withColumn("_file", functions.input_file_name())
rows.writeStream.trigger(availableNow=True).option("checkpointLocation", "checkpoint").format("parquet").start("rows").awaitTermination()
`

func icebergWorkloads() []workload {
	return []workload{
		{name: "iceberg-load", about: "`load`, 2,000 CSV files into Iceberg", needs: icebergPython, prepare: prepareAppends},
		{name: "iceberg-spark", about: "The same, against Spark's file stream into Parquet", needs: icebergPython, prepare: prepareSpark},
	}
}

// prepareIceberg makes the input of the load into DuckDB. It returns that one's
// check, as a check of Parquet files below an entrant's folder.
func prepareIceberg(ctx context.Context, r *race) (checkParquet func(context.Context, product, string) error, err error) {
	all := loadWorkloads()
	err = all[slices.IndexFunc(all, func(w workload) bool { return w.name == "load-csv" })].prepare(ctx, r)
	checkDuckDB := r.check
	checkParquet = func(ctx context.Context, p product, glob string) error {
		if _, err := query(ctx, filepath.Join(p.dir, "out.duckdb"), fmt.Sprintf("CREATE VIEW orders AS FROM '%s/%s'", p.dir, glob)); err != nil {
			return err
		}
		return checkDuckDB(ctx, p)
	}
	r.ours = r.sluiceWith("load", icebergSource, "--to", "iceberg:"+icebergLake, "--table", icebergTable)
	r.check = func(ctx context.Context, p product) error {
		cmd := exec.CommandContext(ctx, icebergPython, "-c", openCatalog+readBack, icebergTable)
		cmd.Dir, cmd.Env = p.dir, r.environment(p.dir)
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("pyiceberg: %w: %s", err, output)
		}
		return checkParquet(ctx, p, "read.parquet")
	}
	return checkParquet, err
}

func prepareAppends(ctx context.Context, r *race) error {
	_, err := prepareIceberg(ctx, r)
	duckDB := r.duckDB(":memory:", 64, fmt.Sprintf("COPY (FROM read_csv('%s', filename = true)) TO 'rows.parquet' (COMPRESSION uncompressed)", icebergSource))
	r.target, r.rivals = target{speedup: 2, megabytes: 500}, []entrant{
		{name: "DuckDB, pyiceberg", args: append([]string{icebergPython, "-c", startDuckDB + openCatalog + duckDBRows + appendRows}, duckDB.args...)},
		{name: "polars, pyiceberg", args: []string{icebergPython, "-c", openCatalog + polarsRows + appendRows, icebergSource}},
	}
	return err
}

func prepareSpark(ctx context.Context, r *race) error {
	checkParquet, err := prepareIceberg(ctx, r)
	folder, script := filepath.Join(r.dir, "orders"), filepath.Join(r.dir, "stream.py")
	if err == nil {
		err = os.Mkdir(folder, 0o777)
	}
	for i, key := range r.bucket.Keys() {
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, fmt.Sprint(i, ".csv")), r.bucket.Get(key).Body, 0o666)
		}
	}
	if err != nil {
		return err
	}
	r.target, r.rivals = target{speedup: 5, megabytes: 500}, []entrant{{
		name: "Spark, local files", args: []string{"spark-submit", script, folder},
		check: func(ctx context.Context, p product) error { return checkParquet(ctx, p, "rows/*.parquet") },
	}}
	return os.WriteFile(script, []byte(sparkStream), 0o666)
}
