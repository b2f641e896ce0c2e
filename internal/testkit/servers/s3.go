package servers

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// The dummy credentials that every S3 server here accepts.
const (
	S3AccessKey = "testkey"
	S3SecretKey = "testsecret"
)

// An S3Bucket is a new, empty bucket on a server.
type S3Bucket struct{ Endpoint, Name string }

var (
	versityGW, minIO, seaweedFS shared[string]
	s3Buckets                   atomic.Int64
)

// AWSEnvironment returns the variables, as NAME=value, that point an AWS SDK at
// one endpoint and keep it from the user's files and from instance metadata.
func AWSEnvironment(endpoint string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + endpoint, "AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID=" + S3AccessKey, "AWS_SECRET_ACCESS_KEY=" + S3SecretKey,
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

// SetAWSEnvironment replaces every AWS variable with [AWSEnvironment] until the
// test ends. The test cannot be parallel.
func SetAWSEnvironment(t testing.TB, endpoint string) {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	for _, variable := range AWSEnvironment(endpoint) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

// VersityGW returns a bucket on a server that keeps S3's order and start-after,
// and checks signatures. It cannot hold the key a beside a/z.
func VersityGW(t testing.TB) S3Bucket {
	t.Helper()
	program := Program(t, "versitygw")
	return newS3Bucket(t, &versityGW, func(dir, port string) (*exec.Cmd, error) {
		return exec.Command(program, "--access", S3AccessKey, "--secret", S3SecretKey, "--port", "127.0.0.1:"+port, "--quiet", "posix", dir), nil
	})
}

// MinIO returns a bucket on a server whose start-after can lose keys.
func MinIO(t testing.TB) S3Bucket {
	t.Helper()
	program := Program(t, "minio")
	return newS3Bucket(t, &minIO, func(dir, port string) (*exec.Cmd, error) {
		cmd := exec.Command(program, "server", filepath.Join(dir, "data"), "--address", "127.0.0.1:"+port, "--quiet")
		cmd.Env = []string{
			"HOME=" + dir, "MINIO_ROOT_USER=" + S3AccessKey, "MINIO_ROOT_PASSWORD=" + S3SecretKey,
			"MINIO_UPDATE=off", "MINIO_CALLHOME_ENABLE=off", "MINIO_BROWSER=off",
		}
		return cmd, nil
	})
}

// SeaweedFS returns a bucket on a server that keeps neither order nor start-after.
func SeaweedFS(t testing.TB) S3Bucket {
	t.Helper()
	program := Program(t, "weed")
	return newS3Bucket(t, &seaweedFS, func(dir, port string) (*exec.Cmd, error) {
		return seaweedCommand(program, dir, port, "0")
	})
}

// seaweedCommand serves S3 on one port, and an Iceberg catalog on another unless that is 0.
func seaweedCommand(program, dir, port, icebergPort string) (*exec.Cmd, error) {
	cmd := exec.Command(program, "server", "-dir="+dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
		"-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=128", "-volume.max=200", "-volume.preStopSeconds=0",
		"-s3", "-s3.port="+port, "-s3.port.iceberg="+icebergPort)
	for _, flag := range []string{
		"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc",
	} {
		port, err := freePort()
		if err != nil {
			return nil, err
		}
		cmd.Args = append(cmd.Args, "-"+flag+"="+port)
		if part, grpc := strings.CutSuffix(flag, ".port.grpc"); grpc { // it listens there too, and being killed leaves the socket
			atExit(func() { _ = os.Remove("/tmp/seaweedfs-" + part + "-grpc-" + port + ".sock") })
		}
	}
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "AWS_ACCESS_KEY_ID=" + S3AccessKey, "AWS_SECRET_ACCESS_KEY=" + S3SecretKey}
	return cmd, nil
}

func newS3Bucket(t testing.TB, server *shared[string], command func(dir, port string) (*exec.Cmd, error)) S3Bucket {
	t.Helper()
	endpoint := server.get(t, func() (string, error) { return startS3(command) })
	bucket := S3Bucket{Endpoint: endpoint, Name: fmt.Sprint("test", s3Buckets.Add(1))}
	if _, err := bucket.Client().CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &bucket.Name}); err != nil {
		t.Fatal(err)
	}
	return bucket
}

// startS3 also waits for the other ports that the server listens on.
func startS3(command func(dir, port string) (*exec.Cmd, error), otherPorts ...string) (endpoint string, err error) {
	dir, err := tempFolder("s3")
	if err != nil {
		return "", err
	}
	port, err := freePort()
	if err != nil {
		return "", err
	}
	cmd, err := command(dir, port)
	if err != nil {
		return "", err
	}
	endpoint = "http://127.0.0.1:" + port
	return endpoint, launch(cmd, syscall.SIGKILL, func() error {
		_, err := S3Bucket{Endpoint: endpoint}.Client().ListBuckets(context.Background(), &s3.ListBucketsInput{})
		for _, other := range otherPorts {
			err = cmp.Or(err, listening(other)())
		}
		return err
	})
}

// Client returns the SDK's own client for the bucket's server, for setting up
// what sluice itself never writes.
func (b S3Bucket) Client() *s3.Client {
	return s3.New(s3.Options{
		BaseEndpoint: &b.Endpoint, Region: "us-east-1", UsePathStyle: true, Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(S3AccessKey, S3SecretKey, ""),
		HTTPClient:  oneShotClient(),
	})
}
