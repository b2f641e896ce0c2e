package engine_test

import _ "example.com/sluice/transfer/driver/all"
