package stores

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh/knownhosts"
	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/store"
	"example.com/sluice/store/storetest"
)

// These benchmarks race the binary against its peers through a relay, and report
// how many times faster it is. Run them with -benchtime 1x.
const latency = 25 * time.Millisecond

// timeCommand runs a program with none of the user's settings, and counts the lines that it prints.
func timeCommand(b *testing.B, args ...string) (seconds float64, lines int) {
	var stderr bytes.Buffer
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env, cmd.Stderr = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + b.TempDir()}, &stderr
	start := time.Now()
	output, err := cmd.Output()
	if err != nil {
		b.Fatalf("%q: %v\n%s", args, err, stderr.Bytes())
	}
	return time.Since(start).Seconds(), bytes.Count(output, []byte("\n"))
}

func report(b *testing.B, ours, theirs float64) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours, "sluice-s")
	b.ReportMetric(theirs, "peer-s")
	b.ReportMetric(theirs/ours, "speedup")
}

// A listingJob is one selection, said in both tools' ways.
type listingJob struct {
	name string
	keys func(scale int) []string
	args []string
	// rclone is told the narrowest folder.
	folder, filter string
}

var listingJobs = []listingJob{
	{
		name: "window", folder: "logs/2026/", filter: "/0[1-3]/**",
		args: []string{"-g", "logs/{YYYY}/{MM}/{DD}/**", "--modified-after", "2026-01-01", "--modified-before", "2026-04-01"},
		keys: func(scale int) (keys []string) {
			for hour := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC); hour.Year() == 2026; hour = hour.Add(time.Hour) {
				for i := range scale {
					keys = append(keys, fmt.Sprintf("logs/%s/web-%02d.log.gz", hour.Format("2006/01/02/15"), i))
				}
			}
			return keys
		},
	},
	{
		name: "globstar", folder: "ids/", filter: "/**/appID001/**/userClicks/*.csv",
		args: []string{"--path", "ids/", "-g", "**/appID001/**/userClicks/*.csv"},
		keys: func(scale int) (keys []string) {
			random := rand.New(rand.NewPCG(1, 1))
			for range 10 * scale {
				user := random.Uint32()
				for i := range 800 {
					keys = append(keys, fmt.Sprintf("ids/%08x/appID%03d/v%d/%s/%02d.csv", user, i/200, i/100%2, []string{"userClicks", "views"}[i/50%2], i%50))
				}
			}
			return keys
		},
	},
}

func BenchmarkListing(b *testing.B) {
	rclone, sluice := servers.Program(b, "rclone"), servers.Sluice(b)
	for _, job := range listingJobs {
		for _, server := range []string{"gcs-simulated", "azure-simulated", "gcs-emulator", "azure-emulator"} {
			b.Run(server+"/"+job.name, func(b *testing.B) {
				host, bucket := serveKeys(b, server, job)
				host = servers.NewRelay(b, host, latency).Host
				url, remote := gcsURL(host, bucket), `:gcs,anonymous,endpoint="http://`+host+`/storage/v1/":`
				if strings.HasPrefix(server, "azure") {
					url, remote = azureURL(host, bucket), `:azureblob,account=test,key="dGVzdA==",endpoint="http://`+host+`/test":`
				}
				for b.Loop() {
					ours, want := timeCommand(b, append([]string{sluice, "ls", url}, job.args...)...)
					best := math.Inf(1)
					modes := []string{"--fast-list", "--disable ListR --checkers 64", "--disable ListR --checkers 256"}
					if server == "azure-emulator" {
						modes = modes[:1] // Azurite scans every blob for each folder, which a real account does not
					}
					for _, mode := range modes {
						list := []string{rclone, "-q", "lsf", "-R", "--files-only", "--include", job.filter, remote + bucket + "/" + job.folder}
						seconds, got := timeCommand(b, append(list, strings.Fields(mode)...)...)
						if got != want || got == 0 {
							b.Fatalf("rclone %s lists %d files, and sluice %d", mode, got, want)
						}
						b.Logf("rclone %s: %d files in %.2f s", mode, got, seconds)
						best = min(best, seconds)
					}
					report(b, ours, best)
				}
			})
		}
	}
}

// serveKeys gives a simulator some 200,000 keys, and an emulator the 8,000 that it can bear.
func serveKeys(b *testing.B, server string, job listingJob) (host, bucket string) {
	var url string
	switch server {
	case "gcs-emulator":
		g := servers.GCS(b)
		host, bucket, url = g.Endpoint, g.Name, g.URL("")
	case "azure-emulator":
		a := servers.Azure(b)
		host, bucket, url = strings.TrimSuffix(a.Endpoint, "/"+servers.AzureAccount), a.Name, a.URL("")
	default:
		return (&simulator{keys: job.keys(24)}).start(b), "b"
	}
	s := openFolder(b, url).Store
	var group errgroup.Group
	group.SetLimit(8)
	for _, key := range job.keys(1) {
		group.Go(func() error { return s.Put(b.Context(), key, strings.NewReader("x"), store.PutOptions{Size: 1}) })
	}
	must(b, group.Wait())
	return strings.TrimPrefix(host, "http://"), bucket
}

// BenchmarkSFTP fetches small files. The peer takes minutes over 2,000.
func BenchmarkSFTP(b *testing.B) {
	peer, sluice := servers.Program(b, "sftp"), servers.Sluice(b)
	for _, files := range []int{200, 2000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			f := servers.SFTP(b)
			f.Host = servers.NewRelay(b, f.Host, latency).Host
			for i := range files {
				path := fmt.Sprintf("%s/%04d.csv", f.Dir, i)
				must(b, os.WriteFile(path, storetest.Noise(4<<10), 0o644))
				must(b, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
			}
			hosts := filepath.Join(b.TempDir(), "known_hosts")
			must(b, os.WriteFile(hosts, []byte(knownhosts.Line([]string{f.Host}, f.HostKeys[0])+"\n"), 0o600))
			for b.Loop() {
				ourCopy, theirCopy := b.TempDir(), filepath.Join(b.TempDir(), "new")
				ours, _ := timeCommand(b, sluice, "cp", f.URL(""), ourCopy)
				theirs, _ := timeCommand(b, peer, "-q", "-r", "-F", "none", "-i", f.KeyFile, "-o", "IdentitiesOnly=yes", "-o", "IdentityAgent=none",
					"-o", "BatchMode=yes", "-o", "UserKnownHostsFile="+hosts, "sftp://"+f.User+"@"+f.Host+"/"+f.Dir, theirCopy)
				for _, folder := range []string{ourCopy, theirCopy} {
					if got, _ := filepath.Glob(folder + "/*.csv"); len(got) != files {
						b.Fatalf("%s holds %d files", folder, len(got))
					}
				}
				report(b, ours, theirs)
			}
		})
	}
}
