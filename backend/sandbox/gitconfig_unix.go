//go:build unix

package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"hecate/backend/lazy"
)

// gitDefaults open the sandbox's system configuration. The name is for users
// who have given Git none, and packing is off because the shadow forbids it.
const gitDefaults = `[user]
	name = Hecate
	email = hecate@localhost
[core]
	excludesFile = /etc/gitignore
[gc]
	auto = 0
[maintenance]
	auto = false
`

// carriedGitKeys are the user's settings that decide what a commit holds. The
// rest of their configuration may have tokens in it.
const carriedGitKeys = `^(user\.(name|email)|core\.(autocrlf|eol|excludesfile)|init\.defaultbranch|filter\.lfs\.[a-z]+)$`

var gitQuoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// gitSettings returns the sandbox's /etc/gitconfig and /etc/gitignore.
func gitSettings(ctx context.Context, v *view) (config, ignore []byte) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	// In the workspace, so that conditional includes apply. Reading settings
	// runs none of them. Without Git, or a match, the defaults stand.
	cmd := exec.CommandContext(ctx, hostGit(v.workspace), "config", "--show-scope", "--null", "--get-regexp", carriedGitKeys)
	cmd.Dir = v.workspace
	listing, _ := cmd.Output()

	config = []byte(gitDefaults)
	ignoreFile := filepath.Join(configHome(v.home), "git/ignore")
	for fields := strings.Split(string(listing), "\x00"); len(fields) >= 2; fields = fields[2:] {
		key, value, _ := strings.Cut(fields[1], "\n")
		switch {
		case fields[0] != "global" && fields[0] != "system":
			// The repository's own settings could name any file for us to copy in.
		case key == "core.excludesfile":
			ignoreFile = value
			if rest, ok := strings.CutPrefix(value, "~/"); ok {
				ignoreFile = filepath.Join(v.home, rest)
			}
		default:
			dot := strings.LastIndex(key, ".")
			config = fmt.Appendf(config, "[%s]\n\t%s = \"%s\"\n", key[:dot], key[dot+1:], gitQuoter.Replace(value))
		}
	}
	ignore, _ = os.ReadFile(ignoreFile)
	return config, append(ignore, v.ignored...)
}

// hostGit finds a Git that is safe to run outside the sandbox. PATH may list a
// folder of the workspace, where a command could have left one of its own.
func hostGit(workspace string) string {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		real, links := resolve(filepath.Join(dir, "git"))
		if real != "" && !inside(real, workspace) && !anyInside(links, workspace) {
			return filepath.Join(dir, "git")
		}
	}
	return ""
}

var (
	urlCredentials  = lazy.Regexp(`(https?://)[^/\s,|]+@`)
	credentialLines = lazy.Regexp(`(?im)^[ \t]*(extraheader|password|smtppass|token)[ \t]*=.*$`)
)

// withoutCredentials drops the logins in URLs, and the Git settings that hold one.
func withoutCredentials(text []byte) []byte {
	return credentialLines().ReplaceAll(urlCredentials().ReplaceAll(text, []byte("$1")), nil)
}
