//go:build unix

package pgp

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/sluice/internal/testkit/servers"
)

func processorTime(who int) time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(who, &usage) // which fails only for an unknown who
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkBesideGPG reports the processor time that a 64 MB export takes, as a share of gpg's.
func BenchmarkBesideGPG(b *testing.B) {
	gpg := servers.NewGPG(b)
	private, public := gpg.NewKey("ours", "future-default", "")
	keys, random := keysOf(b, private, "", public), rand.New(rand.NewPCG(1, 2))
	var rows strings.Builder
	for rows.Len() < 64e6 {
		fmt.Fprintf(&rows, "%d,2026-03-%02d,cust-%06x,Wellington,%.2f,true\n", random.IntN(1e9), 1+random.IntN(28), random.IntN(1<<24), random.Float64()*500)
	}
	for _, form := range []struct{ name, flags string }{{"compressed", "-e"}, {"uncompressed", "-ez0"}, {"armoured", "-ea"}, {"signed", "-es"}} {
		path := filepath.Join(b.TempDir(), "export")
		gpg.Run(rows.String(), form.flags, "-r", "ours", "-o", path)
		b.Run(form.name, func(b *testing.B) {
			var ours, theirs time.Duration
			for b.Loop() {
				ours, theirs = ours-processorTime(syscall.RUSAGE_SELF), theirs-processorTime(syscall.RUSAGE_CHILDREN)
				file, err := os.Open(path)
				if err != nil {
					b.Fatal(err)
				}
				m, err := Open(bufio.NewReaderSize(file, 64<<10), keys)
				if err != nil {
					b.Fatal(err)
				}
				if n, err := bufio.NewReaderSize(m, 64<<10).WriteTo(struct{ io.Writer }{io.Discard}); err != nil || n != int64(rows.Len()) {
					b.Fatal(n, err)
				}
				file.Close()
				gpg.Run("", "-o", "/dev/null", "-d", path)
				ours, theirs = ours+processorTime(syscall.RUSAGE_SELF), theirs+processorTime(syscall.RUSAGE_CHILDREN)
			}
			b.ReportMetric(float64(ours.Milliseconds())/float64(b.N), "cpu-ms")
			b.ReportMetric(ours.Seconds()/theirs.Seconds(), "of-gpg")
		})
	}
}
