package agent

import (
	"fmt"
	"strings"

	"hecate/backend/core/policy"
)

// environment states the facts of the run, which no setting can remove.
func (p *prompter) environment(posture policy.Posture) string {
	if posture.ToolsOff && p.Task.Traits().Interactive {
		return "Tools are off for this message. " +
			"Answer from the conversation alone, and say so if you would need to read or change something."
	}
	if posture.ToolsOff {
		return "Tools are unavailable in this task. Answer from the conversation alone."
	}
	text := fmt.Sprintf("Your workspace is at: %s\n\n"+
		"Tools take paths relative to it and refuse any path outside it, "+
		"so do not copy other absolute paths from the prompt.", p.files.Path())
	switch {
	case posture.QA:
		text += " This is a report-only review. You can read and search files; " +
			"you cannot run, change or fetch anything, and Git history is not available." +
			" End with a report of your findings and the evidence for each, and do not claim to have run anything."
	case p.Task.ProposesPlan():
		text += " This is plan mode, which is read-only: you cannot change files or run commands. " +
			"Study the work, and end with a concrete plan." +
			" If the user accepts it, you will carry it out."
	case !posture.Writable():
		text += " This task is read-only: you cannot change files or run commands. " +
			"You can propose edits, and should end with your findings or plan."
	default:
		text += " Read before you edit, check your work with the project's own tests, " +
			"and end with a short account of what you did and what you verified."
		if p.Task.Traits().KeepsSandbox {
			text += " A terminal that you open keeps running after your answer, " +
				"until it is stopped or the chat is closed."
		}
		text += reach(posture)
	}
	if p.Run.Delegation != nil {
		text += " You are a subagent. Another agent wrote your prompt and reads only your last message, " +
			"so make that a full, concise report with exact paths."
	} else if p.Task.CheckCommand != "" && posture.Writable() {
		text += "\n\nWhen you answer, " +
			"Hecate runs the user's check, `" + p.Task.CheckCommand + "`. The work is done only if that passes."
	}
	if notes := p.state.WorkspaceNotes; len(notes) > 0 {
		text += "\n\n" + strings.Join(notes, " ")
	}
	return text
}

// reach says what commands can get from outside their sandbox, and how to ask for more.
func reach(p policy.Posture) string {
	if p.Online() {
		return ""
	}
	canAsk := p.Offers(policy.UseNetwork) && p.Approval != policy.ApprovalBlock
	switch {
	case p.Packages && canAsk:
		return " Commands run in a sandbox that can reach the package registries, so install what the work needs." +
			" For anything else that it refuses, use request_access."
	case p.Packages:
		return " Commands run in a sandbox that can reach the package registries, so install what the work needs."
	case canAsk:
		return " Commands have no network access. " +
			"To install packages, or for anything else that their sandbox refuses, use request_access."
	}
	return " Commands have no network access."
}
