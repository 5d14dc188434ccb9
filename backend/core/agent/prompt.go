package agent

import (
	"context"
	"slices"
	"strings"

	"hecate/backend/core/run"
)

// prompter writes the system prompt, and adds the instructions that the files of a call bring in.
type prompter struct {
	*execution
	// window gives the model's context window in tokens, or 0 if nothing says.
	window     func(context.Context) int
	added      []run.Layer // by the PromptSource
	withheld   []string
	promptRead int // the place of the last prompt that readPrompt has seen
}

// prepare journals the system prompt. A run keeps the one that it began with, so that each request
// extends the last and caches hit. The next run has the same one, unless its sources changed.
func (p *prompter) prepare(ctx context.Context) (err error) {
	if p.withheld, err = p.Prompts.Withheld(ctx, p.Task); err != nil {
		return err
	}
	begun := p.state.Layers != nil && p.state.ModelCalls > 0
	if p.Run.Kind != run.AgentLoop || p.Run.CheckOnly || begun {
		return nil
	}
	if p.added, err = p.Prompts.Layers(ctx, p.Task); err != nil {
		return err
	}
	p.noticeCommands()
	if layers := p.layers(ctx); !slices.Equal(layers, p.state.Layers) {
		p.Stage(&run.ContextAssembled{Layers: layers})
	}
	return nil
}

// layers gives the system prompt, with its instruction files cut to the room that the model has for them.
func (p *prompter) layers(ctx context.Context) []run.Layer {
	layers := p.wholeLayers(ctx, p.startGuidance())
	if p.files != nil {
		secrets := p.Sandbox.LoadSecrets()
		for i := range layers {
			layers[i].Text = secrets.MaskClipped(layers[i].Text)
		}
	}
	if !slices.ContainsFunc(layers, isGuidance) {
		return layers
	}
	layers, notice := FitPrompt(layers, p.guidanceRoom(ctx))
	if notice != "" {
		p.noticeOnce([]string{notice})
	}
	return layers
}

func (p *prompter) wholeLayers(ctx context.Context, guidance []run.Layer) []run.Layer {
	posture := p.posture()
	brief := !posture.ToolsOff && p.hasSmallWindow(ctx)
	layers := []run.Layer{{Kind: "environment", Text: p.environment(posture, brief)}}
	if !posture.ToolsOff {
		layers = append(layers, p.orientation(ctx, brief))
	}
	add := func(layer run.Layer) {
		layer.Text = strings.TrimSpace(layer.Text)
		if layer.Text != "" {
			layers = append(layers, layer)
		}
	}
	add(run.Layer{Kind: "global", Text: p.Config.Settings().SystemPrompt})
	for _, layer := range guidance {
		add(layer)
	}
	add(p.skillList())
	add(p.agentList())
	for _, layer := range slices.Concat(p.Task.Context, p.added) {
		add(layer)
	}
	add(run.Layer{Kind: "task", Text: p.Task.SystemPrompt})
	return layers
}

func (p *prompter) hasSmallWindow(ctx context.Context) bool {
	window := p.window(ctx)
	return window > 0 && window < smallWindow
}
