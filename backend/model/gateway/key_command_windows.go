package gateway

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// detachKeyCommand keeps a console from flashing up in front of the desktop app.
func detachKeyCommand(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
}
