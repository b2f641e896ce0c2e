// Command load loads the files of a folder that a glob selects into an SQLite
// table, each exactly once. It needs no cgo, and links no cloud's SDK.
//
//	go run ./examples/load examples/inbox 'Orders_*.csv' warehouse.sqlite orders
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"example.com/sluice/transfer"
	_ "example.com/sluice/transfer/driver/sqlite"
)

func main() {
	if len(os.Args) != 5 {
		log.Fatal("usage: load FOLDER GLOB FILE.sqlite TABLE")
	}
	summary, err := transfer.Run(context.Background(), transfer.Spec{
		Datastore:   transfer.Datastore{URL: os.Args[1]},
		Destination: transfer.Destination{URL: os.Args[3]},
		TransferEntity: []transfer.Entity{{
			Selection: transfer.Selection{Globs: []string{os.Args[2]}},
			Table:     os.Args[4],
		}},
	}, transfer.Options{})
	for _, failure := range summary.Failures {
		log.Print(failure)
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary.Line(false))
}
