package tool

import (
	"encoding/json"
	"path"

	"hecate/backend/model/llm"
)

// PatchedFile is what a patch says about one file.
type PatchedFile struct {
	Path           string
	New            bool
	Removed, Added string // with the lines around them
}

// PatchedFiles reads the patch of a call of apply_patch, or one that is sent through the shell. It reads no file.
func PatchedFiles(call llm.ToolCall) (files []PatchedFile) {
	var a struct {
		shellArgs
		patchArgs
	}
	_ = json.Unmarshal(call.Arguments, &a) // a field of another type holds no patch
	patch := &shellPatch{text: a.Text}
	if call.Name == "shell_exec" {
		patch, _ = patchInCommand(a.Command, a.Directory) // such a call does not run
	} else if call.Name != "apply_patch" {
		return nil
	}
	if patch == nil {
		return nil
	}
	whole := func(name string) string {
		if path.IsAbs(name) {
			return name
		}
		return path.Join(patch.dir, name)
	}
	sections, _ := parsePatch(patch.text) // one that cannot be read changes nothing
	for _, s := range sections {
		file := PatchedFile{Path: whole(s.path), New: s.operation == opAdd, Added: s.content}
		for _, h := range s.hunks {
			file.Removed, file.Added = file.Removed+h.old, file.Added+h.new
		}
		files = append(files, file)
		if s.to != "" {
			files = append(files, PatchedFile{Path: whole(s.to), New: true, Added: file.Added})
		}
	}
	return files
}
