package tool

import (
	"context"
	"errors"
	"fmt"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/files/secretfile"
	"hecate/backend/files/workspace"
	"hecate/backend/sandbox"
)

// A page is what one call of read_file, artifact_read or git_diff returns.
const (
	pageBytes    = 64 << 10
	maxPageBytes = 256 << 10
)

// readPolicy is the policy of the tools that show the workspace's contents.
var readPolicy = policy.Call{Gate: policy.GateRead, Effect: policy.Inspect}

type readArgs struct {
	Path      string `json:"path"`
	StartLine int    `json:"start_line,omitempty" doc:"From 1."`
	EndLine   int    `json:"end_line,omitempty"`
	MaxBytes  int    `json:"max_bytes,omitempty" doc:"Default 65536."`
	Encoding  string `json:"encoding,omitempty"`
}

func readFile() Tool {
	return New(Spec[readArgs]{
		Name: "read_file",
		About: "Read a text file, a notebook or an image. Each line starts with its number and a tab, " +
			"which are not in the file. This, list_dir, glob and grep also reach what commands can read, such as /tmp.",
		MinEffect: policy.Inspect,
		Bind: func(a readArgs) (Call, error) {
			if a.EndLine != 0 && a.EndLine < a.StartLine {
				return Call{}, errors.New(`"end_line" must not be less than "start_line"`)
			}
			charset, err := workspace.ParseCharset(a.Encoding)
			if err != nil {
				return Call{}, err
			}
			access := readPolicy
			access.Secret = workspace.LikelySecret(a.Path)
			return Call{
				Policy: access, Caption: caption(run.VerbRead, a.Path), Summary: "read_file " + quoted(a.Path),
				Run: func(ctx context.Context, env *Env) Result { return a.run(ctx, env, charset) },
			}, nil
		},
	})
}

func (a readArgs) run(ctx context.Context, env *Env, charset workspace.Charset) Result {
	p, err := locate(ctx, env, a.Path)
	if err != nil {
		return failed(pathError(a.Path, err))
	}
	defer p.close()
	if err := checkSecretLink(a.Path, p.tree.Name(p.at)); err != nil {
		return failed(pathError(a.Path, err))
	}
	data, err := p.tree.Read(p.at, workspace.MaxFileBytes)
	if err != nil {
		return failed(pathError(a.Path, err))
	}
	if p.inWorkspace() {
		trackSecrets(env.Secrets, env.Files, p.at)
	} else if workspace.LikelyUserSecret(p.at) {
		secretfile.Parse(p.at, string(data), env.Secrets.AddFound)
	}
	text, note, err := p.tree.Text(p.at, data, charset)
	if err != nil {
		if result, isImage := imageResult(a.Path, data); isImage {
			return result
		}
		return failed(pathError(a.Path, notText(fmt.Errorf("%w (%d bytes)", err, len(data)))))
	}
	result := a.show(p.at, text, env.Secrets)
	if note != "" {
		result.Text = withNote(result.Text, "%s", note)
	}
	digest := workspace.Digest(data)
	if p.inWorkspace() && result.Outcome == run.Succeeded && env.Seen[p.at] != digest {
		result.Seen = map[string]string{p.at: digest}
	}
	return result
}

func (a readArgs) show(at string, text []byte, secrets *sandbox.Secrets) Result {
	if !isNotebook(at) {
		return a.page(text, secrets)
	}
	n, ok := parseNotebook(text)
	if !ok {
		result := a.page(text, secrets)
		result.Text = withNote(
			result.Text,
			"This is the file's own text, since it is not a valid notebook of format 4.",
		)
		return result
	}
	result := a.page(n.render(secrets), secrets)
	if result.Outcome == run.Succeeded {
		result.Summary = count(len(n.Cells), "cell", "cells")
		result.Text = withNote(result.Text, "The lines are those of this view, not of the notebook's JSON. "+
			"file_edit takes a cell's text as it is shown here.")
	}
	return result
}

// checkSecretLink refuses a harmless name that links to a likely secret.
// Policy goes by names, so the user was not asked about that file.
func checkSecretLink(name, at string) error {
	if workspace.LikelySecret(at) && !workspace.LikelySecret(name) {
		return fmt.Errorf("leads to %s, which is likely to hold secrets; use that path, and the user will be asked",
			quoted(at))
	}
	return nil
}
