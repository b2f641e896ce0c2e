//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"example.com/sluice/internal/testkit/s3sim"
)

func verifyWorkloads() []workload {
	return []workload{{name: "verify", about: "`verify`, 20,000 files against their copies in S3", prepare: prepareVerify}}
}

// prepareVerify leaves one copy missing, and one with other bytes of the same size.
func prepareVerify(_ context.Context, r *race) error {
	count := r.scaled(20_000)
	key := treeKeys(count, 200, ".bin")
	folders := []string{"copies/", "source/"}
	r.bucket.Generate(2*count, func(i int) string { return folders[i/count] + key(i%count) }, s3sim.File{Body: noise(8<<10, 1)})
	missing, different := key(count/3), key(count/2)
	r.bucket.Delete("copies/" + missing)
	r.bucket.PutFile("copies/"+different, s3sim.File{Body: noise(8<<10, 2)})
	r.check = func(_ context.Context, p product) error {
		printed, err := os.ReadFile(p.stdout)
		if text := string(printed); err == nil && (strings.Count(text, "\n") != 2 || !strings.Contains(text, missing) || !strings.Contains(text, different)) {
			err = fmt.Errorf("it named %.200q, and not %s and %s", text, missing, different)
		}
		return err
	}
	r.ours, r.target = findsFault(r.sluiceWith("verify", bucketURL+"source/", bucketURL+"copies/")), target{speedup: 2}
	check := []string{"check", "--differ", "-", "--missing-on-dst", "-", rcloneURL + "source/", rcloneURL + "copies/"}
	r.rivals = []entrant{
		findsFault(rclone("flat", append(check, "--fast-list")...)),
		findsFault(rclone("64 checkers", append(check, "--checkers", "64")...)),
	}
	return nil
}

// findsFault has an entrant succeed only if its command ends with status 1.
func findsFault(e entrant) entrant {
	e.args = append([]string{"sh", "-c", `"$@"; test $? = 1`, "sh"}, e.args...)
	return e
}
