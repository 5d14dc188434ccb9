package acp

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"hecate/backend/core/run"
	"hecate/backend/files/diff"
	"hecate/backend/files/workspace"
	"hecate/backend/sandbox"
)

const shellExec = "shell_exec"

var toolKinds = map[sdk.ToolKind]string{
	sdk.ToolKindRead:    "file_read",
	sdk.ToolKindEdit:    "file_write",
	sdk.ToolKindMove:    "file_move",
	sdk.ToolKindDelete:  "file_delete",
	sdk.ToolKindExecute: shellExec,
	sdk.ToolKindFetch:   "network",
	sdk.ToolKindSearch:  "search",
	sdk.ToolKindThink:   "think",
}

// toolKind is what grants go by.
func (c *toolCall) toolKind() string {
	// A command's title is the command, which the model may begin as it likes.
	if strings.HasPrefix(c.name, "mcp__") ||
		(c.name == "" && toolKinds[c.kind] == "" && strings.HasPrefix(c.title, "mcp__")) {
		return "mcp"
	}
	return cmp.Or(toolKinds[c.kind], "other")
}

// paths are the files and folders that a call names. Those inside a command's text are not known.
func (c *toolCall) paths() (paths []string) {
	for _, at := range c.locations {
		paths = append(paths, at.Path)
	}
	for _, change := range c.changes {
		paths = append(paths, change.Path)
	}
	var input map[string]json.RawMessage
	if c.toolKind() != "mcp" && json.Unmarshal(c.input, &input) == nil {
		for _, name := range []string{"path", "file_path", "filePath", "filepath", "absolute_path",
			"notebook_path", "cwd", "workdir", "directory", "dir_path"} {
			var path string
			if json.Unmarshal(input[name], &path) == nil && path != "" {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// leavesWorkspace reports whether a call names a place outside the workspace, or would write to Git's own files.
func (t *turn) leavesWorkspace(c *toolCall) bool {
	resolve := t.link.files.Resolve
	if strings.HasPrefix(c.toolKind(), "file_") && c.kind != sdk.ToolKindRead {
		resolve = t.link.files.ResolveWritable
	}
	return slices.ContainsFunc(c.paths(), func(path string) bool {
		_, err := resolve(path)
		return err != nil || strings.HasPrefix(path, "~") ||
			(strings.Contains(path, redacted) && strings.Contains(path, ".."))
	})
}

var plainShell = regexp.MustCompile(`^((/usr)?/bin/)?(ba|z)?sh -l?c$`)

// command is the shell text that a call would run, if its input says.
func (c *toolCall) command() string {
	var input struct{ Command, Cmd, Args json.RawMessage }
	if c.kind != sdk.ToolKindExecute || json.Unmarshal(c.input, &input) != nil {
		return ""
	}
	for _, raw := range []json.RawMessage{input.Command, input.Cmd} {
		var script string
		var argv []string
		switch {
		case json.Unmarshal(raw, &script) == nil && script != "" &&
			json.Unmarshal(input.Args, &argv) == nil && len(argv) > 0:
			_, title, _ := sandbox.TerminalCommand(script, argv)
			return title
		case script != "":
			return script
		case json.Unmarshal(raw, &argv) != nil || len(argv) == 0:
		case len(argv) == 3 && plainShell.MatchString(argv[0]+" "+argv[1]):
			return argv[2]
		default:
			_, title, _ := sandbox.TerminalCommand(argv[0], argv[1:]) // one that cannot run is shown as its arguments
			return title
		}
	}
	return ""
}

func (t *turn) caption(c *toolCall) run.Caption {
	caption := run.Caption{Verb: run.VerbCall, Subject: cmp.Or(c.title, c.name, "a tool")}
	switch {
	case c.access != nil && c.ended:
		caption = run.Caption{Verb: run.VerbRequest, Subject: c.access.Describe()}
	case c.name == settingsTool && c.ended:
		caption = run.Caption{Verb: run.VerbRequest, Subject: "the project's settings"}
	case c.kind == sdk.ToolKindExecute:
		caption = run.Caption{Verb: run.VerbRun, Subject: cmp.Or(c.command(), caption.Subject)}
	case len(c.changes) > 1:
		caption = run.Caption{Verb: run.VerbEdit, Subject: run.FileCount(len(c.changes))}
	case len(c.changes) == 1:
		caption = run.Caption{Verb: run.VerbEdit, Subject: c.changes[0].Path}
	case c.kind == sdk.ToolKindEdit && len(c.locations) == 1:
		caption = run.Caption{Verb: run.VerbEdit, Subject: t.relative(c.locations[0].Path)}
	case c.kind == sdk.ToolKindRead && len(c.locations) == 1:
		caption = run.Caption{Verb: run.VerbRead, Subject: t.relative(c.locations[0].Path)}
	}
	caption.Subject = run.Clip(caption.Subject, lineBytes)
	return caption
}

// relative leaves a path outside the workspace whole, so that it stands out.
func (t *turn) relative(path string) string {
	at, err := t.link.files.Resolve(path)
	if err != nil {
		return filepath.Clean(path)
	}
	return at
}

func (t *turn) diffs(content []sdk.ToolCallContent) (changes []run.FileChange) {
	for _, part := range content {
		if part.Diff != nil {
			changes = append(changes, t.diff(part.Diff))
		}
	}
	return changes
}

// diff shows a change against the file as it stands, where it can. Some agents
// give only the lines that they replace, or call it new when they overwrite it.
func (t *turn) diff(d *sdk.ToolCallContentDiff) run.FileChange {
	change, before, after := run.FileChange{Path: t.relative(d.Path)}, deref(d.OldText), d.NewText
	existed := before != ""
	if now, err := t.link.readText(d.Path); err == nil && now != before && now != after {
		switch {
		case before == "":
			before, existed = now, true
		case strings.Count(now, before) == 1 && (!strings.Contains(after, before) || !strings.Contains(now, after)):
			before, after = now, strings.Replace(now, before, after, 1)
		case after != "" && strings.Count(now, after) == 1: // it has been made
			before, after = strings.Replace(now, after, before, 1), now
		}
	}
	from, to := "/dev/null", "b/"+strings.ReplaceAll(change.Path, "\n", " ")
	change.After = workspace.Digest([]byte(after))
	if existed {
		from, change.Before = "a"+to[1:], workspace.Digest([]byte(before))
	}
	patch := diff.Unified(from, to, before, after)
	change.Diff, change.Additions, change.Deletions = patch.Text, patch.Additions, patch.Deletions
	return change
}

// directory is where a command would run, if its input says.
func (t *turn) directory(c *toolCall) string {
	var input struct {
		Cwd, Workdir, Directory string
		DirPath                 string `json:"dir_path"`
	}
	_ = json.Unmarshal(c.input, &input) // its shape is the agent's own
	if dir := cmp.Or(input.Cwd, input.Workdir, input.Directory, input.DirPath); dir != "" {
		return t.relative(dir)
	}
	return ""
}

// review is all that the agent has said of a call, for the person who approves it.
func (t *turn) review(c *toolCall) run.CallReview {
	caption := t.caption(c)
	review := run.CallReview{
		CallID:    c.ref.CallID,
		Tool:      c.ref.Tool,
		Verb:      caption.Imperative(),
		Subject:   caption.Subject,
		Arguments: c.input,
		Preview:   &run.Preview{Command: c.command(), Changes: c.changes},
	}
	if review.Preview.Command != "" {
		review.Preview.Directory = t.directory(c)
	}
	if c.access != nil {
		review.Preview.Access = c.access
		return review
	}
	if review.Preview.Command == "" && len(c.changes) == 0 && len(c.input) == 0 {
		// Then its own words are all there is, and none may be cut.
		details, _ := t.result(c)
		review.Subject = cmp.Or(c.title, caption.Subject)
		if c.kind == sdk.ToolKindExecute {
			review.Preview.Command = c.title
		}
		if paths := c.paths(); details != "" || len(paths) > 0 {
			review.Arguments, _ = json.Marshal(struct { // strings always encode
				Details string   `json:"details,omitempty"`
				Paths   []string `json:"paths,omitempty"`
			}{details, paths})
		}
	}
	return review
}
