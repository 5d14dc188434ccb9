package agent

import (
	"context"
	"errors"
	"slices"

	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/model/gateway"
)

// NoToolsNotice tells the user why a turn that was to have tools has none.
func NoToolsNotice(model string) string {
	return model + " cannot use tools, so it answers from the conversation alone. " +
		"Choose another model to work on files."
}

// listenAndCallModel is callModel for a chat, whose user may speak while the agent works.
func (l *loop) listenAndCallModel(ctx context.Context) error {
	if err := l.listen(ctx); err != nil || len(l.state.Steers) > 0 {
		return err
	}
	err := l.model.callModel(ctx)
	if !l.posture().ToolsOff && l.state.ModelCalls == 0 && gateway.RefusedTools(err) {
		l.catalog.toolsOff, l.model.request = true, nil
		l.Stage(
			&run.Noticed{Text: NoToolsNotice(l.model.route.Model)},
			&run.ContextAssembled{Layers: l.prompt.layers(ctx)},
		)
		return nil
	}
	return err
}

// listen folds in the messages that were appended from outside the loop.
func (l *loop) listen(ctx context.Context) error {
	r, err := l.Store.Run(ctx, l.Run.ID)
	if err != nil || len(r.Unread) == 0 {
		return err
	}
	r.ParentID = "" // its own entries only
	return l.Store.Replay(ctx, r, 0, func(entry run.Entry) {
		if f, ok := entry.Fact.(*run.Steered); ok && slices.Contains(r.Unread, f.MessageID) {
			l.state.Apply(entry)
		}
	})
}

func (l *loop) deliver(ctx context.Context) error {
	return l.Commit(ctx, store.Buffered, &run.Delivered{MessageID: l.state.Steers[0].MessageID})
}

// accept takes an answer as the run's result, unless the user has said more meanwhile.
func (l *loop) accept(ctx context.Context, answer *run.FinalAnswer) error {
	err := l.Commit(ctx, store.Buffered, answer)
	if errors.Is(err, run.ErrUnread) {
		return l.listen(ctx)
	}
	return err
}
