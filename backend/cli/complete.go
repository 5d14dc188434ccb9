package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"hecate/backend/api/client"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/host"
	"hecate/backend/model/gateway"
)

// suggest completes a word from a list of the runtime's. Each entry gives its words, and a hint to show beside them.
func suggest[T any](p *program, path string, offer func(T) (words []string, hint string)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) (found []cobra.Completion, _ cobra.ShellCompDirective) {
		link, err := host.Connect(p.env, false)
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		defer link.Close()
		entries, _ := client.Get[[]T](cmd.Context(), link.Client, path) // a shell has nowhere to show a failure
		for _, entry := range entries {
			words, hint := offer(entry)
			for _, word := range words {
				if strings.HasPrefix(word, typed) && word == escapeInvisible(word) {
					found = append(found, cobra.CompletionWithDesc(word, oneLine(hint)))
				}
			}
		}
		return found, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

// firstArg completes only a command's first argument.
func firstArg(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

func (p *program) taskIDs() cobra.CompletionFunc {
	return suggest(p, "/tasks", func(t run.Task) ([]string, string) { return []string{t.ID}, t.Title })
}

func (p *program) pendingApprovals() cobra.CompletionFunc {
	return suggest(p, "/approvals?status=pending", func(q store.Question) ([]string, string) {
		return []string{q.ID}, q.TaskTitle
	})
}

func oneOf(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

func (p *program) completeRun(cmd *cobra.Command) {
	presetIDs := func(w run.Preset) ([]string, string) { return []string{w.ID}, w.Name }
	providerIDs := func(s gateway.ProviderStatus) ([]string, string) { return []string{s.ID}, s.Name }
	modelIDs := func(s gateway.ProviderStatus) ([]string, string) { return s.Models, s.Name }
	for flag, complete := range map[string]cobra.CompletionFunc{
		"attach":   p.taskIDs(),
		"agent":    p.agentIDs(),
		"mode":     oneOf("ask", "plan", "auto"),
		"dir":      cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		"preset":   suggest(p, "/agent-presets", presetIDs),
		"provider": suggest(p, "/providers/status", providerIDs),
		"model":    suggest(p, "/providers/status", modelIDs),
	} {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, complete))
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if cmd.Flags().Changed("continue") {
			return firstArg(p.taskIDs())(cmd, args, typed)
		}
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
}
