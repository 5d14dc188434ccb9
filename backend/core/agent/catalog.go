package agent

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"hecate/backend/core/run"
	"hecate/backend/core/tool"
	"hecate/backend/files/workspace"
)

// catalog holds the attempt's tools.
type catalog struct {
	*execution
	tools   []tool.Tool // the built-in ones and, once loaded, those of the sets
	sets    []tool.Set
	loaded  bool
	changed bool // a call has changed what the tools say of themselves
}

// load sorts the tools, so that requests start the same way whichever server answered first.
func (c *catalog) load(ctx context.Context, skills func() []workspace.Skill) error {
	c.tools = slices.Concat(c.Tools, c.organizers(skills))
	for _, provider := range c.ToolProviders {
		set, err := provider(ctx, c.Task, c.Run, c.state)
		if err != nil {
			return err
		}
		c.sets, c.tools = append(c.sets, set), append(c.tools, set.Tools...)
		c.announce(set.Notices)
	}
	if d := c.Task.Delegation; d != nil {
		c.tools = slices.DeleteFunc(c.tools, func(t tool.Tool) bool { return slices.Contains(d.WithoutTools, t.Name) })
	}
	slices.SortFunc(c.tools, func(a, b tool.Tool) int { return cmp.Compare(a.Name, b.Name) })
	c.loaded = true
	return nil
}

func (c *catalog) close() {
	for _, set := range c.sets {
		if set.Close != nil {
			set.Close()
		}
	}
}

// organizers are the tools with which a run arranges its work. A subagent has no user to ask or to show a plan.
func (c *catalog) organizers(skills func() []workspace.Skill) (tools []tool.Tool) {
	if c.Task.Depth() == 0 {
		tools = append(tools, tool.UpdatePlan(), tool.AskUser())
	}
	if c.Task.Depth() < run.MaxSubagentDepth {
		tools = append(tools, tool.Subagents())
	}
	if slices.ContainsFunc(c.state.Layers, func(layer run.Layer) bool { return layer.Kind == skillsLayer }) {
		tools = append(tools, tool.LoadSkill(skills))
	}
	return tools
}

// patchModels are OpenAI's, which are trained to edit with patches. The other families replace text.
var patchModels = regexp.MustCompile(`(?i)\b(gpt-(4\.1|[5-9]|oss)|codex|o[3-9]\b)`)

// offered gives the tools that a model is told of. It may call the other edit tool all the same.
func (c *catalog) offered(model string) []tool.Tool {
	other := "apply_patch"
	if patchModels.MatchString(model) {
		other = "file_edit"
	}
	return slices.DeleteFunc(slices.Clone(c.tools), func(t tool.Tool) bool { return t.Name == other })
}
