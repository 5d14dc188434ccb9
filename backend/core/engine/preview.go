package engine

import (
	"cmp"
	"slices"

	"hecate/backend/core/folder"
	"hecate/backend/core/permission"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
)

// Allowance is what a task will be allowed, as policy would decide it now.
type Allowance struct {
	Capabilities []Capability `json:"capabilities"`
	Rules        int          `json:"saved_rule_count" doc:"How many saved rules apply to its folder."`
	Warnings     []string     `json:"warnings"`
}

// Capability is one kind of step.
type Capability struct {
	Name string `json:"name"`
	policy.Verdict
}

var capabilities = []struct {
	name string
	call policy.Call
}{
	{"Read files", policy.Call{Gate: policy.GateRead, Effect: policy.Inspect}},
	{"Read Git status and diffs", policy.Call{Gate: policy.GateGit, Effect: policy.InspectGit, OnlyLooks: true}},
	{"Propose edits", policy.Call{Gate: policy.GateWrite, Effect: policy.Propose}},
	{"Change files", policy.Call{Gate: policy.GateWrite, Effect: policy.Edit, Covered: true}},
	{"Run commands", policy.Call{Gate: policy.GateShell, Effect: policy.Execute, Covered: true}},
}

// Allowance previews a task. A preset, if given, stands in for the saved one, so
// that a work policy can be tried while it is being edited.
func (e *Engine) Allowance(spec run.Spec, preset *run.Preset) (Allowance, error) {
	if preset != nil {
		preset.ID, preset.Name = cmp.Or(preset.ID, "draft"), cmp.Or(preset.Name, "draft")
		draft, err := permission.NormalizePreset(*preset)
		if err != nil {
			return Allowance{}, err
		}
		draft.Surface, draft.ProviderHint = "any", "" // neither bears on what it allows
		preset = &draft
	}
	task, err := e.NewTask(spec, preset)
	if err != nil {
		return Allowance{}, err
	}
	_ = folder.LocateSpec(e.parts.Config, &task.Spec) // a folder that is still being typed has no rules
	posture := e.parts.Permissions.Posture(task)
	allowance := Allowance{Rules: len(posture.Rules), Warnings: []string{}}
	for _, c := range capabilities {
		allowance.Capabilities = append(allowance.Capabilities, Capability{c.name, policy.Decide(posture, c.call)})
	}
	network, _ := policy.DecideStart(posture, nil)
	if !posture.Online() {
		network = policy.Verdict{
			Decision: policy.Deny,
			Policy:   "sandbox_network",
			Reason:   "The task's commands have no network.",
		}
	}
	allowance.Capabilities = append(allowance.Capabilities, Capability{"Install packages", e.installing(task, posture)},
		Capability{"Use the network", network})
	if posture.Mode == policy.ModeAuto && posture.FixedGates && len(posture.Gates) > 0 {
		allowance.Warnings = append(allowance.Warnings,
			"HECATE_TASK_APPROVAL_POLICIES sets the gates, so auto mode lifts none of them.")
	}
	if agent, err := e.parts.Adapters.Agent(task.AgentID); err == nil {
		allowance.Warnings = append(allowance.Warnings, e.parts.Adapters.Cautions(agent, task.Spec)...)
	}
	e.allowBrowser(task, posture, &allowance)
	return allowance, nil
}

func (e *Engine) installing(task run.Task, posture policy.Posture) policy.Verdict {
	if commands := policy.Decide(posture, policy.Call{Effect: policy.Execute}); commands.Decision == policy.Deny {
		return commands
	}
	if slices.Contains(e.parts.Permissions.Granted(task), run.Access{Kind: run.GrantPackages}) {
		return policy.Verdict{
			Decision: policy.Allow,
			Reason:   "Commands can reach the package registries and your mirrors.",
		}
	}
	asks := policy.Verdict{Decision: policy.Ask, Reason: "The agent can ask for the package registries."}
	return policy.Decide(posture, policy.Call{Effect: policy.UseNetwork, ToolVerdict: asks})
}

// allowBrowser adds the browser's grants, if the task has any, and what stands in their way.
func (e *Engine) allowBrowser(task run.Task, posture policy.Posture, allowance *Allowance) {
	if !task.BrowserAllowed && !task.BrowserInteractions {
		return
	}
	browsing := e.parts.Browser.Browsing(task)
	decide := func(flow bool) policy.Verdict {
		return policy.Decide(posture, policy.Call{Effect: policy.ActOutside, ToolVerdict: browsing.Verdict(flow)})
	}
	allowance.Capabilities = append(allowance.Capabilities, Capability{"Read pages in a browser", decide(false)},
		Capability{"Click in a browser", decide(true)})
	if task.Approval == policy.ApprovalBlock {
		allowance.Warnings = append(
			allowance.Warnings,
			"Browser calls always need approval, and this work policy blocks those, "+
				"so its browser grant cannot be used.",
		)
	}
	if !browsing.Available {
		allowance.Warnings = append(allowance.Warnings,
			"The browser grant cannot be used until a browser is enabled under Settings, Browser.")
	}
}
