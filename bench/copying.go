//go:build unix

package main

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"hash/crc32"
	"net/http"
	"os"
	"path/filepath"

	"example.com/sluice/internal/testkit/s3sim"
)

const (
	largeName = "large.bin"
	largeSize = 2 << 30
)

func copyWorkloads() []workload {
	return []workload{
		{name: "copy-small", about: "`cp`, 20,000 files of 8 KB to disk", prepare: prepareSmallCopies},
		{name: "copy-down", about: "`cp`, one 2 GB file to disk", prepare: prepareDownload},
		{name: "copy-up", about: "`cp`, one 2 GB file to S3", prepare: prepareUpload},
	}
}

func prepareSmallCopies(_ context.Context, r *race) error {
	files := make([]s3sim.File, 251)
	for i := range files {
		files[i].Body = noise(8<<10, byte(i))
	}
	count := r.scaled(20_000)
	key, want := treeKeys(count, 200, ".bin"), map[string][]byte{}
	r.bucket.Generate(count, key, files...)
	for i := range count {
		want[key(i)] = files[i%len(files)].Body
	}
	r.expectCopies(want)
	r.ours, r.target = r.sluiceWith("cp", bucketURL, "out"), target{speedup: 1.5}
	r.rivals = []entrant{
		rclone("256 transfers", "copy", "--transfers", "256", "--checkers", "64", "--s3-no-head-object", "--no-check-dest", rcloneURL, "out"),
		s5cmd("256 workers", "--log", "error", "cp", bucketURL+"*", "out/"),
	}
	return nil
}

func (r *race) expectCopies(want map[string][]byte) {
	r.check = func(_ context.Context, p product) error { return checkCopies(filepath.Join(p.dir, "out"), want) }
}

// prepareDownload stores the file as a multipart upload leaves it on S3: with a
// checksum of the whole, and an ETag that is no MD5.
func prepareDownload(_ context.Context, r *race) error {
	body, sum := noise(r.scaled(largeSize), 1), crc32.NewIEEE()
	sum.Write(body)
	r.bucket.PutFile(largeName, s3sim.File{Body: body, ETag: "0123456789abcdef0123456789abcdef-256", Header: http.Header{
		"X-Amz-Checksum-Crc32": {base64.StdEncoding.EncodeToString(sum.Sum(nil))}, "X-Amz-Checksum-Type": {"FULL_OBJECT"},
	}})
	r.expectCopies(map[string][]byte{largeName: body})
	r.raceLargeFile(bucketURL+largeName, "out/")
	r.rivals = append(r.rivals, rclone("8 streams", "copy", "--multi-thread-streams", "8", rcloneURL+largeName, "out"))
	return nil
}

func prepareUpload(_ context.Context, r *race) error {
	body, path := noise(r.scaled(largeSize), 2), filepath.Join(r.dir, largeName)
	r.bucket.Forgetful = true
	r.check = func(context.Context, product) error {
		defer r.bucket.Delete(largeName)
		if file := r.bucket.Get(largeName); file == nil || !madeOf(body, file.Pieces) {
			return errors.New("the bucket does not hold the file's bytes")
		}
		return nil
	}
	r.raceLargeFile(path, bucketURL)
	r.ours.args = append(r.ours.args, "--settle", "0s") // the file is new, and no peer waits for it to lie still
	return os.WriteFile(path, body, 0o666)
}

func madeOf(body []byte, pieces []s3sim.Piece) bool {
	for _, piece := range pieces {
		if int64(len(body)) < piece.Size || md5.Sum(body[:piece.Size]) != piece.MD5 {
			return false
		}
		body = body[piece.Size:]
	}
	return len(body) == 0
}

func (r *race) raceLargeFile(from, to string) {
	r.ours, r.target = r.sluiceWith("cp", from, to), target{speedup: 1, megabytes: 300}
	r.rivals = []entrant{s5cmd("16 parts", "cp", "--concurrency", "16", "--part-size", "16", from, to)}
}
