package agent

import (
	"cmp"
	_ "embed"
	"fmt"
	"strings"
	"time"

	"hecate/backend/core/policy"
)

// smallWindow is the size, in tokens, below which a model has no room for advice or for a map of the folder.
const smallWindow = 16_000

const role = "You are Hecate's coding agent. You work on the user's project with tools, often while they are away."

var (
	//go:embed prompts/study.txt
	howToStudy string
	//go:embed prompts/change.txt
	howToChange string
	//go:embed prompts/report.txt
	howToReport string
)

// environment is the part of the system prompt that no setting can remove. What is the same for all runs comes first.
func (p *prompter) environment(posture policy.Posture, brief bool) string {
	if posture.ToolsOff && p.Task.Traits().Interactive {
		return "Tools are off for this message. " +
			"Answer from the conversation alone, and say so if you would need to read or change something."
	}
	if posture.ToolsOff {
		return "Tools are unavailable in this task. Answer from the conversation alone."
	}
	study := fmt.Sprintf(howToStudy, maxBundleCalls)
	var parts []string
	switch {
	case !brief && posture.Writable():
		parts = []string{role, study + howToChange + "\n" + howToReport + "\n# This run"}
	case !brief:
		parts = []string{role, study + "\n" + howToReport + "\n# This run"}
	case posture.Writable():
		parts = []string{"Read before you edit, check your work with the project's own tests, " +
			"and end with a short account of what you did and what you verified."}
	}
	parts = append(parts, "Your workspace is at: "+p.files.Path()+"\nGive tools paths relative to it. "+
		"If the prompt names the project by another absolute path, use the same file in the workspace.",
		p.limits(posture))
	if p.Run.Delegation != nil {
		parts = append(parts, "You are a subagent. Another agent wrote your prompt and reads only your last message, "+
			"so make that a full, concise report with exact paths.")
	} else if posture.Writable() {
		parts = append(parts, p.landing())
	}
	if notes := p.state.WorkspaceNotes; len(notes) > 0 {
		parts = append(parts, strings.Join(notes, " "))
	}
	return strings.Join(parts, "\n\n")
}

// limits says what the run may do.
func (p *prompter) limits(posture policy.Posture) string {
	switch {
	case posture.QA:
		return "This is a report-only review. You can read and search files; " +
			"you cannot run, change or fetch anything, and Git history is not available." +
			" End with a report of your findings and the evidence for each, and do not claim to have run anything."
	case p.Task.ProposesPlan():
		return "This is plan mode, which is read-only: you cannot change files or run commands. " +
			"Study the work, and end with a concrete plan: the files to change, how, and how to verify it." +
			" If the user accepts it, you will carry it out."
	case !posture.Writable():
		return "This task is read-only: you cannot change files or run commands. " +
			"You can propose edits, and should end with your findings or plan."
	}
	text := fmt.Sprintf(
		"A command is waited for %.0f seconds unless you set timeout_ms, and then goes on as a terminal. "+
			"Start servers and watchers in a terminal at once.",
		p.commandTimeout().Seconds(),
	)
	if p.Task.Traits().KeepsSandbox {
		text += " A terminal that you open keeps running after your answer, until it is stopped or the chat is closed."
	}
	if posture.Sandboxed {
		text += " Commands run in a sandbox: they see the workspace and the installed toolchains, " +
			"and write only there and in $TMPDIR. The user's other files, logins and local services are out of reach."
	}
	return text + reach(posture)
}

func (e *execution) commandTimeout() time.Duration {
	return cmp.Or(time.Duration(e.Task.TimeoutMS)*time.Millisecond, commandTimeout)
}

// reach says what commands can get from outside their sandbox, and how to ask for more.
func reach(p policy.Posture) string {
	if p.Online() {
		return ""
	}
	canAsk := p.Offers(policy.UseNetwork) && p.Approval != policy.ApprovalBlock
	switch {
	case p.Packages && canAsk:
		return " They can reach the package registries, so install what the work needs." +
			" For anything else that the sandbox refuses, use request_access."
	case p.Packages:
		return " They can reach the package registries, so install what the work needs."
	case canAsk:
		return " Commands have no network access. " +
			"To install packages, or for anything else that their sandbox refuses, use request_access."
	}
	return " Commands have no network access."
}

// landing says how the work reaches the user.
func (p *prompter) landing() string {
	text := "The workspace is a copy of the user's folder. They review your changes, committed or not, " +
		"and bring them over themselves. Files that Git ignores do not go along."
	if p.Task.InPlace() {
		text = "The workspace is the user's own folder, so your changes take effect at once. They can rewind any step."
	}
	if p.Task.CheckCommand != "" {
		text += " When you answer, " +
			"Hecate runs the user's check, `" + p.Task.CheckCommand + "`. The work is done only if that passes."
	}
	return text
}
