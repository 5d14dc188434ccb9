package acp

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/fault"
)

// wireBudget keeps a prompt under the 1 MiB at which agents stop reading a message.
const wireBudget = 768 << 10

func wireSize(block sdk.ContentBlock) int {
	encoded, _ := json.Marshal(block) // a block that we made
	return len(encoded) + 1
}

// CheckPrompt refuses a text that could never be sent.
func CheckPrompt(text string) error {
	if wireSize(sdk.TextBlock(text)) > wireBudget {
		return errLongPrompt
	}
	return nil
}

var errLongPrompt = fault.New(fault.TooLarge, "The message is longer than the 768 KiB that an external agent takes.").
	Try("Attach the long part as a file.")

// compose makes the prompt. The user's words come first, where a slash command must stand.
func (t *turn) compose(
	ctx context.Context,
	prompts []*run.Prompted,
	first bool,
) (blocks []sdk.ContentBlock, err error) {
	var texts []string
	var files []run.Attachment
	for _, p := range prompts {
		files = append(files, p.Attachments...)
		if p.Runtime {
			texts = append(texts, p.Text)
		} else {
			texts = slices.Insert(texts, 0, p.Text)
		}
	}
	if first {
		if !slices.ContainsFunc(prompts, fromUser) {
			texts = append(
				texts,
				"This session is new. In the last one, the user's latest request was:\n\n"+t.journal.State.LatestPrompt,
			)
		}
		if t.unread.acceptedPlan != "" {
			texts = append(
				texts,
				"The request was:\n\n"+t.journal.State.FirstPrompt+"\n\nThe plan is:\n\n"+t.unread.acceptedPlan,
			)
		}
		texts = append(texts, t.Task.SystemPrompt)
	}
	texts = append(texts, t.conditions(first, texts[0]))
	room := wireBudget
	for _, text := range texts {
		if strings.TrimSpace(text) != "" {
			blocks = append(blocks, sdk.TextBlock(text))
			room -= wireSize(blocks[len(blocks)-1])
		}
	}
	if room < 0 {
		return nil, errLongPrompt
	}
	for _, file := range files {
		body, err := t.Attachment(ctx, file)
		if err != nil {
			return nil, err
		}
		block, fits := t.inline(file, body, room)
		if !fits {
			block, err = t.stage(file, body)
			if errors.As(err, new(*fault.Error)) {
				return nil, err
			} else if err != nil {
				return nil, fault.New(fault.Storage, "%q could not be set out for the agent: %w.",
					file.Filename, workspace.Cause(err)).
					Try("Free some disk space, then resume.")
			}
		}
		blocks, room = append(blocks, block), room-wireSize(block)
	}
	return blocks, t.staged.lock()
}

// conditions tell the agent what it cannot know of its sandbox. A command would take them for its arguments.
func (t *turn) conditions(first bool, message string) string {
	switch {
	case !t.link.confined || strings.HasPrefix(message, "/"):
		return ""
	case t.Task.ApprovalMode == policy.ModePlan:
		return "The user has chosen plan mode, so the files are read-only. Look into the request, change nothing, " +
			"and answer with a plan."
	case first && t.link.hello.AgentCapabilities.McpCapabilities.Http:
		return "You run in a sandbox that shows only this project and the toolchains. If it refuses something that " +
			"the task needs, such as the package registries, a host or a folder, call the request_access tool; " +
			"do not work around it. Nothing that you do after your turn has ended reaches the user, so wait for any " +
			"background command whose result you need."
	}
	return ""
}

// inline puts a file in the prompt itself, if the agent takes that and it fits.
func (t *turn) inline(file run.Attachment, body []byte, room int) (block sdk.ContentBlock, fits bool) {
	takes, uri := t.link.hello.AgentCapabilities.PromptCapabilities, "attachment:///"+url.PathEscape(file.Filename)
	switch {
	case len(body) > room:
		return block, false
	case file.IsImage() && takes.Image:
		block = sdk.ImageBlock(base64.StdEncoding.EncodeToString(body), file.MediaType)
	case !takes.EmbeddedContext:
		return block, false
	case file.IsImage():
		block = sdk.ResourceBlock(sdk.EmbeddedResourceResource{BlobResourceContents: &sdk.BlobResourceContents{
			Uri: uri, MimeType: &file.MediaType, Blob: base64.StdEncoding.EncodeToString(body)}})
	default:
		text, err := workspace.Text(body)
		if err != nil {
			return block, false
		}
		block = sdk.ResourceBlock(
			sdk.EmbeddedResourceResource{
				TextResourceContents: &sdk.TextResourceContents{
					Uri:      uri,
					MimeType: &file.MediaType,
					Text:     string(text),
				},
			},
		)
	}
	return block, wireSize(block) <= room
}
