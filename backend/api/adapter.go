package api

import (
	"context"
	"net/http"

	"hecate/backend/external/acp"
)

// Adapter is an external agent, with what is known of it.
type Adapter struct {
	acp.Agent
	acp.AgentHealth
	acp.AgentSafety
}

func (a *API) adapter(ctx context.Context, agent acp.Agent) Adapter {
	return Adapter{agent, a.Adapters.Health(ctx, agent), a.Adapters.Safety(agent)}
}

func (a *API) adapterRoutes() {
	operation(a, op{
		route:   "GET /agent-adapters",
		id:      "listAdapters",
		object:  "agent_adapters",
		summary: "List the external agents; none is run",
	}, func(ctx context.Context, _ *noInput) (list []Adapter, err error) {
		for _, agent := range a.Adapters.Agents() {
			list = append(list, a.adapter(ctx, agent))
		}
		return list, nil
	})
	save := func(ctx context.Context, id string, spec acp.AgentSpec) (Adapter, error) {
		agent, err := a.Adapters.SaveAgent(id, spec)
		return a.adapter(ctx, agent), err
	}
	operation(a, op{
		route:   "POST /agent-adapters",
		id:      "addAdapter",
		object:  "agent_adapter",
		status:  http.StatusCreated,
		summary: "Save a command that speaks the Agent Client Protocol",
	}, func(ctx context.Context, in *struct{ Body acp.AgentSpec }) (Adapter, error) {
		return save(ctx, "", in.Body)
	})
	operation(a, op{
		route:   "PUT /agent-adapters/{id}",
		id:      "editAdapter",
		object:  "agent_adapter",
		summary: "Change a custom agent; another command loses its grants",
	}, func(ctx context.Context, in *withID[acp.AgentSpec]) (Adapter, error) {
		return save(ctx, in.ID, in.Body)
	})
	operation(a, op{
		route:   "PUT /agent-adapters/{id}/access",
		id:      "setAdapterAccess",
		object:  "agent_adapter",
		summary: "Say whether an agent is confined, and what more it may reach; taking any away ends its processes",
	}, func(ctx context.Context, in *withID[acp.AgentAccess]) (Adapter, error) {
		agent, err := a.Adapters.Agent(in.ID)
		if err != nil {
			return Adapter{}, err
		}
		err = a.Adapters.SetAccess(agent, in.Body)
		return a.adapter(ctx, agent), err
	})
	command(a, op{
		route:   "DELETE /agent-adapters/{id}",
		id:      "deleteAdapter",
		status:  http.StatusNoContent,
		summary: "Remove a custom agent and its grants",
	}, func(_ context.Context, in *byID) error {
		return a.Adapters.DeleteAgent(in.ID)
	})

	onAgent := func(o op, do func(*acp.Adapters, context.Context, acp.Agent) (acp.AgentHealth, error)) {
		operation(a, o, func(ctx context.Context, in *byID) (acp.AgentHealth, error) {
			agent, err := a.Adapters.Agent(in.ID)
			if err != nil {
				return acp.AgentHealth{}, err
			}
			return do(a.Adapters, ctx, agent)
		})
	}
	onAgent(op{
		route:   "GET /agent-adapters/{id}/health",
		id:      "getAdapterHealth",
		object:  "agent_adapter_health",
		summary: "Say what is known of an agent, without running it",
	}, func(adapters *acp.Adapters, ctx context.Context, agent acp.Agent) (acp.AgentHealth, error) {
		return adapters.Health(ctx, agent), nil
	})
	onAgent(op{
		route:   "POST /agent-adapters/{id}/probe",
		id:      "probeAdapter",
		object:  "agent_adapter_probe",
		summary: "Start an agent in an empty folder, and ask it for a session",
	}, (*acp.Adapters).Probe)
	onAgent(op{
		route:   "POST /agent-adapters/{id}/authenticate",
		id:      "signInAdapter",
		object:  "agent_adapter_authenticate",
		summary: "Run an agent's own sign-in, if it advertises one",
	}, (*acp.Adapters).SignIn)
	onAgent(op{
		route:   "POST /agent-adapters/{id}/logout",
		id:      "signOutAdapter",
		object:  "agent_adapter_logout",
		summary: "Run an agent's own sign-out, if it advertises one",
	}, (*acp.Adapters).SignOut)
}
