//go:build unix

package main

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"example.com/sluice/internal/testkit/servers"
)

const (
	// targetBucket receives the small files.
	targetBucket = "target"
	// ftpLatency is that of the simulated S3.
	ftpLatency = 25 * time.Millisecond
)

func sendWorkloads() []workload {
	return []workload{
		{name: "copy-small-up", about: "`cp`, 5,000 files of 8 KB to S3", prepare: prepareSmallUploads},
		{name: "copy-small-across", about: "`cp`, 5,000 files of 8 KB between two S3 servers", prepare: prepareSmallRelay},
		{
			name: "copy-ftps", about: "`cp`, 2,000 files of 8 KB from FTPS, each tool at its defaults", needs: servers.FTPProgram,
			prepare: func(ctx context.Context, r *race) error { return prepareFTPS(ctx, r, "4", 2) },
		},
		{
			name: "copy-ftps-16", about: "The same, with 16 connections each", needs: servers.FTPProgram,
			prepare: func(ctx context.Context, r *race) error { return prepareFTPS(ctx, r, "16", 0) },
		},
	}
}

func smallFiles(count int) map[string][]byte {
	key, files := treeKeys(count, 200, ".bin"), map[string][]byte{}
	for i := range count {
		files[key(i)] = noise(8<<10, byte(i%251))
	}
	return files
}

func writeFiles(folder string, files map[string][]byte) error {
	for key, body := range files {
		path := filepath.Join(folder, key)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, body, 0o666); err != nil {
			return err
		}
	}
	return nil
}

// expectUploads checks the target bucket, and empties it for the next run.
func (r *race) expectUploads(want map[string][]byte) {
	bucket := r.sim.Bucket(targetBucket)
	r.check = func(context.Context, product) (err error) {
		keys := bucket.Keys()
		if len(keys) != len(want) {
			err = fmt.Errorf("the bucket holds %d files of %d", len(keys), len(want))
		}
		for _, key := range keys {
			if body, wanted := want[key]; !wanted || !bytes.Equal(bucket.Get(key).Body, body) {
				err = fmt.Errorf("%s is not as it was sent", key)
			}
			bucket.Delete(key)
		}
		return err
	}
}

// The files are new, and no peer waits for them to lie still.
var noSettling = []string{"--settle", "0s"}

func prepareSmallUploads(_ context.Context, r *race) error {
	files, from, to := smallFiles(r.scaled(5000)), filepath.Join(r.dir, "in")+"/", "s3://"+targetBucket+"/"
	r.expectUploads(files)
	r.ours, r.target = r.sluiceWith(append([]string{"cp", from, to}, noSettling...)...), target{speedup: 1, lessCPU: true}
	r.rivals = []entrant{s5cmd("256 workers", "--log", "error", "cp", from, to)}
	return writeFiles(from, files)
}

// prepareSmallRelay gives the simulator a second address, which makes it another server to any client.
func prepareSmallRelay(_ context.Context, r *race) error {
	files, other := smallFiles(r.scaled(5000)), r.serve(r.sim)
	r.stop = other.Close
	for key, body := range files {
		r.bucket.Put(key, string(body))
	}
	r.expectUploads(files)
	r.ours = r.sluiceWith("cp", bucketURL, "s3://"+targetBucket+"/?endpoint="+other.URL)
	r.target = target{speedup: 1, lessCPU: true}
	if onPath("s5cmd") { // which has one endpoint at a time, and so goes by way of the disk
		script := `s5cmd --log error cp "$1*" out/ && s5cmd --log error --endpoint-url "$2" cp out/ "$3"`
		r.rivals = []entrant{{name: "s5cmd, down and up", args: []string{"sh", "-c", script, "sh", bucketURL, other.URL, "s3://" + targetBucket + "/"}}}
	}
	return nil
}

// prepareFTPS sets how many files rclone takes at once. It sends two commands for each,
// and sluice a third to see that the file has not changed.
func prepareFTPS(ctx context.Context, r *race, transfers string, speedup float64) error {
	r.stop = servers.StopAll
	server, err := servers.StartFTP(servers.FTPOddities{Latency: ftpLatency})
	if err != nil {
		return err
	}
	files := smallFiles(r.scaled(2000))
	r.expectCopies(files)
	r.ours, r.target = r.sluiceWith(append([]string{"cp", server.URL(""), "out"}, noSettling...)...), target{speedup: speedup}
	if onPath("rclone") {
		password, err := exec.CommandContext(ctx, "rclone", "obscure", servers.FTPPassword).Output()
		if err != nil {
			return err
		}
		host, port, _ := net.SplitHostPort(server.Host)
		login := []string{
			"--ftp-host", host, "--ftp-port", port, "--ftp-user", servers.FTPUser, "--ftp-pass", strings.TrimSpace(string(password)),
			"--ftp-explicit-tls", "--ca-cert", server.Certificate, "copy", "--no-check-dest", ":ftp:/", "out",
		}
		r.rivals = []entrant{rclone(transfers+" transfers", append(login, "--transfers", transfers)...)}
	}
	return writeFiles(server.Dir, files)
}
