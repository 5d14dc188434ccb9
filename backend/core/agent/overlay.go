package agent

import (
	"context"
	"errors"
	"slices"

	"hecate/backend/core/tool"
	"hecate/backend/model/llm"
)

// overlay is what a tool set has added to the request that is being made.
type overlay struct {
	tool.Overlay
	to   tool.Recipient
	done func() // set once it has been disclosed
}

// errRouteChanged stops a request whose route changed after its overlay was made.
var errRouteChanged = errors.New("the overlay was made for another route")

// fillRequest gives the request its messages, with what only the model may see.
func (m *modelCaller) fillRequest(ctx context.Context) (added *overlay, err error) {
	sent := m.sent()
	i := slices.IndexFunc(m.catalog.sets, func(set tool.Set) bool { return set.Overlay != nil })
	if i < 0 || len(m.state.Attached.All) == 0 {
		m.request.Messages = sent
		return &overlay{}, nil
	}
	added = &overlay{
		to: tool.Recipient{Provider: m.route.Provider, Generation: m.route.Generation, Window: m.knownWindow(ctx)},
	}
	for _, t := range m.request.Tools {
		added.to.Tools = append(added.to.Tools, t.Name)
	}
	if added.Overlay, err = m.catalog.sets[i].Overlay(ctx, added.to, sent); err != nil {
		return nil, err
	}
	m.announce(added.Notices)
	before, now := m.request.Messages, added.Messages
	same := func(a, b llm.Message) bool { return a.Content == b.Content && len(a.Images) == len(b.Images) }
	if len(before) > len(now) || !slices.EqualFunc(before, now[:len(before)], same) {
		m.restartRequest()
	}
	m.request.Messages = now
	m.route.Pinned = m.route.Pinned || added.Disclose != nil
	return added, nil
}

// disclose comes before each attempt at a request, when its route is final.
func (m *modelCaller) disclose(ctx context.Context, added *overlay) (err error) {
	if added == nil || added.Disclose == nil {
		return nil
	}
	to, window := added.to, m.knownWindow(ctx)
	smallerWindow := window > 0 && (to.Window == 0 || window < to.Window)
	switch {
	case m.route.Provider != to.Provider || m.route.Generation != to.Generation || smallerWindow:
		return errRouteChanged
	case added.done == nil:
		added.done, err = added.Disclose(ctx)
	}
	return err
}

func (added *overlay) end() {
	if added.done != nil {
		added.done()
	}
}
