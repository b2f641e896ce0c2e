package files_test

import (
	_ "example.com/sluice/internal/ledger/postgres"
	_ "example.com/sluice/transfer/driver/azure"
	_ "example.com/sluice/transfer/driver/gcs"
	_ "example.com/sluice/transfer/driver/s3"
	_ "example.com/sluice/transfer/driver/sftp"
)
