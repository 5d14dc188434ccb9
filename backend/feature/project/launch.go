package project

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/platform/fault"
)

// Obstacle is a problem, with its remedy.
type Obstacle struct {
	Message string `json:"message"`
	Remedy  string `json:"operator_action"`
}

// LaunchPlan describes what starting an assignment would do. Plan returns it for preview, and Start executes it.
type LaunchPlan struct {
	Ready    bool          `json:"ready"`
	Blockers []Obstacle    `json:"blockers"`
	Warnings []string      `json:"warnings"`
	Driver   string        `json:"driver_kind" enum:"hecate_task,external_agent,manual"`
	Task     run.Spec      `json:"task" doc:"The folder, the model, the work policy and the prompt."`
	Context  []ContextItem `json:"context" doc:"What the project has to offer, and what of it goes in."`

	refusal error
	layers  []run.Layer
}

// launches keeps the plan that each assignment last started with.
const launches store.ProjectTable[LaunchPlan] = "launch"

// addBlocker adds err, unless it is nil, to the reasons why the assignment cannot start.
func (l *LaunchPlan) addBlocker(err error) {
	if err == nil {
		return
	}
	problem := fault.Of(err)
	l.Blockers = append(l.Blockers, Obstacle{problem.Message, problem.Remedy})
	if l.refusal == nil {
		l.refusal = err
	}
}

// modelChoice is a provider and a model, which default together.
type modelChoice struct{ provider, model string }

// launchInput is an assignment with the records and files that its plan is built from.
type launchInput struct {
	Assignment
	project    Project
	item       itemDetails
	role       ProjectRole
	preset     run.Preset
	memory     []MemoryEntry
	discovered Discovery
}

// Plan returns what starting an assignment would do. It changes nothing.
func (p *Projects) Plan(ctx context.Context, at Ref) (LaunchPlan, error) {
	plan, _, err := p.plan(ctx, at)
	return plan, err
}

// LastPlan returns the plan that an assignment last started with, or its current plan if it has never started.
func (p *Projects) LastPlan(ctx context.Context, at Ref) (LaunchPlan, error) {
	plan, err := launches.Get(p.store.Projects(ctx), at)
	if fault.Is(err, fault.NotFound) {
		return p.Plan(ctx, at)
	}
	return plan, err
}

func (p *Projects) plan(ctx context.Context, at Ref) (plan LaunchPlan, in launchInput, err error) {
	v := p.store.Projects(ctx)
	if in.project, err = projects.get(v, Ref{ID: at.ProjectID}); err != nil {
		return plan, in, err
	}
	if in.item, err = readItemDetails(v, at); err != nil {
		return plan, in, err
	}
	if in.Assignment, err = Assignments.get(v, at); err != nil {
		return plan, in, err
	}
	if in.memory, err = Memories.list(v, Ref{ProjectID: at.ProjectID}); err != nil {
		return plan, in, err
	}
	plan = LaunchPlan{Driver: in.Driver, Blockers: []Obstacle{}, Warnings: []string{}, Context: []ContextItem{},
		Task: run.Spec{Title: in.item.Title, ProjectID: at.ProjectID, Prompt: in.prompt()}}
	switch {
	case in.inProgress():
		plan.addBlocker(fault.New(fault.Conflict, "This assignment is under way.").Try("Open it to follow the work."))
	case in.Status == run.Completed:
		plan.addBlocker(fault.New(fault.Conflict, "This assignment is complete.").
			Try("Assign the work item again for another round."))
	case in.item.closed():
		plan.addBlocker(fault.New(fault.Conflict, "The work item is %s.", in.item.Status).Try("Reopen it first."))
	}
	// Ignoring a deleted role could silently drop the limits of its work policy.
	if in.RoleID != "" {
		in.role, err = Roles.get(v, Ref{ProjectID: at.ProjectID, ID: in.RoleID})
		if fault.Is(err, fault.NotFound) {
			err = fault.New(fault.Conflict, "This assignment's role has been deleted.").
				Try("Give it another role, or none.")
		}
		plan.addBlocker(err)
	}
	if in.Driver != driverManual {
		p.planAgent(ctx, &plan, &in)
	}
	plan.Ready = plan.refusal == nil
	return plan, in, nil
}

func (p *Projects) planAgent(ctx context.Context, plan *LaunchPlan, in *launchInput) {
	root, err := in.project.root(cmp.Or(in.RootID, in.item.RootID, in.project.DefaultRootID))
	if err == nil && !root.Active {
		err = fault.New(fault.Conflict, "The folder %s is switched off in this project.", root.Path).
			Try("Switch it on, or choose another.")
	}
	if err == nil {
		plan.Task.WorkingDirectory = root.Path
		in.discovered, _, err = p.discover(ctx, in.project, *root)
		p.maskGuidance(ctx, root.Path, in.discovered.initialGuidance)
	}
	plan.addBlocker(err)
	if id := cmp.Or(in.role.PresetID, in.project.PresetID); id != "" {
		in.preset, err = p.core.Presets.Get(id)
		plan.addBlocker(err)
	}
	task := &plan.Task
	task.ApprovalMode, task.Budget = in.ApprovalMode, in.Budget
	if in.Driver == driverExternal {
		p.planExternal(ctx, plan, in)
	} else {
		task.PresetID = in.preset.ID
		task.GuidancePolicy = run.ExcludeGuidance
		task.MaxModelCalls = p.config.Settings().MaxModelCalls
		task.MaxCorrections = run.ClientCorrections
		task.WorkspaceMode = cmp.Or(in.project.WorkspaceMode, run.Persistent)
		choice := cmp.Or(
			modelChoice{in.role.Provider, in.role.Model},
			modelChoice{in.preset.ProviderHint, in.preset.ModelHint},
			modelChoice{in.project.Provider, in.project.Model},
		)
		task.Provider, task.Model = choice.provider, choice.model
		plan.addBlocker(p.gateway.Check(task.Provider, task.Model))
	}
	if plan.refusal == nil {
		allowance, err := p.core.Engine.Allowance(*task, nil)
		plan.Warnings = append(plan.Warnings, allowance.Warnings...)
		plan.addBlocker(err)
	}
	in.addContext(plan)
	if n := p.unappliedFiles(ctx, in.item, in.ID); n > 0 {
		warning := "An earlier assignment has changes to " + run.FileCount(
			n,
		) + " that are not applied to the folder, " +
			"so this one will not see them."
		plan.Warnings = append(plan.Warnings, warning)
	}
}

func (p *Projects) planExternal(ctx context.Context, plan *LaunchPlan, in *launchInput) {
	task := &plan.Task
	task.Kind = run.ExternalAgent
	task.WorkspaceMode = cmp.Or(in.project.WorkspaceMode, run.InPlace)
	if in.role.Driver == driverExternal { // another role's model was chosen for Hecate's agent
		task.Provider, task.Model = in.role.Provider, in.role.Model
	}
	task.AgentID = cmp.Or(in.AgentID, in.role.AgentID, in.preset.ExternalAgentKind)
	if task.AgentID == "" {
		plan.addBlocker(fault.New(fault.Invalid, "The assignment does not say which external agent is to do it.").
			Try("Choose one, on the assignment or on its role."))
		return
	}
	plan.addBlocker(p.core.Adapters.CheckStart(ctx, run.Task{Spec: *task}, task.Choice()))
	instructions := in.role.Instructions
	if in.preset.ExternalAgentKind == task.AgentID {
		task.AgentOptions = in.preset.ExternalAgentOptions
		instructions = in.preset.Instructions + "\n\n" + instructions
	} else if in.role.PresetID != "" {
		plan.addBlocker(
			fault.New(fault.Invalid,
				"Hecate cannot hold an external agent to the role's work policy, %s.", in.preset.Name).
				Try("Use Hecate's agent, or a role without a work policy."),
		)
	}
	task.Prompt = strings.TrimSpace(strings.TrimSpace(instructions) + "\n\n" + task.Prompt)
}

// unappliedFiles counts the unapplied files of the item's last completed assignment, ignoring the one with
// the id except.
func (p *Projects) unappliedFiles(ctx context.Context, item itemDetails, except string) int {
	last := lastStarted(slices.DeleteFunc(slices.Clone(item.assignments), func(a Assignment) bool {
		return a.ID == except || a.Status != run.Completed || a.Execution == nil || a.Execution.Missing
	}))
	if last == nil {
		return 0
	}
	r, err := p.store.Run(ctx, last.Execution.RunID)
	if err != nil {
		return 0
	}
	changes, _ := p.core.Changes.List(ctx, r, "") // the task's own page says why they cannot be read
	return changes.Unlanded
}
