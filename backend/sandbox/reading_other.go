//go:build !linux

package sandbox

// Reading has no wrapper to add here. On macOS, the git that Apple ships writes a cache as it starts.
func Reading(argv []string) []string { return argv }
