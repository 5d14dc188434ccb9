//go:build unix

package sandbox

import (
	"slices"

	"hecate/backend/sandbox/gitrules"
	"hecate/backend/sandbox/view"
)

func (s Spec) viewConfig() view.Config {
	return view.Config{
		Workspace: s.Workspace,
		ReadOnly:  s.ReadOnly,
		Hidden:    append(slices.Clone(s.Hidden), s.StateDir),
		Folders:   s.Folders,
		Shown:     s.Shown,
		Programs:  s.Programs,
		Own:       s.Own,
		Guarded:   s.gitGuard.ReadOnlyPaths(),
	}
}

func (s Spec) gitRulesConfig() gitrules.Config {
	return gitrules.Config{Source: s.userEnv(), StateDir: s.StateDir, ReadOnly: s.ReadOnly, Feedback: s.Feedback}
}
