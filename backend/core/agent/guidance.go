package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/tool"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/config"
)

const (
	// maxFileNotices bounds the notices about files that one step gives the user.
	maxFileNotices = 10
	// maxHolds lets edits through in a window so small that each compaction drops their instructions again.
	maxHolds = 3
)

// Guidance is the search for the instructions of a workspace, which is folder or a copy of it.
func Guidance(c *config.Config, files *workspace.Root, folder string, withheld []string) workspace.Guidance {
	own := c.Guidance
	return workspace.Guidance{Files: files, Folder: folder, Withheld: withheld, Hidden: c.Private(),
		Home: own.Home, ClaudeDir: own.ClaudeDir, CodexDir: own.CodexDir}
}

// GuidanceLayer is a file as the model reads it, under its path.
func GuidanceLayer(file workspace.Instructions) run.Layer {
	layer := run.Layer{Kind: run.WorkspaceLayer, Source: file.Path, Digest: file.Digest}
	heading := "Instructions from " + file.Path
	if file.Global {
		layer.Kind, heading = run.UserLayer, "The user's own instructions from "+file.Path
	}
	if file.ImportedBy != "" {
		layer.Reason = file.ImportedBy + " imports it."
		heading += ", which " + file.ImportedBy + " imports"
	}
	if file.Scope != "" {
		layer.Reason = strings.TrimSpace(layer.Reason + " It is for " + file.Scope + ".")
		heading += ", for " + file.Scope
	}
	layer.Text = heading + ":\n\n" + file.Text
	if file.Problem != "" {
		layer.Text = "[" + unreadable(file) + "]"
	}
	return layer
}

func unreadable(file workspace.Instructions) string {
	if file.ImportedBy != "" {
		return fmt.Sprintf("%s imports %s, which was not read: %s.", file.ImportedBy, file.Path, file.Problem)
	}
	return fmt.Sprintf("The instructions in %s were not read: %s.", file.Path, file.Problem)
}

// setup is the search for what the user keeps for agents: instructions, commands, kinds of subagent and hooks.
func (e *execution) setup(withheld []string) workspace.Guidance {
	search := Guidance(e.Config, e.files, e.Task.Folder(), withheld)
	search.OtherBranch = e.Task.BaseBranch != ""
	return search
}

func (p *prompter) readsGuidance() bool {
	return p.files != nil && p.Task.GuidancePolicy != run.ExcludeGuidance && !p.Task.ReportOnly()
}

// readsNestedGuidance is also true of an assignment whose project froze its first files and announced the others.
func (p *prompter) readsNestedGuidance() bool {
	announced := slices.ContainsFunc(p.Task.Context,
		func(layer run.Layer) bool { return layer.Kind == run.NestedLayer })
	return p.Run.Kind == run.AgentLoop && (p.readsGuidance() || (announced && p.files != nil))
}

// startGuidance gives the files for the system prompt, whole, and tells the user of those that cannot be read.
func (p *prompter) startGuidance() (layers []run.Layer) {
	if !p.readsGuidance() {
		return nil
	}
	var problems []string
	for _, file := range p.setup(p.withheld).AtStart() {
		layers = append(layers, GuidanceLayer(file))
		if file.Problem != "" {
			problems = append(problems, unreadable(file))
		}
	}
	p.noticeOnce(problems)
	return layers
}

// guide adds the instructions that a call's paths bring in. It reports whether the call is an edit that
// the model made without them; the bundle's open calls are then closed, for it to send again. What the
// user has approved is not held, or they would be asked twice.
func (p *prompter) guide(ctx context.Context, call *run.Call, b boundCall) (held bool) {
	if b.mistake != nil || call.Started || p.ref(call).Kind != "builtin" || !p.readsNestedGuidance() {
		return false
	}
	paths := tool.Paths(call.Arguments)
	if len(paths) == 0 {
		return false
	}
	known, edits := &p.state.Guidance, b.Policy.Effect == policy.Edit
	var fresh []run.Layer
	var unseen, notices []string
	for _, file := range p.setup(p.withheld).For(paths) {
		same := func(layer run.Layer) bool { return layer.Digest == file.Digest && layer.Source == file.Path }
		inPrompt := slices.ContainsFunc(p.state.Layers,
			func(layer run.Layer) bool { return layer.Digest == file.Digest })
		beingEdited := edits && slices.Contains(paths, file.Path)
		if inPrompt || beingEdited || slices.ContainsFunc(known.Given, same) {
			continue
		}
		if file.Problem == "" {
			unseen = append(unseen, file.Path)
		} else {
			notices = append(notices, unreadable(file))
		}
		if !slices.ContainsFunc(known.Waiting, same) {
			layer := GuidanceLayer(file)
			layer.Kind, layer.Text = run.NestedLayer, p.Sandbox.Secrets().MaskClipped(layer.Text)
			fresh = append(fresh, layer)
		}
	}
	held = edits && len(unseen) > 0 && p.state.Approved == nil && known.Holds < maxHolds
	if len(fresh) == 0 && !held {
		return false
	}
	used := guidanceBytes(slices.Concat(p.state.Layers, known.Given, known.Waiting))
	for _, i := range fitGuidance(fresh, p.guidanceRoom(ctx)-used) {
		notices = append(notices, fresh[i].Source+noRoomNotice)
	}
	for _, layer := range fresh {
		if layer.Truncated {
			notices = append(notices, layer.Source+" did not fit whole, so the model sees only its start.")
		}
	}
	p.noticeOnce(notices)
	if held {
		p.Stage(&run.Noticed{Text: "The agent was given " + run.Clip(strings.Join(unseen, ", "), errorBytes) +
			" to read before it edits there."})
	}
	p.Stage(&run.GuidanceAdded{Held: held, Layers: fresh})
	return held
}
