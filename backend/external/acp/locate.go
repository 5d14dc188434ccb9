package acp

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"hecate/backend/platform/fault"
	"hecate/backend/sandbox"
)

// locate finds the command that starts the agent, which ends with its own program. It runs nothing.
func (g Agent) locate(ctx context.Context) ([]string, error) {
	sandbox.AwaitLoginPath(ctx)
	program, err := exec.LookPath(g.Command)
	for _, dir := range g.installDirs() {
		if err != nil {
			program, err = exec.LookPath(filepath.Join(dir, g.Command))
		}
	}
	switch {
	case err != nil && g.Custom:
		return nil, fault.New(fault.Invalid, "%s cannot start: there is no program %s.", g.Name, g.Command).
			Try("Correct its command in Settings, under External agents.")
	case err != nil:
		return nil, fault.New(fault.Invalid, "%s is not installed: %s is not on the PATH.", g.Name, g.Command).
			Try("Install it: %s", g.Install)
	case runtime.GOOS == "windows" && !strings.EqualFold(filepath.Ext(program), ".exe"):
		return npmTarget(program)
	}
	return []string{program}, nil
}

// installDirs are where installers put an agent that the PATH may not have yet.
func (g Agent) installDirs() (dirs []string) {
	if home, _ := os.UserHomeDir(); g.installDir != "" && home != "" {
		dirs = append(dirs, filepath.Join(home, g.installDir))
	}
	if roaming, err := os.UserConfigDir(); err == nil && runtime.GOOS == "windows" {
		dirs = append(dirs, filepath.Join(roaming, "npm"))
	}
	return dirs
}

// shimTarget finds the program to which npm's or pnpm's .cmd file passes its arguments.
var shimTarget = regexp.MustCompile(`"%~?dp0%?\\([^"]+)"\s+%\*`)

// npmTarget gives the command behind a .cmd file. Running the file itself would have cmd.exe read the arguments.
func npmTarget(shim string) ([]string, error) {
	text, _ := os.ReadFile(shim) // one that cannot be read has no target
	found := shimTarget.FindSubmatch(text)
	if found == nil {
		return nil, fault.New(fault.Invalid, "%s is a script, and not one that npm made.", shim).
			Try("Add a custom agent that starts its .exe, or node.exe with its script.")
	}
	target := filepath.Join(filepath.Dir(shim), filepath.FromSlash(strings.ReplaceAll(string(found[1]), `\`, "/")))
	if strings.EqualFold(filepath.Ext(target), ".exe") {
		return []string{target}, nil
	}
	node, err := exec.LookPath(filepath.Join(filepath.Dir(shim), "node"))
	if err != nil {
		node, err = exec.LookPath("node")
	}
	if err != nil {
		return nil, fault.New(fault.Invalid, "%s needs Node.js, which is not on the PATH.", shim).
			Try("Install Node.js.")
	}
	return []string{node, target}, nil
}
