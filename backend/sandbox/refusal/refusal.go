// Package refusal works out what the sandbox withheld from a command. The kernel
// does not report a file or a port that is missing, so it reads the command's error
// messages, and checks each against the host so as never to invent a refusal.
package refusal

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"hecate/backend/sandbox/feedback"
	"hecate/backend/sandbox/loopback"
	"hecate/backend/sandbox/registry"
)

// maxCheckedPaths bounds the paths of one output that are looked up on the host.
const maxCheckedPaths = 64

// A Reader knows what one sandbox allows.
type Reader struct {
	Workspace string
	Hidden    []string
	// Confined says that there is an OS sandbox. Without one, only a login can be missing.
	Confined bool
	// LacksTmp says that the sandbox has no /tmp of its own, only the folder in TMPDIR.
	LacksTmp bool
	// Allows says what commands can do with a real path of the host.
	Allows func(path string) (read, write bool)
	// HasOwn reports whether the sandbox has something of its own at path, which a command cannot have missed.
	HasOwn func(path string) bool
	// GuardedIn gives the protected hook or settings file that a line names, or "".
	GuardedIn func(line, dir string) string

	GrantedPorts  []int
	CanGrantPorts bool
	// OwnPorts, if set, gives the ports of Hecate's API.
	OwnPorts func() []int

	SharedLogins []string
	// PackageSettings gives the user's settings with no login shared.
	PackageSettings func() registry.Settings

	Feedback *feedback.Collector
}

// Read adds to Feedback the refusals in the output of a command that ran in dir.
func (r Reader) Read(dir, output string) {
	if r.Confined {
		r.readErrors(dir, output)
	}
	r.checkLogins(output)
}

var (
	cannotWrite   = []string{"read-only file system", "erofs", "resource busy", "operation not permitted"}
	cannotConnect = []string{
		"refused",
		"couldn't connect",
		"could not connect",
		"failed to connect",
		"connect call failed",
	}

	cannotNest = []string{
		"sandbox_apply: Operation not permitted",
		"bwrap: Creating new namespace failed",
		"bwrap: No permissions to create",
	}

	gitSetting = regexp.MustCompile(`\.git/(?:(?:modules|worktrees)/[\w./-]+/)?(?:config|hooks)[\w./-]*`)
)

func containsAny(line string, phrases []string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(line, phrase) })
}

func (r Reader) readErrors(dir, text string) {
	if containsAny(text, cannotNest) {
		r.Feedback.Notify("A command tried to start a sandbox of its own, which cannot be done inside Hecate's. " +
			"Trying again will not help.")
	}
	if strings.Contains(text, "No usable sandbox!") {
		r.Feedback.Notify("Chromium's own sandbox cannot start inside Hecate's. Start the browser with --no-sandbox.")
	}
	if strings.Contains(text, "update of config-file failed") {
		r.Feedback.Notify("The branch has its new name, but its upstream is still saved under the old one: " +
			"branch.NAME.remote and branch.NAME.merge.")
	}
	pipFailed := strings.Contains(text, "No matching distribution")
	var checkedPaths int
	var ports []int
	for line := range strings.Lines(text) {
		lower := strings.ToLower(line)
		write := containsAny(lower, cannotWrite)
		// pip names its index only at the start, and reports one that it cannot reach as a missing package.
		if pipFailed && strings.HasPrefix(line, "Looking in indexes:") || containsAny(lower, cannotConnect) {
			ports = append(ports, loopback.PortsIn(line)...)
		}
		if file := r.gitFileIn(line, dir, write); file != "" {
			r.Feedback.Refuse(feedback.Refusal{Kind: "git", Target: strings.TrimSuffix(file, "."), Writable: true,
				Reason: "Git's configuration and hooks are protected, because your own Git would obey them"})
			continue
		}
		if write && r.checkCheckout(line) {
			continue
		}
		for _, failed := range failedPaths(line) {
			checkedPaths++
			if checkedPaths > maxCheckedPaths {
				break
			}
			if !filepath.IsAbs(failed.path) {
				failed.path = filepath.Join(dir, failed.path)
			}
			r.checkPath(failed)
		}
	}
	r.checkPorts(ports)
}

// gitFileIn gives the hook or settings file that a line says could not be written.
func (r Reader) gitFileIn(line, dir string, write bool) string {
	file := gitSetting.FindString(line)
	if file != "" && (write || containsAny(line, []string{"lock config file", "write config file"})) {
		return file
	}
	if write {
		return r.GuardedIn(line, dir)
	}
	return ""
}

func (r Reader) checkPorts(ports []int) {
	if len(ports) == 0 {
		return
	}
	serving := loopback.Listening()
	for _, port := range ports {
		if !slices.Contains(serving, port) || slices.Contains(r.GrantedPorts, port) {
			continue
		}
		found := feedback.Refusal{
			Kind:      "port",
			Target:    strconv.Itoa(port),
			Grantable: r.CanGrantPorts,
			Reason:    "it is a service outside the sandbox",
		}
		if r.OwnPorts != nil && slices.Contains(r.OwnPorts(), port) {
			found.Grantable, found.Reason = false, "that is Hecate's own API"
		}
		r.Feedback.Refuse(found)
	}
}
