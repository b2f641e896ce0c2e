package crash_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"example.com/sluice/internal/cli"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/testkit/servers"
)

// childVariable turns the test binary into sluice.
const childVariable = "SLUICE_TEST_CHILD"

// A child names each step on its first extra file, and waits on its standard
// input for one of these.
const goOn, failForSpace = '.', '!'

// childPatience is how long a child may live, even on a very busy machine.
const childPatience = 3 * time.Minute

func runChild() int {
	var turn sync.Mutex
	steps := os.NewFile(3, "steps")
	fault.Inject(func(point string) error {
		turn.Lock()
		defer turn.Unlock()
		var answer [1]byte
		fmt.Fprintln(steps, point)
		if _, err := os.Stdin.Read(answer[:]); err != nil {
			os.Exit(1) // the test has gone
		}
		if answer[0] == failForSpace {
			return syscall.ENOSPC
		}
		return nil
	})
	return cli.Main(os.Args[1:])
}

// A child is a sluice process that stops at every step.
type child struct {
	*exec.Cmd
	stdout  io.Reader
	answers io.Writer
	// steps is closed when the process has gone.
	steps <-chan string
}

// start runs sluice with nothing of this machine's own environment but its PATH.
func (w *world) start(args ...string) *child {
	ctx, cancel := context.WithTimeout(w.Context(), childPatience)
	w.Cleanup(cancel)
	stepReader, stepWriter, err := os.Pipe()
	must(w.T, err)
	defer stepWriter.Close()

	steps := make(chan string, 1)
	c := &child{Cmd: exec.CommandContext(ctx, os.Args[0], args...), steps: steps}
	c.Env = append(servers.AWSEnvironment(w.sim.URL), childVariable+"=1", "PATH="+os.Getenv("PATH"),
		"HOME="+w.disk, "TMPDIR="+w.disk, "SLUICE_STATE="+w.stateFolder(), "SLUICE_TOKEN="+token, "SLUICE_HASH_KEY="+hashKey)
	c.Stderr, c.ExtraFiles = &w.log, []*os.File{stepWriter}
	// One that hangs says where.
	c.Cancel, c.WaitDelay = func() error { return c.Process.Signal(syscall.SIGQUIT) }, 5*time.Second
	c.answers, err = c.StdinPipe()
	must(w.T, err)
	c.stdout, err = c.StdoutPipe()
	must(w.T, err)
	fmt.Fprintln(&w.log, "$ sluice", args[0])
	must(w.T, c.Start())
	go func() {
		defer stepReader.Close()
		defer close(steps)
		for lines := bufio.NewScanner(stepReader); lines.Scan(); {
			steps <- lines.Text()
		}
	}()
	return c
}

func (c *child) answer(answer byte) {
	_, _ = c.answers.Write([]byte{answer}) // it may be dead
}

// finish lets the child take all its steps, and returns its exit status, or -1 after a signal.
func (c *child) finish() int {
	for range c.steps {
		c.answer(goOn)
	}
	_ = c.Wait() // the status says it all
	return c.ProcessState.ExitCode()
}
