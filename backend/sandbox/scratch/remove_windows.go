package scratch

import "os"

// RemoveAll deletes a folder in which commands have written.
func RemoveAll(dir string) error { return os.RemoveAll(dir) }
