//go:build !windows

package gateway

import (
	"os/exec"
	"syscall"
)

// detachKeyCommand keeps the command from prompting at Hecate's terminal, and ends its children with it.
func detachKeyCommand(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
