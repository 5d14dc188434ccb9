package api

import (
	"context"
	"encoding/json"

	"github.com/danielgtaylor/huma/v2"

	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/external/acp"
	"hecate/backend/platform/fault"
)

// optionValue is a string, or a boolean for an option of that type.
type optionValue string

// UnmarshalJSON keeps a boolean as its name.
func (v *optionValue) UnmarshalJSON(data []byte) error {
	*v = optionValue(data)
	if *v == "true" || *v == "false" {
		return nil
	}
	return json.Unmarshal(data, (*string)(v))
}

// Schema allows both.
func (optionValue) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{OneOf: []*huma.Schema{{Type: huma.TypeString}, {Type: huma.TypeBoolean}}}
}

type optionChange struct {
	SessionRef
	OptionID string `path:"option_id"`
	Body     struct {
		Value optionValue `json:"value"`
	}
}

func (a *API) conversation(ctx context.Context, id string) (acp.Conversation, error) {
	chat, err := a.Chats.Get(ctx, id)
	if err == nil && !chat.External() {
		err = fault.New(fault.Invalid, "This chat is with Hecate's own agent.").Try("Use its settings instead.")
	}
	return acp.Conversation{
		ID:      chat.ID,
		AgentID: chat.AgentID,
		Folder:  chat.Workspace,
		Origin:  chat.Folder,
		InPlace: chat.WorkspaceMode == run.InPlace,
		Choice:  run.Choice{RequestedProvider: chat.Provider, RequestedModel: chat.Model},
		Options: chat.ConfigOptions,
		Servers: chat.MCPServers,
		Lasting: true,
	}, err
}

func (a *API) externalSessionRoutes() {
	onAgent := func(o op, do func(context.Context, acp.Conversation) (acp.AgentSession, error)) {
		o.object = "chat_agent_session"
		operation(a, o, func(ctx context.Context, in *byID) (acp.AgentSession, error) {
			c, err := a.conversation(ctx, in.ID)
			if err != nil {
				return acp.AgentSession{}, err
			}
			return do(ctx, c)
		})
	}
	onAgent(op{
		route:   "GET " + sessionPath + "/agent",
		id:      "getAgentSession",
		summary: "Read an external agent's options and commands; it is not started",
	}, func(ctx context.Context, c acp.Conversation) (acp.AgentSession, error) {
		return a.Adapters.Session(ctx, c.ID)
	})
	onAgent(op{
		route:   "POST " + sessionPath + "/agent",
		id:      "prepareAgentSession",
		summary: "Start a chat's external agent ahead of a message",
	}, func(ctx context.Context, c acp.Conversation) (acp.AgentSession, error) {
		return a.Adapters.Prepare(ctx, c)
	})
	onAgent(op{
		route:   "DELETE " + sessionPath + "/agent",
		id:      "resetAgentSession",
		summary: "Let go of the agent's session, so that the next message starts a fresh one",
	}, func(ctx context.Context, c acp.Conversation) (acp.AgentSession, error) {
		chat, err := a.Chats.Get(ctx, c.ID)
		if err != nil {
			return acp.AgentSession{}, err
		}
		if chat.Status.Live() {
			return acp.AgentSession{}, store.ErrChatBusy
		}
		if err := a.Adapters.Reset(ctx, c.ID); err != nil {
			return acp.AgentSession{}, err
		}
		return a.Adapters.Session(ctx, c.ID)
	})
	onSession(a, op{
		route:   "POST " + sessionPath + "/config-options/{option_id}",
		id:      "setAgentOption",
		summary: "Change an external agent's mode, model or other option",
	}, func(ctx context.Context, in *optionChange) error {
		c, err := a.conversation(ctx, in.ID)
		if err != nil {
			return err
		}
		_, err = a.Adapters.SetOption(ctx, c, in.OptionID, string(in.Body.Value))
		return err
	})
}
