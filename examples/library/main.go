// Command library lists the files of a folder that some globs select, using
// only sluice's public packages. It needs no cgo.
//
//	go run ./examples/library examples/bucket 'logs/access/{YYYY}/{MM}/{DD}' '!**/2025/**'
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"example.com/sluice/discover"
	"example.com/sluice/pattern"
	"example.com/sluice/store"
	"example.com/sluice/store/local"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: library FOLDER [GLOB...]")
	}
	selection, err := pattern.Compile(pattern.Options{Globs: os.Args[2:]})
	if err != nil {
		log.Fatal(err)
	}
	folder, err := local.Open(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	for file, err := range discover.Files(context.Background(), store.Retrying(folder), selection, discover.Options{}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(file.Key, file.Size)
	}
}
