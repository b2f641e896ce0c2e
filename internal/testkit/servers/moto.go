package servers

import (
	"os/exec"
	"testing"
)

var moto shared[string]

// Moto returns a bucket on a server that also speaks SQS and SNS, and sends the
// bucket's notifications to them.
func Moto(t testing.TB) S3Bucket {
	t.Helper()
	program := Program(t, "moto_server")
	return newS3Bucket(t, &moto, func(_, port string) (*exec.Cmd, error) {
		return exec.Command(program, "-H", "127.0.0.1", "-p", port), nil
	})
}
