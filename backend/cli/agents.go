package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"hecate/backend/api"
	"hecate/backend/api/client"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/host"
	"hecate/backend/platform/fault"
)

const agentsPath = "/agent-adapters"

func (p *program) agentsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "agents", Short: "List the external agents, and which are installed", Args: cobra.NoArgs,
		RunE: p.withRuntime(func(ctx context.Context, link *host.Link, _ []string) error {
			agents, err := client.Get[[]api.Adapter](ctx, link.Client, agentsPath)
			if err != nil {
				return err
			}
			if !asJSON {
				return p.printAgents(agents)
			}
			for _, agent := range agents {
				if err := writeLine(p.stdout, agent); err != nil {
					return err
				}
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "write each as a line of JSON")
	return cmd
}

var agentStates = map[string]string{
	"unverified":    "found",
	"ready":         "ready",
	"not_installed": "not installed",
	"auth_required": "needs sign-in",
	"error":         "failed",
}

func (p *program) printAgents(agents []api.Adapter) error {
	table := tabwriter.NewWriter(p.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tName\tState\tSandbox\tPaid by\tNote")
	for _, agent := range agents {
		sandbox, payment := "confined", "its sign-in or your providers"
		if !agent.Confined {
			sandbox = "unconfined"
		}
		if len(agent.ModelAPIs) == 0 {
			payment = "its sign-in"
		}
		note := agent.Error + " " + agent.Hint
		if !agent.Available {
			note = cmp.Or(agent.Install, note)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n",
			agent.ID, oneLine(agent.Name), agentStates[agent.Status], sandbox, payment, oneLine(note))
	}
	return table.Flush()
}

// findAgent gives the id of the agent with this id or name, which may be Hecate's own.
func findAgent(ctx context.Context, link *host.Link, typed string) (string, error) {
	if strings.EqualFold(typed, run.OwnAgent) {
		return run.OwnAgent, nil
	}
	agents, err := client.Get[[]api.Adapter](ctx, link.Client, agentsPath)
	if err != nil {
		return "", err
	}
	named, installed := []string{}, []string{run.OwnAgent}
	for _, agent := range agents {
		if agent.ID == typed {
			return agent.ID, nil
		}
		if strings.EqualFold(agent.Name, typed) {
			named = append(named, agent.ID)
		}
		if agent.Available {
			installed = append(installed, agent.ID+" ("+oneLine(agent.Name)+")")
		}
	}
	switch len(named) {
	case 0:
		return "", fault.New(fault.Invalid, "There is no agent %.80q.", typed).
			Try("Installed here: %s. `hecate agents` lists the others too.", strings.Join(installed, ", "))
	case 1:
		return named[0], nil
	}
	return "", fault.New(fault.Invalid, "Several agents are named %.80q.", typed).
		Try("Give the id of one: %s.", strings.Join(named, ", "))
}

func (p *program) agentIDs() cobra.CompletionFunc {
	return suggest(p, agentsPath, func(agent api.Adapter) ([]string, string) {
		if !agent.Available {
			return nil, ""
		}
		return []string{agent.ID}, agent.Name
	})
}

// introduceAgent says whether an external agent is confined, and how its work is paid for.
func (f *follower) introduceAgent(ctx context.Context) error {
	if f.json || f.run.Kind != run.ExternalAgent || f.run.CheckOnly || f.run.Status.Ended() {
		return nil
	}
	task, err := client.Get[run.Task](ctx, f.link.Client, client.TaskPath(f.run.TaskID))
	if err != nil {
		return err
	}
	agents, err := client.Get[[]api.Adapter](ctx, f.link.Client, agentsPath)
	for _, agent := range agents {
		if agent.ID != task.AgentID {
			continue
		}
		style, place := dim, "in Hecate's sandbox"
		if !agent.Confined {
			style, place = yellow, "unconfined, with your rights"
		}
		line := fmt.Sprintf("%s runs %s, %s.", agent.Name, place, paymentText(f.run.Choice, task.Budget))
		f.progress.line(f.progress.paint(style, oneLine(line)))
		if agent.Unasked != "" && task.ApprovalMode == policy.ModeAsk {
			f.progress.line(f.progress.paint(yellow, oneLine(agent.Unasked)))
		}
	}
	return err
}

func paymentText(choice run.Choice, budget int64) string {
	model := strings.Trim(choice.RequestedProvider+"/"+choice.RequestedModel, "/")
	switch {
	case model == "":
		return "on its own sign-in, with no ceiling"
	case budget == 0:
		return "on " + model + " through Hecate, with no ceiling"
	}
	return "on " + model + " through Hecate, under a ceiling of " + run.Dollars(budget)
}
