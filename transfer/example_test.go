package transfer_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"example.com/sluice/transfer"
	_ "example.com/sluice/transfer/driver/sqlite"
)

func Example() {
	folder, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)

	spec := transfer.Spec{
		Datastore:   transfer.Datastore{URL: "../examples/inbox"},
		Destination: transfer.Destination{URL: filepath.Join(folder, "warehouse.sqlite")},
		TransferEntity: []transfer.Entity{{
			Selection: transfer.Selection{Globs: []string{"Orders_*.csv"}},
			Table:     "orders",
		}},
	}
	for range 2 {
		summary, err := transfer.Run(context.Background(), spec, transfer.Options{})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(summary.Selected, "selected,", summary.Delivered, "loaded")
	}
	// Output:
	// 2 selected, 2 loaded
	// 2 selected, 0 loaded
}
