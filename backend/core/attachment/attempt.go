package attachment

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/core/tool"
	"hecate/backend/files/workspace"
	"hecate/backend/model/llm"
	"hecate/backend/platform/fault"
)

const (
	// maxRequestText bounds the excerpts in one request, or the text of whole files when the model has no tools.
	maxRequestText = 64 << 10
	// maxRequestImages bounds the images in one request; the oldest are left out first.
	maxRequestImages = 12
)

// attempt is what one attempt at a run holds of its conversation's files.
type attempt struct {
	*Service
	state    *run.State
	window   int64 // the smallest context window of its models so far, or 0
	files    map[string]*file
	excerpts map[string]excerpt // by call
}

type file struct {
	store.Attachment
	missing bool
	loaded  bool
	image   llm.Image
	tokens  int64
	text    string
}

type excerpt struct{ ref, text string }

// Tools gives a run its conversation's files: the overlay, and tools if this turn has text to read.
func (s *Service) Tools(ctx context.Context, _ run.Task, r run.Run, state *run.State) (tool.Set, error) {
	a := &attempt{Service: s, state: state, files: map[string]*file{}, excerpts: map[string]excerpt{}}
	set := tool.Set{Overlay: a.buildOverlay}
	if r.WorkflowMode == "" &&
		slices.ContainsFunc(state.Attached.Input, func(file run.Attachment) bool { return !file.IsImage() }) {
		set.Tools = tool.Attachments{Name: a.name, Text: a.text, Room: a.excerptBudget,
			Keep: func(callID, ref, result string) { a.excerpts[callID] = excerpt{ref, result} }}.Tools()
		s.mu.Lock()
		defer s.mu.Unlock()
		maps.Copy(a.excerpts, s.paused[r.ID])
		set.Close = func() { s.keepExcerpts(context.WithoutCancel(ctx), r.ID, a.excerpts) }
	}
	return set, nil
}

// keepExcerpts keeps a run's excerpts while it waits for an approval, and forgets those of runs that have ended.
func (s *Service) keepExcerpts(ctx context.Context, runID string, excerpts map[string]excerpt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.paused[runID] = excerpts
	maps.DeleteFunc(s.paused, func(id string, _ map[string]excerpt) bool {
		r, err := s.store.Run(ctx, id)
		return err != nil || !r.Status.Live()
	})
}

func findByID(files []run.Attachment, id string) (run.Attachment, bool) {
	if i := slices.IndexFunc(files, func(file run.Attachment) bool { return file.ID == id }); i >= 0 {
		return files[i], true
	}
	return run.Attachment{}, false
}

func (a *attempt) name(ref string) string {
	found, _ := findByID(a.state.Attached.Input, ref)
	return cmp.Or(found.Filename, ref)
}

func (a *attempt) text(ctx context.Context, ref string) (string, error) {
	if found, ok := findByID(a.state.Attached.Input, ref); !ok || found.IsImage() {
		return "", fmt.Errorf("this turn has no text file %.80q; the user's message gives each attachment_ref", ref)
	}
	f, err := a.file(ctx, ref)
	if err != nil {
		return "", err
	}
	if err := a.load(ctx, f); err != nil {
		return "", err
	}
	if f.missing {
		return "", fmt.Errorf("%q is no longer stored; ask the user to attach it again", f.Filename)
	}
	return f.text, nil
}

// excerptBudget allows one byte for every four tokens of the context window.
func (a *attempt) excerptBudget() int {
	if asked := a.state.OwnRequest; asked != nil && asked.Provider != "" && a.state.ModelCalls > 0 {
		a.noteWindow(asked.Window)
	}
	return int(min(cmp.Or(a.window/4, maxRequestText), maxRequestText))
}

func (a *attempt) noteWindow(window int64) {
	if window > 0 {
		a.window = min(cmp.Or(a.window, window), window)
	}
}

func (a *attempt) file(ctx context.Context, id string) (*file, error) {
	if a.files[id] == nil {
		stored, err := a.store.Attachment(ctx, id)
		if err != nil && !fault.Is(err, fault.NotFound) {
			return nil, err
		}
		stored.Attachment, _ = findByID(a.state.Attached.All, id) // the journal says what was sent
		a.files[id] = &file{Attachment: stored, missing: err != nil}
	}
	return a.files[id], nil
}

// load treats a damaged body as missing, so that it cannot fail every later turn.
func (a *attempt) load(ctx context.Context, f *file) error {
	if f.loaded || f.missing {
		return nil
	}
	body, err := a.Body(ctx, f.Attachment.Attachment)
	f.missing = fault.Is(err, fault.NotFound) || fault.Is(err, fault.AttachmentInvalid)
	if f.missing {
		return nil
	} else if err != nil {
		return err
	}
	f.loaded = true
	if f.IsImage() {
		f.image = llm.Image{Data: body}
		f.tokens = (&llm.Request{Messages: []llm.Message{{Images: []llm.Image{f.image}}}}).Estimate()
		return nil
	}
	text, err := workspace.Text(body)
	f.text = string(text)
	return err
}
