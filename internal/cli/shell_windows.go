package cli

import (
	"context"
	"os/exec"
	"syscall"
)

// shellCommand returns a command that the system's shell reads. cmd.exe has its own rules for quotes.
func shellCommand(ctx context.Context, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /s /c "` + line + `"`}
	return cmd
}
