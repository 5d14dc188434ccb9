package agent

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/files/git"
	"hecate/backend/platform/snip"
	"hecate/backend/sandbox"
)

const (
	// statusTimeout keeps a huge repository from holding back the first request.
	statusTimeout  = time.Second
	maxStatusFiles = 15
	maxMapBytes    = 1200
)

var systemNames = map[string]string{"linux": "Linux", "darwin": "macOS", "windows": "Windows"}

// orientation says where the conversation starts from. It is written once, so that the system prompt stays the same.
func (p *prompter) orientation(ctx context.Context, brief bool) run.Layer {
	if kept, found := p.state.Layer(run.OrientationLayer); found {
		return kept
	}
	lines := []string{
		"# At the start of this conversation",
		p.today(ctx),
		fmt.Sprintf("The system is %s on %s, and the shell is %s.",
			cmp.Or(systemNames[runtime.GOOS], runtime.GOOS), runtime.GOARCH, sandbox.ShellName()),
	}
	if !brief && p.mayLook(policy.GateGit, policy.InspectGit) {
		lines = append(lines, p.gitStatus(ctx)...)
	}
	if !brief && p.mayLook(policy.GateRead, policy.Inspect) {
		if commands := p.files.TestCommands(); len(commands) > 0 && p.posture().Writable() {
			lines = append(lines, "Going by its files, the project's tests run with: "+strings.Join(commands, "; "))
		}
		lines = append(lines, "Its top, with the folders one level down:\n"+p.files.Map(ctx, maxMapBytes))
	}
	return run.Layer{Kind: run.OrientationLayer, Text: strings.Join(lines, "\n")}
}

// mayLook keeps from the model what it would have to ask the user for.
func (p *prompter) mayLook(gate policy.Gate, effect policy.Effect) bool {
	call := policy.Call{Gate: gate, Effect: effect, OnlyLooks: effect == policy.InspectGit}
	return policy.Decide(p.posture(), call).Decision == policy.Allow
}

// today gives the date and the branch. It starts no process.
func (p *prompter) today(ctx context.Context) string {
	text := time.Now().Format("Today is Monday, 2 January 2006.")
	if !p.mayLook(policy.GateGit, policy.InspectGit) {
		return text
	}
	repo, err := git.FindState(ctx, p.files.Path())
	if err != nil || repo.Reftable() {
		return text
	}
	head, _ := repo.Value(git.StateHead) // an unreadable one names no branch
	if branch, ok := strings.CutPrefix(head, git.SymbolicPrefix+"refs/heads/"); ok {
		return fmt.Sprintf("%s Git is on the branch %.200q.", text, branch)
	}
	return text + " Git is on no branch."
}

func (p *prompter) gitStatus(ctx context.Context) (lines []string) {
	if !p.files.InRepository() {
		return []string{"The workspace is in no Git repository."}
	}
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	report, err := git.Changed(ctx, p.files.Path())
	if err != nil {
		return nil // git_status gives the cause
	}
	if report.Operation != "" {
		lines = append(lines, "A "+report.Operation+" is in progress.")
	}
	if report.Subfolder && p.posture().Sandboxed && p.posture().Writable() {
		lines = append(lines, "The workspace is a subfolder of its checkout, whose other files commands cannot write. "+
			"Ask for that before a stash, switch or merge that would change them.")
	}
	count := len(report.Files) + report.Omitted
	if count == 0 {
		return append(lines, "Nothing is uncommitted.")
	}
	lines = append(lines, "Uncommitted before you began, "+run.FileCount(count)+":")
	for _, file := range report.Files[:min(len(report.Files), maxStatusFiles)] {
		lines = append(lines, file.Status+" "+run.Clip(snip.OneLine(file.Path), 120))
	}
	if count > maxStatusFiles {
		lines = append(lines, "…")
	}
	return lines
}

// noteToday tells the model, with a later prompt, if the date or the branch is not what it last heard.
func (p *prompter) noteToday(ctx context.Context) {
	start, found := p.state.Layer(run.OrientationLayer)
	if !found {
		return
	}
	now := p.today(ctx)
	if !slices.Contains(strings.Split(cmp.Or(p.state.Today, start.Text), "\n"), now) {
		p.Stage(&run.ContextAdded{Kind: run.TodayContext, Text: p.Sandbox.Secrets().Mask(now)})
	}
}
