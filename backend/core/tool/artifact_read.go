package tool

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/platform/snip"
	"hecate/backend/sandbox"
)

type artifactArgs struct {
	ID       string `json:"artifact_id"`
	Offset   int    `json:"offset,omitempty" doc:"The byte to start from. Default 0."`
	MaxBytes int    `json:"max_bytes,omitempty" doc:"Default 65536."`
}

func artifactRead() Tool {
	return New(Spec[artifactArgs]{
		Name: "artifact_read",
		About: "Read an artifact of this task a page at a time, " +
			"such as the output of a command that was cut short.",
		MinEffect: policy.Inspect,
		Bind: func(a artifactArgs) (Call, error) {
			return Call{
				Policy:  readPolicy,
				Caption: caption(run.VerbRead, a.ID),
				Summary: "artifact_read " + quoted(a.ID),
				Run:     a.run,
			}, nil
		},
	})
}

func (a artifactArgs) run(ctx context.Context, env *Env) Result {
	text, err := env.Artifact(ctx, a.ID)
	if strings.HasPrefix(a.ID, "art_stdout_") || strings.HasPrefix(a.ID, "art_stderr_") {
		text = sandbox.Plain([]byte(text)) // The offsets that a command's result gives count in this text.
		// A command that was stopped may have printed commits which are still being searched.
		err = errors.Join(err, env.Secrets.AwaitHistory(ctx))
	}
	text = env.Secrets.Mask(text) // before a page can begin in the middle of one
	switch {
	case err != nil:
		return failed(fmt.Errorf("artifact %s: %w", quoted(a.ID), err))
	case text == "":
		return succeeded("empty", "[The artifact is empty.]")
	case a.Offset >= len(text):
		return failed(fmt.Errorf(`"offset" is %d, but the artifact has %d bytes`, a.Offset, len(text)))
	}
	start := len(snip.Head(text, a.Offset))
	// A page holds at least one character, so that paging always moves on.
	page := snip.Head(text[start:], max(limitOr(a.MaxBytes, pageBytes, maxPageBytes), utf8.UTFMax))
	summary := count(len(page), "byte", "bytes")
	if end := start + len(page); end < len(text) {
		page = withNote(page, "Bytes %d-%d of %d. Read on with offset=%d.", start, end, len(text), end)
	}
	return succeeded(summary, page)
}
