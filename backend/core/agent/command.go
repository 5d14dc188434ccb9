package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
)

// readPrompt adds to a new message of the user's: the date and the branch if they have changed, and the text of
// the command that it names.
func (p *prompter) readPrompt(ctx context.Context) error {
	prompt := p.state.NewPrompt
	p.promptRead = prompt.Place
	if p.files == nil || p.Run.Delegation != nil {
		return nil
	}
	p.noteToday(ctx)
	name, arguments, ok := workspace.SplitCommand(prompt.Text)
	if !ok || prompt.Expanded {
		return nil
	}
	command, found := workspace.FindCommand(p.commands(), name)
	switch {
	case !found:
	case command.Problem != "":
		p.announce([]string{commandProblem(command)})
	default:
		text := p.Sandbox.LoadSecrets().Mask(command.Expand(arguments))
		p.Stage(&run.ContextAdded{Kind: run.CommandContext, Source: command.Path, Text: text})
	}
	return nil
}

// commands leaves out the repository's where its files are not to be taken as instructions.
func (p *prompter) commands() []workspace.Command {
	commands := p.setup(p.withheld).Commands()
	return slices.DeleteFunc(commands, func(c workspace.Command) bool { return p.Task.ReportOnly() && !c.Global })
}

func commandProblem(c workspace.Command) string {
	return "The command " + c.Path + " is left out. " + c.Problem
}

// noticeCommands tells the user of those that cannot be used. Skills have a notice of their own.
func (p *prompter) noticeCommands() {
	if !p.readsGuidance() || p.Run.Delegation != nil {
		return
	}
	var problems []string
	for _, c := range p.commands() {
		if c.Problem != "" && c.Kind != workspace.SkillCommand {
			problems = append(problems, commandProblem(c))
		}
	}
	p.noticeOnce(problems)
}

const (
	agentsLayer       = "agents"
	maxAgentListBytes = 6 << 10
	maxAgentLineBytes = 400
)

// agents lists the kinds of subagent that the run may start, usable or not.
func (p *prompter) agents() []workspace.AgentDefinition {
	if !p.readsGuidance() || p.posture().ToolsOff || p.Task.Depth() >= run.MaxSubagentDepth {
		return nil
	}
	return p.setup(nil).Agents()
}

// agentList also tells the user of the definitions that cannot be used.
func (p *prompter) agentList() run.Layer {
	var problems []string
	var list strings.Builder
	for _, agent := range p.agents() {
		line := run.Clip(fmt.Sprintf("\n- %q: %s", agent.Name, agent.Description), maxAgentLineBytes)
		switch {
		case agent.Problem != "":
			problems = append(problems, "The agent "+agent.Path+" is left out. "+agent.Problem)
		case list.Len() < maxAgentListBytes:
			list.WriteString(line)
		default:
			fmt.Fprintf(&list, "\n- %.60q", agent.Name)
		}
	}
	p.noticeOnce(problems)
	if list.Len() == 0 {
		return run.Layer{}
	}
	return run.Layer{Kind: agentsLayer, Text: "The user has defined these kinds of subagent. Where one fits, " +
		`give its name as "agent" in a task for the subagents tool, with "write" if it must edit or run commands:` +
		list.String()}
}
