package ledger_test

import _ "example.com/sluice/internal/ledger/postgres"
