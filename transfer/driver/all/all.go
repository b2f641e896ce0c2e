// Package all links every store and destination that the sluice command has.
package all

import (
	_ "example.com/sluice/transfer/driver/azure"
	_ "example.com/sluice/transfer/driver/duckdb"
	_ "example.com/sluice/transfer/driver/ftp"
	_ "example.com/sluice/transfer/driver/gcs"
	_ "example.com/sluice/transfer/driver/iceberg"
	_ "example.com/sluice/transfer/driver/mysql"
	_ "example.com/sluice/transfer/driver/parquet"
	_ "example.com/sluice/transfer/driver/postgres"
	_ "example.com/sluice/transfer/driver/s3"
	_ "example.com/sluice/transfer/driver/sftp"
	_ "example.com/sluice/transfer/driver/sqlite"
)
