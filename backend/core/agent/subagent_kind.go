package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"hecate/backend/core/hook"
	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/fault"
)

// SubagentSpec is one subagent that a call asks for.
type SubagentSpec struct {
	run.Brief
	run.Choice
	Instructions string // of its kind
	WithoutTools []string
}

// specs gives each brief what the kind that it names, if any, has been defined with.
func (d *delegator) specs(ctx context.Context, briefs []run.Brief) (specs []SubagentSpec, err error) {
	var kinds []workspace.AgentDefinition
	if slices.ContainsFunc(briefs, func(b run.Brief) bool { return b.Agent != "" }) {
		kinds = d.prompt.agents()
	}
	for _, brief := range briefs {
		spec := SubagentSpec{Brief: brief, Choice: d.choice(ctx, true)}
		i := slices.IndexFunc(
			kinds,
			func(k workspace.AgentDefinition) bool { return k.Name == brief.Agent && k.Problem == "" },
		)
		if i < 0 && brief.Agent != "" {
			return nil, fault.New(fault.Invalid, "There is no kind of subagent named %.80q.", brief.Agent).
				Try("Use a name from your instructions, or leave it out.")
		}
		if i >= 0 {
			kind := kinds[i]
			spec.Instructions = d.Sandbox.Secrets().
				Mask(fmt.Sprintf("Your role, from %s:\n\n%s", kind.Path, kind.Prompt))
			spec.WithoutTools = d.withheldTools(kind)
			spec.Choice = d.choice(ctx, kind.Model == "" || strings.Contains(kind.Model, "haiku"))
		}
		specs = append(specs, spec)
	}
	return specs, nil
}

// withheldTools never has artifact_read, with which a subagent reads the rest of its own results.
func (d *delegator) withheldTools(kind workspace.AgentDefinition) (names []string) {
	for _, t := range d.catalog.tools {
		allowed := len(kind.Tools) == 0 || hook.Names(kind.Tools, t.Name)
		if t.Name != "artifact_read" && (!allowed || hook.Names(kind.DeniedTools, t.Name)) {
			names = append(names, t.Name)
		}
	}
	return names
}
