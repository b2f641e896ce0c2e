//go:build unix

package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/zeebo/xxh3"
)

// A tally sums up a collection of names, in any order, without holding them.
type tally struct {
	count int
	sum   uint64
}

func (t *tally) add(name string) { t.count, t.sum = t.count+1, t.sum+xxh3.HashString(name) }

func (t tally) mustEqual(want tally) error {
	if t != want {
		return fmt.Errorf("%d names, which are not the %d that were wanted", t.count, want.count)
	}
	return nil
}

// A listingCheck judges a command that prints one name on each line.
type listingCheck struct {
	want tally
	// root is what sluice prints before each key.
	root string
	// sorted asks sluice for key order. No peer has to keep it.
	sorted bool
	// peerKey, if set, returns the key that a peer's line stands for, and whether it counts.
	peerKey func(line string) (string, bool)
}

func (c listingCheck) check(_ context.Context, p product) error {
	file, err := os.Open(p.stdout)
	if err != nil {
		return err
	}
	defer file.Close()
	var got tally
	var previous string
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		key, counts := strings.TrimPrefix(lines.Text(), c.root), true
		if p.byPeer && c.peerKey != nil {
			key, counts = c.peerKey(lines.Text())
		}
		if c.sorted && !p.byPeer && key <= previous {
			return fmt.Errorf("%q comes after %q", key, previous)
		}
		if previous = key; counts {
			got.add(key)
		}
	}
	if err := lines.Err(); err != nil {
		return err
	}
	return got.mustEqual(c.want)
}

// checkCopies requires folder to hold these files and no others.
func checkCopies(folder string, want map[string][]byte) error {
	found := 0
	err := fs.WalkDir(os.DirFS(folder), ".", func(key string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		body, wanted := want[key]
		if found++; !wanted {
			return fmt.Errorf("%s was not asked for", key)
		}
		return checkContent(filepath.Join(folder, key), body)
	})
	if err == nil && found != len(want) {
		return fmt.Errorf("%d of %d files", found, len(want))
	}
	return err
}

func checkContent(path string, want []byte) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	block := make([]byte, min(len(want)+1, 1<<20))
	for {
		n, err := file.Read(block)
		if err != nil && err != io.EOF {
			return err
		}
		var same bool
		if want, same = bytes.CutPrefix(want, block[:n]); !same || err == io.EOF && len(want) > 0 {
			return fmt.Errorf("%s has the wrong content", filepath.Base(path))
		}
		if err == io.EOF {
			return nil
		}
	}
}
