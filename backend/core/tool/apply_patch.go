package tool

import (
	"fmt"
	"strings"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
)

type patchArgs struct {
	Text     string `json:"patch_text"`
	Propose  bool   `json:"propose,omitempty" doc:"Only record it, for the user to apply."`
	Encoding string `json:"encoding,omitempty"`
}

func applyPatch() Tool {
	return New(Spec[patchArgs]{
		Name: "apply_patch",
		About: `Change several files, all or none:
*** Begin Patch
*** Add File: path
+line
*** Delete File: path
*** Update File: path
*** Move to: path (optional)
@@ a line above (optional)
 context
-old
+new
*** End Patch`,
		MinEffect: policy.Propose,
		Bind:      func(a patchArgs) (Call, error) { return bindPatch(a, "") },
	})
}

// bindPatch takes the patch's paths from dir, or from the workspace if that is empty.
func bindPatch(a patchArgs, dir string) (Call, error) {
	sections, err := parsePatch(a.Text)
	if err != nil {
		return Call{}, fmt.Errorf(`"patch_text" %w`, err)
	}
	charset, err := workspace.ParseCharset(a.Encoding)
	if err != nil {
		return Call{}, err
	}
	set := changeSet{tool: "apply_patch", propose: a.Propose, charset: charset}
	var names, actions []string
	for _, s := range sections {
		s.path, s.to = fromFolder(dir, s.path), fromFolder(dir, s.to)
		c := s.change()
		c.quotes = a.Text
		action := c.operation + " " + quoted(c.path)
		if c.to != "" {
			action += " to " + quoted(c.to)
		}
		set.changes = append(set.changes, c)
		names = append(names, listed(c.path))
		actions = append(actions, action)
	}
	effect, verb, summary := policy.Edit, run.VerbEdit, "apply_patch: "
	if a.Propose {
		effect, verb, summary = policy.Propose, run.VerbPropose, "apply_patch, as a proposal: "
	}
	return Call{
		Policy:   policy.Call{Gate: policy.GateWrite, Effect: effect, Secret: set.readsSecret()},
		Caption:  caption(verb, strings.Join(names, ", ")),
		Summary:  summary + strings.Join(actions, ", "),
		Withheld: true,
		Preview:  set.preview,
		Run:      set.run,
	}, nil
}

func (s section) change() change {
	c := change{operation: s.operation, path: s.path, to: s.to}
	switch {
	case s.operation == opAdd:
		c.rewrite = func(string) (string, string, error) { return s.content, "", nil }
	case len(s.hunks) > 0:
		c.rewrite = func(text string) (string, string, error) { return applyHunks(text, s.hunks) }
	}
	if s.to != "" {
		c.operation = opMove
	}
	return c
}
