package process

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"

	"hecate/backend/sandbox/console"
)

// launch starts a program suspended. Package os cannot give one a pseudo-console, so
// a terminal's is started by hand. The caller calls done once the tree has ended.
func (p Program) launch(cmd *exec.Cmd, stdout *os.File) (process *os.Process, done func(), err error) {
	if !p.Terminal || cmd.Err != nil {
		err = cmd.Start()
		return cmd.Process, func() {}, err
	}
	var handle windows.Handle
	err = windows.CreatePseudoConsole(windows.Coord{X: console.Columns, Y: console.Rows},
		windows.Handle(p.Stdin.Fd()), windows.Handle(stdout.Fd()), 0, &handle)
	if err != nil {
		return nil, nil, err
	}
	done = func() { windows.ClosePseudoConsole(handle) }
	if process, err = startOn(handle, cmd); err != nil {
		done()
	}
	return process, done, err
}

func startOn(handle windows.Handle, cmd *exec.Cmd) (*os.Process, error) {
	attributes, err := windows.NewProcThreadAttributeList(1)
	if err != nil {
		return nil, err
	}
	defer attributes.Delete()
	// This attribute's value is the handle itself, and not its address.
	err = attributes.Update(windows.PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE, *(*unsafe.Pointer)(unsafe.Pointer(&handle)),
		unsafe.Sizeof(handle))
	if err != nil {
		return nil, err
	}
	startup := &windows.StartupInfoEx{ProcThreadAttributeList: attributes.List()}
	// With no handles named, the program gets the console's rather than ours.
	startup.Flags = windows.STARTF_USESTDHANDLES
	startup.Cb = uint32(unsafe.Sizeof(*startup))
	path, err1 := windows.UTF16PtrFromString(cmd.Path)
	line, err2 := windows.UTF16PtrFromString(windows.ComposeCommandLine(cmd.Args))
	dir, err3 := windows.UTF16PtrFromString(cmd.Dir)
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	environment := utf16.Encode([]rune(strings.Join(cmd.Environ(), "\x00") + "\x00\x00"))
	var started windows.ProcessInformation
	err = windows.CreateProcess(path, line, nil, nil, false,
		windows.CREATE_SUSPENDED|windows.CREATE_UNICODE_ENVIRONMENT|windows.EXTENDED_STARTUPINFO_PRESENT,
		&environment[0], dir, &startup.StartupInfo, &started)
	if err != nil {
		return nil, &os.PathError{Op: "start", Path: cmd.Path, Err: err}
	}
	defer func() {
		_ = windows.CloseHandle(started.Thread)
		_ = windows.CloseHandle(started.Process)
	}()
	process, err := os.FindProcess(int(started.ProcessId))
	if err != nil {
		_ = windows.TerminateProcess(started.Process, killedCode)
	}
	return process, err
}
