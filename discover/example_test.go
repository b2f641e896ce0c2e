package discover_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"example.com/sluice/discover"
	"example.com/sluice/pattern"
	"example.com/sluice/store/storetest"
)

func ExampleFiles() {
	// Any store will do, such as one from s3.Open or local.Open, wrapped in store.Retrying.
	bucket := storetest.NewMemory(storetest.MemoryOptions{},
		"logs/2025/12/31/a.gz", "logs/2026/01/01/a.gz", "logs/2026/01/01/a.tmp", "logs/2026/01/02/b.gz")

	selection, err := pattern.Compile(pattern.Options{
		Globs:  []string{"logs/{YYYY}/{MM}/{DD}/**", "!**/*.tmp"},
		Window: pattern.Window{After: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)},
	})
	if err != nil {
		log.Fatal(err)
	}

	var stats discover.Stats
	for file, err := range discover.Files(context.Background(), bucket, selection, discover.Options{Stats: &stats}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(file.Key)
	}
	fmt.Println("requests:", stats.Requests.Load())
	// Output:
	// logs/2026/01/01/a.gz
	// logs/2026/01/02/b.gz
	// requests: 1
}

func ExampleBrowse() {
	bucket := storetest.NewMemory(storetest.MemoryOptions{}, "logs/2025/a.gz", "logs/2026/a.gz", "logs/README")

	page, err := discover.Browse(context.Background(), bucket, "logs/", "", 100)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(page.Folders, page.Objects[0].Key)
	// Output: [logs/2025/ logs/2026/] logs/README
}
