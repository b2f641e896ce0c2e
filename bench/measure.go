//go:build unix

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"example.com/sluice/internal/testkit/servers"
)

var errCutOff = errors.New("cut off")

// A result is what one entrant took.
type result struct {
	entrant   string
	wall, cpu time.Duration
	requests  int
	megabytes int // 0 if unknown
	err       error
}

func (r result) wasCutOff() bool { return errors.Is(r.err, errCutOff) }

func (r result) String() string {
	if r.err != nil {
		return fmt.Sprintf("%9s  %v", seconds(r.wall), r.err)
	}
	return fmt.Sprintf("%9s %9s CPU %8d requests %5d MB", seconds(r.wall), seconds(r.cpu), r.requests, r.megabytes)
}

// measure runs an entrant once, in an empty folder, and checks its answer.
func (r *race) measure(ctx context.Context, e entrant, limit time.Duration) result {
	res := result{entrant: e.name}
	home, err := os.MkdirTemp(r.dir, "run-")
	if err != nil {
		res.err = err
		return res
	}
	defer os.RemoveAll(home)
	made := product{dir: home, stdout: filepath.Join(home, "stdout"), byPeer: e.args[0] != r.sluice}

	r.sim.ResetCounts()
	res.err = r.execute(ctx, e, made, limit, &res)
	for _, count := range r.sim.Counts() {
		res.requests += count
	}
	if e.check == nil {
		e.check = r.check
	}
	if res.err == nil {
		if err := e.check(ctx, made); err != nil {
			res.err = fmt.Errorf("wrong answer: %w", err)
		}
	}
	return res
}

func (r *race) execute(ctx context.Context, e entrant, made product, limit time.Duration, res *result) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errCutOff)
	defer cancel()
	args, peak := e.args, filepath.Join(made.dir, "peak")
	if r.gnuTime != "" {
		args = slices.Concat([]string{r.gnuTime, "-f", "%M", "-o", peak}, args)
	}
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env = made.dir, r.environment(made.dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

	// Files, unlike pipes, cost the benchmark no CPU while the command runs.
	stdout, err := os.Create(made.stdout)
	if err != nil {
		return err
	}
	defer stdout.Close()
	var stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	if e.stdin != "" {
		stdin, err := os.Open(e.stdin)
		if err != nil {
			return err
		}
		defer stdin.Close()
		cmd.Stdin = stdin
	}

	start := time.Now()
	err = cmd.Run()
	res.wall = time.Since(start)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return fmt.Errorf("%w: %.300s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	res.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	var kilobytes int
	text, _ := os.ReadFile(peak) // absent without GNU time
	_, _ = fmt.Sscan(string(text), &kilobytes)
	res.megabytes = kilobytes >> 10
	return nil
}

// environment points every tool at the simulator, and keeps it from the user's settings.
func (r *race) environment(home string) []string {
	return slices.Concat(servers.AWSEnvironment(r.server.URL), peerEnvironment(r.server.URL),
		[]string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "SSL_CERT_FILE=" + r.certificateFile()})
}

// findGNUTime looks for the program that measures peak memory. A child's own
// figure would start from the size of this process, which holds the buckets.
func findGNUTime() string {
	for _, name := range []string{"time", "gtime"} {
		if exec.Command(name, "-f", "%M", "true").Run() == nil {
			return name
		}
	}
	return ""
}

func onPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}
