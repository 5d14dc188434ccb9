package acp

import (
	"slices"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/model/gateway"
	"hecate/backend/sandbox"
)

// AgentAccess is what the user has given one agent, in every folder.
type AgentAccess struct {
	Unconfined bool     `json:"unconfined" required:"false" doc:"It runs outside the sandbox, with all the user's rights."`
	Hosts      []string `json:"hosts,omitempty" maxItems:"64" doc:"Reached with its own sign-in, besides its vendor's."`
	Folders    []string `json:"folders,omitempty" maxItems:"64" doc:"Read besides its own installation."`
}

// covers reports whether an agent with this access has all of the other too.
func (a AgentAccess) covers(other AgentAccess) bool {
	lacks := func(have []string) func(string) bool {
		return func(wanted string) bool { return !slices.Contains(have, wanted) }
	}
	return a.Unconfined == other.Unconfined &&
		!slices.ContainsFunc(other.Hosts, lacks(a.Hosts)) && !slices.ContainsFunc(other.Folders, lacks(a.Folders))
}

// AgentSafety is how an agent would run now.
type AgentSafety struct {
	Access         AgentAccess        `json:"access"`
	Confined       bool               `json:"confined" doc:"It runs in the sandbox. False if the user switched that off, or the machine has none."`
	ModelAPIs      []gateway.ModelAPI `json:"model_apis" nullable:"false" enum:"openai,anthropic,gemini" doc:"Those through which it can use Hecate's providers."`
	VendorHosts    []string           `json:"vendor_hosts" nullable:"false" doc:"Reached with its own sign-in."`
	SeparateSignIn string             `json:"separate_sign_in,omitempty" enum:"offered,made" doc:"Set if authenticate makes a sign-in for Hecate alone, which the agent can renew."`
	Unasked        string             `json:"unasked,omitempty" doc:"Set if it may act without asking, to be shown before it starts in ask mode."`
}

// Safety runs nothing.
func (a *Adapters) Safety(g Agent) AgentSafety {
	access, _ := a.access.Get(g.ID)
	safety := AgentSafety{
		Access:      access,
		Confined:    !access.Unconfined && sandbox.Probe().Kind != "none",
		ModelAPIs:   g.modelAPIs(),
		VendorHosts: append([]string{}, g.hosts...),
		Unasked:     g.unasked,
	}
	if a.hasOwnLogin(g) {
		safety.SeparateSignIn = "made"
	} else if g.takesOwnLogin() && safety.Confined {
		safety.SeparateSignIn = "offered"
	}
	if !safety.Confined {
		safety.Unasked = g.Name + "'s own settings decide what it asks about."
	} else if g.configure == nil {
		safety.Unasked = g.Name + " decides what to ask you about. The sandbox still holds, and you can rewind."
	}
	return safety
}

// Cautions are what the user should know before the agent starts on a task.
func (a *Adapters) Cautions(g Agent, task run.Spec) (cautions []string) {
	safety := a.Safety(g)
	if !safety.Confined {
		cautions = append(cautions, g.Name+" runs outside the sandbox, with all your rights.")
	}
	if asks := task.ApprovalMode == "" || task.ApprovalMode == policy.ModeAsk; asks && safety.Unasked != "" {
		cautions = append(cautions, safety.Unasked)
	}
	if !task.Choice().Named() {
		cautions = append(cautions, g.Name+" uses its own sign-in, so there is no cost ceiling.")
	}
	return cautions
}

func (g Agent) modelAPIs() []gateway.ModelAPI {
	if g.ModelAPI != "" {
		return []gateway.ModelAPI{g.ModelAPI}
	}
	return append([]gateway.ModelAPI{}, g.apis...)
}

// SetAccess replaces an agent's access. If that takes anything away, its processes end at once.
func (a *Adapters) SetAccess(g Agent, access AgentAccess) (err error) {
	if access.Hosts, err = a.checkTargets(run.GrantHost, access.Hosts); err != nil {
		return err
	}
	if access.Folders, err = a.checkTargets(run.GrantPath, access.Folders); err != nil {
		return err
	}
	old, _ := a.access.Get(g.ID)
	if err := a.access.Put(g.ID, access); err != nil {
		return err
	}
	a.forgetProbe(g.ID)
	if !access.covers(old) {
		a.endProcesses(g.ID)
	}
	return nil
}

func (a *Adapters) checkTargets(kind string, typed []string) (targets []string, err error) {
	for _, target := range typed {
		checked, err := a.permissions.CheckAccess(run.Access{Kind: kind, Target: target})
		if err != nil {
			return nil, err
		}
		if !slices.Contains(targets, checked.Target) {
			targets = append(targets, checked.Target)
		}
	}
	return targets, nil
}
