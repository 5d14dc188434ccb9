package acp

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/files/diff"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/fault"
)

// A project's settings for an agent can name programs that it runs as it starts, in more ways than Hecate could
// switch off. So in ask mode the user sees those files first. The answer holds for the folder until they change.

// How much of those files an approval shows.
const maxSettingsFiles, maxSettingsBytes = 32, 64 << 10

// guardedSettings lists every vendor's, since one agent could leave a program for another.
func guardedSettings() []string {
	paths := []string{".mcp.json"}
	for _, g := range builtIn {
		paths = append(paths, g.projectSettings...)
	}
	return paths
}

// readProjectSettings gives each file as if it were being added, and a digest of them all.
func (l *link) readProjectSettings() (files []run.FileChange, digest string) {
	var digests []byte
	for _, name := range l.agent.projectSettings {
		_ = fs.WalkDir(os.DirFS(l.files.Path()), name, func(at string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return nil //nolint:nilerr // the agent cannot read it either
			}
			content, err := l.files.Read(filepath.FromSlash(at), workspace.MaxFileBytes)
			if err != nil { // such as a link out of the project
				content = []byte("[" + workspace.Cause(err).Error() + "]\n")
			}
			digests = append(digests, at+"\x00"+workspace.Digest(content)...)
			if len(files) < maxSettingsFiles {
				text := run.Clip(l.secretsWith(at).Mask(workspace.ToUTF8(string(content))), maxSettingsBytes)
				patch := diff.Unified("/dev/null", "b/"+at, "", text)
				files = append(files, run.FileChange{Path: at, After: workspace.Digest(content), Diff: patch.Text,
					Additions: patch.Additions})
			}
			return nil
		})
	}
	return files, workspace.Digest(digests)
}

// awaitConsent comes before the agent is started. It leaves the turn with a link that has no process.
func (t *turn) awaitConsent(ctx context.Context, p plan) (err error) {
	if !p.confined || t.Task.ApprovalMode != policy.ModeAsk {
		return nil
	}
	t.link = &link{plan: p, stagingDir: t.stagingDir}
	t.link.secrets.Store(t.Sandbox.LoadSecrets())
	if t.link.files, err = workspace.Open(p.Folder, t.config.Private()...); err != nil {
		return err
	}
	defer t.link.files.Close()
	files, digest := t.link.readProjectSettings()
	consent := run.Access{Kind: run.GrantHooks, Target: digest}
	if len(files) == 0 || slices.Contains(t.permissions.Granted(t.Task), consent) {
		return nil
	}
	c := unlisted(settingsTool, nil)
	c.changes = files
	t.awaitsConsent = true
	defer func() { t.awaitsConsent = false }()
	defer context.AfterFunc(ctx, t.stopAsking)()
	if t.ask(ctx, c, run.Permission{Sandboxed: true, Options: onceOptions}).Status != run.Approved {
		return fault.New(fault.Forbidden, "%s was not started, since it would obey the project's %s.",
			p.agent.Name, files[0].Path).Try("Resume and allow that, remove the file, or continue with another agent.")
	}
	_, err = t.permissions.SaveGrant(run.GrantSpec{Folder: p.Origin, Access: consent})
	return err
}

const settingsTool = "project_settings"
