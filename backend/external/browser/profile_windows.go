package browser

import (
	"os"
	"strings"

	"golang.org/x/sys/windows"
)

// local goes by the handle's final path, in which a mapped drive shows as the share that it is.
func local(dir *os.File) bool {
	buffer := make([]uint16, windows.MAX_LONG_PATH)
	_, err := windows.GetFinalPathNameByHandle(windows.Handle(dir.Fd()), &buffer[0], uint32(len(buffer)), 0)
	if err != nil {
		return false
	}
	drive, _, _ := strings.Cut(strings.TrimPrefix(windows.UTF16ToString(buffer), `\\?\`), `\`)
	root, err := windows.UTF16PtrFromString(drive + `\`)
	if err != nil || !strings.HasSuffix(drive, ":") {
		return false
	}
	kind := windows.GetDriveType(root)
	return kind == windows.DRIVE_FIXED || kind == windows.DRIVE_RAMDISK
}

// removeOnExit has no counterpart here: a profile that a crash leaves goes at the next start.
func removeOnExit(string) (dismiss func(), err error) { return func() {}, nil }
