//go:build !windows

package cli

import (
	"context"
	"os/exec"
	"syscall"
)

// shellCommand returns a command that the system's shell reads, and that is asked to end when ctx does.
func shellCommand(ctx context.Context, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd
}
