package agent

import (
	"context"
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/model/gateway"
	"hecate/backend/model/llm"
)

// chooseRoute keeps a run with the model that has been answering it, whatever
// became of the default or of other providers during a pause or a restart.
func (m *modelCaller) chooseRoute(ctx context.Context) (gateway.Route, error) {
	named := m.Run.RequestedModel != ""
	if awaited := m.outage; awaited.Provider != "" {
		if route, ok := m.Gateway.RestoreRoute(awaited.Provider, awaited.Model, awaited.RouteReason, named); ok {
			return route, nil
		}
	} else if last := m.state.OwnRequest; last != nil && m.state.ModelCalls > 0 {
		if route, ok := m.Gateway.RestoreRoute(last.Provider, last.Model, last.Reason, named); ok {
			return route, nil
		}
	}
	return m.Gateway.Route(ctx, m.Run.RequestedProvider, m.Run.RequestedModel)
}

func (m *modelCaller) openRequest(ctx context.Context) (err error) {
	if m.route, err = m.chooseRoute(ctx); err != nil {
		return err
	}
	m.request = &llm.Request{Model: m.route.Model, System: m.state.SystemMessages(), Used: m.state.HasCallID}
	posture := m.posture()
	m.gates, m.unannounced, m.catalog.changed = posture.Gates, nil, false
	for _, t := range m.catalog.offered(m.route.Model) {
		if !posture.Offers(t.MinEffect) {
			continue
		}
		if t.Describe != nil {
			t.Description = t.Describe(posture)
		}
		if t.Description != "" {
			m.request.Tools, m.unannounced = append(m.request.Tools, t.Tool), append(m.unannounced, t.Name)
		}
	}
	return nil
}

const toldArgumentBytes = 2 << 10

// sent is the conversation for the request. Several servers refuse calls and
// results in one that offers no tools, so there they are told as text.
func (m *modelCaller) sent() []llm.Message {
	messages := m.state.ModelMessages()
	if !m.Task.Traits().Interactive || len(m.request.Tools) > 0 {
		return messages
	}
	told := make([]llm.Message, 0, len(messages))
	for i, message := range messages {
		for _, call := range message.ToolCalls {
			message.Content += "\n[Used the tool " + call.Name + " with " + run.Clip(
				string(call.Arguments),
				toldArgumentBytes,
			) + "]"
		}
		if len(message.ToolCalls) > 0 {
			message.Content, message.ToolCalls, message.Thinking = strings.TrimSpace(message.Content), nil, nil
		}
		if message.Role == llm.ToolRole {
			message = llm.Message{
				Role:    llm.User,
				Content: "[The tool's result, which is not from the user:]\n" + message.Content,
				Images:  message.Images,
			}
			if i > 0 && messages[i-1].Role == llm.ToolRole {
				last := &told[len(told)-1]
				last.Content, last.Images = last.Content+"\n\n"+message.Content, slices.Concat(
					last.Images,
					message.Images,
				)
				continue
			}
		}
		told = append(told, message)
	}
	return told
}

// nextWindow is the context window of the model that the next request will go to, or 0 if nothing says.
func (m *modelCaller) nextWindow(ctx context.Context) int {
	if m.route.Model != "" {
		return m.Gateway.Window(ctx, m.route)
	}
	route, err := m.chooseRoute(ctx)
	if err != nil {
		return 0 // the request meets the same failure, and reports it
	}
	return m.Gateway.Window(ctx, route)
}

// restartRequest drops the messages that the request has encoded, since earlier ones have changed.
func (m *modelCaller) restartRequest() {
	m.request = &llm.Request{
		Model:  m.route.Model,
		System: m.request.System,
		Tools:  m.request.Tools,
		Used:   m.request.Used,
	}
}
