package acp

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"hecate/backend/core/tool"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/fspath"
)

// maxReadBytes keeps a reply within what agents read as one line.
const maxReadBytes = 8 << 20

// readText gives a file of the workspace with its secrets masked.
func (l *link) readText(path string) (string, error) {
	at, err := l.files.Resolve(path)
	if err != nil {
		return "", err
	}
	data, err := l.files.Read(at, maxReadBytes)
	if err == nil {
		data, _, err = l.files.Charsets(workspace.Charset{}, nil).Text(at, data)
	}
	return l.secretsWith(at).Mask(string(data)), err
}

// readFile reaches the workspace, and the files that were staged for this turn.
func (l *link) readFile(t *turn, p sdk.ReadTextFileRequest) (any, error) {
	text, staged, err := t.readStaged(p.Path)
	if !staged {
		text, err = l.readText(p.Path)
	}
	if err != nil {
		return nil, refuseFile(p.Path, err)
	}
	if p.Line != nil || p.Limit != nil {
		lines := slices.Collect(strings.Lines(text))
		lines = lines[min(max(deref(p.Line), 1)-1, int64(len(lines))):]
		if p.Limit != nil {
			lines = lines[:min(max(*p.Limit, 0), int64(len(lines)))]
		}
		text = strings.Join(lines, "")
	}
	return sdk.ReadTextFileResponse{Content: text}, nil
}

// writeFile writes in the workspace, in the file's own encoding, and only where a checkpoint sees it.
func (l *link) writeFile(t *turn, p sdk.WriteTextFileRequest) (any, error) {
	if t == nil && l.session != nil {
		return nil, errors.New("files can be written only during a turn")
	}
	if l.confined && l.box.ReadOnly() {
		return nil, refuseFile(p.Path, errors.New("the task is read-only"))
	}
	at, err := l.files.ResolveWritable(p.Path)
	if err != nil {
		return nil, refuseFile(p.Path, err)
	}
	if slices.ContainsFunc(l.guest.Guarded, func(name string) bool { return fspath.HasPrefix(at, name) }) {
		return nil, refuseFile(p.Path, errors.New("an agent would obey it outside the sandbox"))
	}
	if t != nil {
		t.turnMu.Lock()
		defer t.turnMu.Unlock()
		t.openStep()
		defer t.updateStep()
		if t.recorder != nil { // no sandbox reports this write
			if err := t.recorder.BeforeEdit([]string{at}); err != nil {
				return nil, refuseFile(p.Path, err)
			}
		}
	}
	edit := workspace.Edit{Path: at}
	edit.Before, err = l.files.Read(at, workspace.MaxFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		edit.Before, err = nil, nil
	}
	if err == nil {
		edit.After, err = l.encode(at, edit.Before, p.Content)
	}
	if err == nil {
		err = l.files.Apply(edit)
	}
	if err != nil {
		return nil, refuseFile(p.Path, err)
	}
	return sdk.WriteTextFileResponse{}, nil
}

// encode stores text as the file stored its own, with its secrets. What is not text is replaced by UTF-8.
func (l *link) encode(at string, before []byte, text string) ([]byte, error) {
	document, notText := workspace.Decode(before, l.files.Charsets(workspace.Charset{}, nil).Of(at))
	text, err := tool.Unmask(l.secretsWith(at), at, document.Text, text)
	if err != nil {
		return nil, err
	}
	if notText == nil {
		return document.Encode(text)
	}
	return append([]byte{}, text...), nil // nil would delete it
}

func refuseFile(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return sdk.NewRequestError(notFoundCode, "Resource not found: "+path, map[string]string{"uri": path})
	}
	return fmt.Errorf("%s: %w", path, workspace.Cause(err))
}
