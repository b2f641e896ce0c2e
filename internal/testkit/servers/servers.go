// Package servers starts real servers on loopback for tests.
//
// A package that uses it calls [Main] from TestMain. Each server then starts at
// its first use and is shared by the package's tests.
package servers

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
)

// startTimeout allows for a cold start on a busy machine.
const startTimeout = 2 * time.Minute

var (
	cleanupsMu sync.Mutex
	cleanups   []func()
)

// Main runs a package's tests, stops the servers that they started, and exits.
func Main(m interface{ Run() int }) {
	os.Exit(Run(m))
}

// Run is [Main] for callers that have more to do before they exit.
func Run(m interface{ Run() int }) int {
	defer func() {
		cleanupsMu.Lock()
		defer cleanupsMu.Unlock()
		for _, cleanup := range slices.Backward(cleanups) {
			cleanup()
		}
		cleanups = nil
	}()
	return m.Run()
}

func atExit(cleanup func()) {
	cleanupsMu.Lock()
	defer cleanupsMu.Unlock()
	cleanups = append(cleanups, cleanup)
}

// Program returns the path of a program on PATH. Without it the test is
// skipped, or fails when CI is true.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err == nil {
		return path
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is not on PATH; .ci/run should install it", name)
	}
	t.Skipf("%s is not on PATH; .ci/run shows how to install it", name)
	return ""
}

// A shared server is started by the first test that asks for it.
type shared[T any] struct {
	once  sync.Once
	value T
	err   error
}

func (s *shared[T]) get(t testing.TB, start func() (T, error)) T {
	t.Helper()
	s.once.Do(func() { s.value, s.err = start() })
	if s.err != nil {
		t.Fatal(s.err)
	}
	return s.value
}

// tempFolder makes a folder that lasts until the package's tests end.
func tempFolder(name string) (string, error) {
	dir, err := os.MkdirTemp("", "sluice-"+name+"-")
	if err == nil {
		atExit(func() { _ = os.RemoveAll(dir) })
	}
	return dir, err
}

// freePort returns a loopback port for a server that may take seconds to bind it.
// It lies below those that systems give to outgoing connections, and holding the
// UDP port of the same number keeps other test processes from choosing it.
func freePort() (port string, err error) {
	const first, count = 20000, 12000
	for range 100 {
		port = strconv.Itoa(first + rand.IntN(count))
		var reservation net.PacketConn
		if reservation, err = net.ListenPacket("udp", "127.0.0.1:"+port); err != nil {
			continue
		}
		atExit(func() { _ = reservation.Close() })
		var listener net.Listener
		if listener, err = net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			return port, listener.Close()
		}
	}
	return "", err
}

// listening is a readiness check for servers that work as soon as they accept.
func listening(port string) func() error {
	return func() error {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}

// launch starts a server and waits until ready succeeds. It is stopped with
// the given signal when the package's tests end.
func launch(cmd *exec.Cmd, stop os.Signal, ready func() error) error {
	dir, err := tempFolder("log")
	if err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(dir, "output"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	go func() { _ = cmd.Wait(); close(exited) }()
	atExit(func() { _ = cmd.Process.Signal(stop); <-exited })

	deadline := time.After(startTimeout)
	for err = ready(); err != nil; err = ready() {
		select {
		case <-time.After(25 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%s did not start: %w\n%s", cmd.Path, err, output)
	}
	return nil
}

// oneShotClient leaves no goroutine behind.
func oneShotClient() *http.Client {
	return &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
}
