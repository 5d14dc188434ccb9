package permission

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/external/browser"
	"hecate/backend/platform/config"
	"hecate/backend/platform/effort"
	"hecate/backend/platform/fault"
)

// Presets holds the work policies.
type Presets struct{ saved *store.Collection[run.Preset] }

// LoadPresets reads the user's own.
func LoadPresets(ctx context.Context, db *store.Store) (*Presets, error) {
	saved, err := store.Load[run.Preset](ctx, db, "presets")
	return &Presets{saved}, err
}

var builtInPresets = []run.Preset{
	builtIn(run.Preset{
		ID:            "implementation",
		Name:          "Implement",
		ToolsEnabled:  true,
		WritesAllowed: true,
		Description:   "Changes files and runs commands, offline.",
		Instructions: "Make the smallest change that does the job, in the style of the code around it, " +
			"and run the tests that cover it.",
	}),
	builtIn(run.Preset{
		ID:             "implementation_online",
		Name:           "Implement with network",
		ToolsEnabled:   true,
		WritesAllowed:  true,
		NetworkAllowed: true,
		Description:    "Also lets commands download packages.",
		Instructions: "Make the smallest change that does the job, and run the tests that cover it. " +
			"Use the network only to fetch what the work needs.",
	}),
	builtIn(run.Preset{
		ID:           "review",
		Name:         "Review",
		ToolsEnabled: true,
		Description:  "Reads the code and its Git state, and changes nothing.",
		Instructions: "Review the code. Lead with the defects that matter most, each with its file, " +
			"its line and a case that shows it.",
	}),
	builtIn(run.Preset{
		ID:            "supervised",
		Name:          "Supervised",
		ToolsEnabled:  true,
		WritesAllowed: true,
		Approval:      policy.ApprovalRequire,
		Description:   "Asks before every step, reads included.",
	}),
	builtIn(run.Preset{
		ID:            "unattended",
		Name:          "Unattended",
		ToolsEnabled:  true,
		WritesAllowed: true,
		Approval:      policy.ApprovalBlock,
		Description:   "Never waits for you: a step that would ask is refused. For schedules, with saved rules.",
	}),
	builtIn(
		run.Preset{ID: "answer_only", Name: "Answer only", Description: "No tools: the model sees only your prompt."},
	),
}

func builtIn(p run.Preset) run.Preset {
	p.BuiltIn, p.Surface, p.Approval = true, "any", cmp.Or(p.Approval, policy.ApprovalInherit)
	return p
}

// List lists the built-in work policies, then the user's.
func (ps *Presets) List() []run.Preset { return slices.Concat(builtInPresets, ps.saved.List()) }

// Get finds a work policy.
func (ps *Presets) Get(id string) (run.Preset, error) {
	presets := ps.List()
	if i := slices.IndexFunc(presets, func(p run.Preset) bool { return p.ID == id }); i >= 0 {
		return presets[i], nil
	}
	return run.Preset{}, fault.New(fault.NotFound, "There is no work policy %.80q.", id).
		Try("Choose one that Settings lists.")
}

var presetID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)

// Create saves a new work policy.
func (ps *Presets) Create(p run.Preset) (run.Preset, error) {
	p.ID = cmp.Or(p.ID, run.NewID("preset"))
	if !presetID.MatchString(p.ID) {
		return p, fault.Invalidf("A work policy's id is up to 64 letters, digits, dots, dashes and underscores.")
	}
	if p.ID == run.NoPreset {
		return p, fault.Invalidf("The id %q stands for no work policy, so none can have it.", p.ID)
	}
	return ps.saved.Update(p.ID, func(_ run.Preset, found bool) (run.Preset, error) {
		if found || isBuiltIn(p.ID) {
			return p, fault.New(fault.Conflict, "There is a work policy %q already.", p.ID).
				Try("Edit that one, or choose another id.")
		}
		p.CreatedAt = time.Now().UTC()
		return NormalizePreset(p)
	})
}

// Edit changes a work policy. Tasks that exist keep what they froze.
func (ps *Presets) Edit(id string, change func(*run.Preset) error) (run.Preset, error) {
	if isBuiltIn(id) {
		return run.Preset{}, errBuiltIn
	}
	if _, err := ps.Get(id); err != nil {
		return run.Preset{}, err
	}
	return ps.saved.Update(id, func(p run.Preset, _ bool) (run.Preset, error) {
		created := p.CreatedAt
		if err := change(&p); err != nil {
			return p, err
		}
		p.ID, p.CreatedAt = id, created
		return NormalizePreset(p)
	})
}

// Delete removes a work policy.
func (ps *Presets) Delete(id string) error {
	if isBuiltIn(id) {
		return errBuiltIn
	}
	return ps.saved.Delete("work policy", id)
}

var errBuiltIn = fault.New(fault.Conflict, "A built-in work policy cannot be changed.").
	Try("Duplicate it and change the copy.")

func isBuiltIn(id string) bool {
	return slices.ContainsFunc(builtInPresets, func(p run.Preset) bool { return p.ID == id })
}

// NormalizePreset checks a work policy, and gives it as it is stored.
func NormalizePreset(p run.Preset) (run.Preset, error) {
	p.Name, p.Surface, p.Approval = strings.TrimSpace(
		p.Name,
	), cmp.Or(
		p.Surface,
		"any",
	), cmp.Or(
		p.Approval,
		policy.ApprovalInherit,
	)
	p.BuiltIn, p.UpdatedAt = false, time.Now().UTC()
	if p.Name == "" || len(p.Name) > run.MaxTitleBytes {
		return p, fault.Invalidf("A work policy needs a name of at most %d bytes.", run.MaxTitleBytes)
	}
	origins := []string{}
	for _, text := range p.BrowserOrigins {
		u, err := browser.ParseURL(text)
		if err != nil || strings.TrimPrefix(u.Path, "/") != "" {
			return p, fault.Invalidf(
				"Each browser origin is a scheme and a host, such as https://example.com, with nothing after it.",
			)
		}
		origins = append(origins, browser.Origin(u))
	}
	slices.Sort(origins)
	p.BrowserOrigins = slices.Compact(origins)
	if (p.BrowserAllowed || p.BrowserInteractions) && len(origins) == 0 {
		return p, fault.Invalidf("A browser grant needs at least one origin (browser_allowed_origins).")
	}
	if err := config.CheckPromptLength("text of the instructions", p.Instructions); err != nil {
		return p, err
	}
	if err := effort.Check(p.Effort); err != nil {
		return p, err
	}
	return p, fault.CheckChoices(
		fault.OneOf("surface", p.Surface, "any hecate_task hecate_chat external_agent"),
		fault.OneOf("approval_policy", string(p.Approval), "inherit allow require block"),
		fault.OneOf("project_memory_policy", p.MemoryPolicy, "inherit include visible_only exclude"),
		fault.OneOf("context_source_policy", p.ContextPolicy, "inherit include_enabled visible_only exclude"),
	)
}

// ApplyPreset copies a work policy into a task. The request may narrow it, never widen it.
func ApplyPreset(task *run.Task, p run.Preset) error {
	switch {
	case task.Kind != run.AgentLoop:
		return fault.Invalidf("Only an agent task takes a work policy.")
	case p.Surface != "any" && p.Surface != "hecate_task":
		return fault.Invalidf("The work policy %q is for %s, not for tasks.", p.Name, p.Surface)
	}
	if task.Provider == "" {
		task.Provider = p.ProviderHint
	}
	if task.Model == "" && (p.ProviderHint == "" || task.Provider == p.ProviderHint) {
		task.Model = p.ModelHint
	}
	if task.Provider != "" && task.Model == "" {
		return fault.New(fault.ModelNotConfigured,
			"The task would use provider %.80q, but names no model for it.", task.Provider).
			Try("Choose a model for the task, or give the work policy one.")
	}
	task.Effort = cmp.Or(task.Effort, p.Effort)
	task.PresetID, task.Profile = p.ID, cmp.Or(p.Profile, task.Profile)
	task.SystemPrompt = strings.TrimSpace(strings.TrimSpace(p.Instructions) + "\n\n" + task.SystemPrompt)
	task.ReadOnly, task.Network = task.ReadOnly || !p.WritesAllowed, p.NetworkAllowed
	task.FixedFields = run.FixedFields{PresetName: p.Name, ToolsEnabled: &p.ToolsEnabled, Approval: p.Approval,
		BrowserAllowed: p.BrowserAllowed, BrowserInteractions: p.BrowserInteractions, BrowserOrigins: p.BrowserOrigins,
		SkillIDs: p.SkillIDs, NoSkills: p.ContextPolicy == run.ExcludeGuidance}
	return nil
}
