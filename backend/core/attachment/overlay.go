package attachment

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"hecate/backend/core/run"
	"hecate/backend/core/tool"
	"hecate/backend/model/llm"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/snip"
)

// overlayBuilder adds files to one request, from its newest message back,
// so that the oldest files are left out first.
type overlayBuilder struct {
	*attempt
	tool.Overlay
	to        tool.Recipient
	recipient string
	included  []*file

	excerptBudget, textBudget int
	images                    int
	imageBytes, imageTokens   int64
}

func (a *attempt) buildOverlay(ctx context.Context, to tool.Recipient, sent []llm.Message) (tool.Overlay, error) {
	if len(a.state.Attached.All) == 0 {
		return tool.Overlay{Messages: sent}, nil
	}
	a.noteWindow(to.Window)
	b := &overlayBuilder{attempt: a, to: to, recipient: to.Provider + " " + to.Generation,
		excerptBudget: a.excerptBudget(), textBudget: int(min(cmp.Or(a.window, maxRequestText), maxRequestText))}
	b.Messages = slices.Clone(sent)
	seen := map[string]bool{}
	for i := len(sent) - 1; i >= 0; i-- {
		message := &b.Messages[i]
		if err := b.addExcerpt(ctx, message); err != nil {
			return tool.Overlay{}, err
		}
		ids := slices.Clone(message.Attached)
		if i == 0 { // a compaction may have summarised the very message that is being answered
			for _, input := range a.state.Attached.Input {
				ids = append(ids, input.ID)
			}
		}
		ids = slices.DeleteFunc(ids, func(id string) bool {
			repeated := seen[id]
			seen[id] = true
			return repeated
		})
		if err := b.addFiles(ctx, message, ids); err != nil {
			return tool.Overlay{}, err
		}
	}
	if len(b.included) > 0 {
		b.Disclose = b.disclose
	}
	return b.Overlay, nil
}

func (b *overlayBuilder) mayReceive(f *file) bool {
	return f.Recipient == "" || f.Recipient == b.recipient
}

func (b *overlayBuilder) addExcerpt(ctx context.Context, message *llm.Message) error {
	e, ok := b.excerpts[message.ToolCallID]
	if !ok {
		return nil
	}
	f, err := b.file(ctx, e.ref)
	if err != nil {
		return err
	}
	b.excerptBudget -= len(e.text)
	if b.excerptBudget < 0 || f.missing || !b.mayReceive(f) {
		delete(b.excerpts, message.ToolCallID)
	} else {
		message.Content = e.text + run.GuidanceIn(message.Content)
		b.included = append(b.included, f)
	}
	return nil
}

func (b *overlayBuilder) addFiles(ctx context.Context, message *llm.Message, ids []string) error {
	var files []*file
	for _, id := range ids {
		f, err := b.file(ctx, id)
		if err != nil {
			return err
		}
		files = append(files, f)
	}
	for i, f := range files {
		_, current := findByID(b.state.Attached.Input, f.ID)
		why := b.whyLeftOut(f, current)
		if why == "" && (f.IsImage() || !b.hasReadTool()) {
			if err := b.load(ctx, f); err != nil {
				return err
			}
			why = b.whyLeftOut(f, current) // its size in tokens is known only now
		}
		switch {
		case why != "":
			message.Content += fmt.Sprintf("\n[%q is left out: %s. If you need it, ask the user to attach it again.]",
				f.Filename, why)
			// For an older file the user is told only once, when they change provider.
			if last := b.state.OwnRequest; current ||
				(!b.mayReceive(f) && last != nil && last.Provider != b.to.Provider) {
				b.Notices = append(b.Notices,
					fmt.Sprintf("The model was not given %q: %s. Attach it again if it is needed.", f.Filename, why))
			}
		case f.IsImage():
			message.Images = append(message.Images, f.image)
			b.included = append(b.included, f)
			b.images++
			b.imageBytes += f.Size
			b.imageTokens += f.tokens
		case b.hasReadTool():
			message.Content += fmt.Sprintf(
				"\n[Read %q with read_attachment or search_attachment. Its attachment_ref is %s]", f.Filename, f.ID)
		default:
			b.addText(message, f, files[i+1:], current)
		}
	}
	return nil
}

func (b *overlayBuilder) hasReadTool() bool { return slices.Contains(b.to.Tools, tool.ReadAttachment) }

// whyLeftOut says why a file cannot be sent, or gives "" if it can.
func (b *overlayBuilder) whyLeftOut(f *file, current bool) string {
	switch {
	case f.missing:
		return "it is no longer stored"
	case !b.mayReceive(f):
		return "it first went to another provider, or to this one under other settings"
	case current:
		return ""
	case !f.IsImage() && len(b.to.Tools) > 0:
		return "a text file can be read only in the turn that it came with"
	case f.Recipient == "":
		return "no model was given it in its own turn"
	case !b.fits(f):
		return "newer files have taken its room"
	}
	return ""
}

func (b *overlayBuilder) fits(f *file) bool {
	if !f.IsImage() {
		return b.textBudget > 0
	}
	return b.images < maxRequestImages && b.imageBytes+f.Size <= maxMessageBytes &&
		(b.window <= 0 || b.imageTokens+f.tokens <= b.window/4)
}

// addText puts a file's text in the message, for a model that has no tool to read it. It leaves a share of the
// budget to the files after it.
func (b *overlayBuilder) addText(message *llm.Message, f *file, after []*file, current bool) {
	after = slices.DeleteFunc(slices.Clone(after), func(next *file) bool { return next.IsImage() })
	room := b.textBudget
	for _, next := range after {
		room -= min(int(next.Size), b.textBudget/(len(after)+1))
	}
	text := snip.Head(f.text, room)
	b.textBudget -= len(text)
	b.included = append(b.included, f)
	message.Content += fmt.Sprintf("\n<attachment name=%q>\n%s\n</attachment>", f.Filename, text)
	if len(text) == len(f.text) {
		return
	}
	b.textBudget -= room - len(text) // what is left is less than one character
	message.Content += fmt.Sprintf(
		"\n[That is only the first %d of its %d bytes. Say so if the answer may depend on the rest.]",
		len(text), len(f.text))
	if current {
		b.Notices = append(b.Notices, fmt.Sprintf("The model got only the first %d%% of %q. "+
			"Attach it to a new message with tools on, and the model can search and read all of it.",
			100*len(text)/len(f.text), f.Filename))
	}
}

// disclose binds each file to the provider, on disk, before any of it leaves.
func (b *overlayBuilder) disclose(ctx context.Context) (done func(), err error) {
	for _, f := range b.included {
		if f.Recipient == "" {
			if f.Recipient, err = b.store.RecordRecipient(f.ID, b.recipient); err != nil {
				return nil, err
			}
		}
		if !b.mayReceive(f) {
			return nil, fault.New(fault.Conflict, "%q has just gone to another provider.", f.Filename).
				Try("Attach it again.")
		}
	}
	if b.images == 0 {
		return func() {}, nil
	}
	select { // the message has been accepted, so this waits
	case b.imageCalls <- struct{}{}:
		return b.imageCalls.release, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
