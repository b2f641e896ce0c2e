// Command sluice picks files out of large stores by pattern, and delivers each
// one once, to storage or to a table.
package main

import (
	"os"
	_ "time/tzdata" // --timezone must work on machines without zone files

	"example.com/sluice/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
