//go:build unix

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/sluice/pattern"
)

func localWorkloads() []workload {
	return []workload{
		{name: "help", about: "`sluice --help`", prepare: prepareHelp},
		{name: "match", about: "`match`, 2 million keys, 3 ordered globs", prepare: prepareMatch},
		{name: "local-full", about: "Local `ls`, 200,000 files, full walk", prepare: func(_ context.Context, r *race) error {
			return prepareWalk(r, "**/*.csv", 1, func(key string) bool { return strings.HasSuffix(key, ".csv") }, "--extension", "csv")
		}},
		{name: "local-pruned", about: "Local `ls`, 200,000 files, a glob that prunes", prepare: func(_ context.Context, r *race) error {
			const glob = "*/day-07/*.csv"
			selected := func(key string) bool { return strings.Contains(key, "/day-07/") && strings.HasSuffix(key, ".csv") }
			return prepareWalk(r, glob, 5, selected, "--full-path", "--glob", "**/"+glob)
		}},
	}
}

func prepareHelp(_ context.Context, r *race) error {
	r.ours, r.target = r.sluiceWith("--help"), target{within: 30 * time.Millisecond}
	r.check = func(_ context.Context, p product) error {
		text, err := os.ReadFile(p.stdout)
		if err == nil && !bytes.Contains(text, []byte("Usage:")) {
			return errors.New("no usage")
		}
		return err
	}
	return nil
}

func prepareMatch(ctx context.Context, r *race) error {
	globs := []string{"**/*.*", "!**/*.csv", "**/important.csv"}
	names := []string{"part-%d.csv", "part-%d.json", "%d/important.csv", "%d/_SUCCESS", "events-%d.log.gz"}
	random := rand.New(rand.NewPCG(1, 2))
	var answer listingCheck
	var text []byte
	for i := range r.scaled(2_000_000) {
		key := fmt.Sprintf("user_data/app%03d/2026-%02d-%02d/", random.IntN(200), 1+random.IntN(12), 1+random.IntN(28)) +
			fmt.Sprintf(names[random.IntN(len(names))], i)
		text = append(append(text, key...), '\n')
		if strings.Contains(key, ".") && !strings.HasSuffix(key, ".csv") || strings.HasSuffix(key, "/important.csv") {
			answer.want.add(key)
		}
	}
	r.ours = r.sluiceWith(append([]string{"match"}, selectionFlags(pattern.Options{Globs: globs})...)...)
	r.ours.stdin = filepath.Join(r.dir, "keys")
	r.rivals, r.check, r.target = micromatch(ctx, r.ours.stdin, globs), answer.check, target{speedup: 20}
	return os.WriteFile(r.ours.stdin, text, 0o666)
}

// prepareWalk makes a tree of 50 tenants, 40 days in each and 100 files for each day.
func prepareWalk(r *race, glob string, speedup float64, selected func(key string) bool, fdArgs ...string) error {
	root := filepath.Join(r.dir, "tree") + "/"
	answer := listingCheck{root: root, sorted: true}
	for folder := range max(r.scaled(2000), 8) {
		name := fmt.Sprintf("tenant-%02d/day-%02d/", folder/40, folder%40)
		if err := os.MkdirAll(root+name, 0o777); err != nil {
			return err
		}
		for file := range 100 {
			key := fmt.Sprintf("%spart-%02d.%s", name, file, []string{"csv", "json"}[file%2])
			if err := os.WriteFile(root+key, nil, 0o666); err != nil {
				return err
			}
			if selected(key) {
				answer.want.add(key)
			}
		}
	}
	r.ours, r.check, r.target = r.sluiceWith("ls", root, "--glob", glob), answer.check, target{speedup: speedup}
	r.rivals = []entrant{{name: "fd", args: append([]string{"fd", "--unrestricted", "--type", "file", "--search-path", root}, fdArgs...)}}
	return nil
}
