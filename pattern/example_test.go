package pattern_test

import (
	"fmt"
	"log"
	"time"

	"example.com/sluice/pattern"
)

func Example() {
	p, err := pattern.Compile(pattern.Options{Globs: []string{"**/*.*", "!**/*.csv", "**/important.csv"}})
	if err != nil {
		log.Fatal(err)
	}
	for _, key := range []string{"a/notes.txt", "a/big.csv", "a/important.csv"} {
		fmt.Println(key, p.Match(key))
	}
	// Output:
	// a/notes.txt true
	// a/big.csv false
	// a/important.csv true
}

func ExampleCompile_error() {
	_, err := pattern.Compile(pattern.Options{Globs: []string{"logs/{a,b/*.gz"}})
	fmt.Println(err)
	// Output:
	// glob 1: this { is never closed
	//     logs/{a,b/*.gz
	//          ^
	// Close it with }, or write \{ for the character itself.
}

func january() *pattern.Pattern {
	p, err := pattern.Compile(pattern.Options{
		Globs: []string{"logs/{YYYY}/{MM}/{DD}/*.gz"},
		Window: pattern.Window{
			After:  time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC),
			Before: time.Date(2026, 2, 1, 0, 0, 0, 0, time.UTC),
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	return p
}

// A file that arrives late still belongs to the day that its key names.
func ExamplePattern_Select() {
	p := january() // logs/{YYYY}/{MM}/{DD}/*.gz, with January 2026 as the window
	arrived := time.Date(2026, 2, 1, 0, 5, 0, 0, time.UTC)
	fmt.Println(p.Select("logs/2026/01/31/a.gz", arrived))
	fmt.Println(p.Select("logs/2026/02/01/a.gz", arrived))
	// Output:
	// true
	// false
}

func ExamplePattern_Prefixes() {
	p := january() // logs/{YYYY}/{MM}/{DD}/*.gz, with January 2026 as the window
	fmt.Println(p.Prefixes("", 1))
	fmt.Println(p.Prefixes("logs/2026/01/3", 10))
	// Output:
	// [logs/2026/01/]
	// [logs/2026/01/30/ logs/2026/01/31/]
}

func ExamplePattern_Seek() {
	p, err := pattern.Compile(pattern.Options{Globs: []string{"users/*/clicks/*.csv"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Seek("users/17/avatars/0001.png"))
	// Output: users/17/clicks/ true
}

func ExamplePropose() {
	for _, p := range pattern.Propose([]string{"Orders_20260101.csv", "Orders_20260102.csv", "README"}) {
		fmt.Println(p.Alias, p.Wildcard, len(p.Names))
	}
	// Output: Orders.csv ^Orders_[0-9]{8}.csv 2
}

func ExampleQuote() {
	fmt.Println(pattern.Quote("q1 [final]") + "/*.csv")
	// Output: q1 \[final\]/*.csv
}
