package refusal

import (
	"path/filepath"
	"regexp"

	"hecate/backend/platform/fspath"
	"hecate/backend/sandbox/hostpath"
)

// checkoutError is how Git tells of a working file that it could not write. The path is from the checkout's top.
var checkoutError = regexp.MustCompile(`^(?:error|warning|fatal): ` +
	`(?:unable to (?:unlink(?: old)?|create (?:file|symlink))|cannot create directory at) ` +
	`'?(.+?)'?: Read-only file system`)

// checkCheckout is for a workspace that is a subfolder of a checkout, whose other files Git may need to write.
// It reports whether the line is about one of them.
func (r Reader) checkCheckout(line string) bool {
	match := checkoutError.FindStringSubmatch(line)
	if match == nil {
		return false
	}
	top := hostpath.CheckoutTop(r.Workspace)
	if fspath.HasPrefix(filepath.Join(top, match[1]), r.Workspace) {
		return false
	}
	r.checkPath(pathFailure{path: top, write: true})
	r.Feedback.NotifyOnce("Git could not write the checkout's files outside the workspace, so it did only a part " +
		"of its work. Those files are as they were, while the workspace's files, the branch and the stash may have " +
		"changed: see `git status` and `git stash list`. To put the workspace's own changes back from a stash, " +
		"use `git restore --source=stash -- .`. To stash only those, use `git stash -- .`.")
	return true
}
