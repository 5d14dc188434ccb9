package tool

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
)

type writeArgs struct {
	Path      string `json:"path" doc:"Missing folders are made."`
	Content   string `json:"content" empty:"ok"`
	Operation string `json:"operation,omitempty" enum:"write,append" doc:"Default write."`
	Encoding  string `json:"encoding,omitempty"`
}

func fileWrite() Tool {
	return New(Spec[writeArgs]{
		Name:      "file_write",
		About:     "Create a text file, replace all of one, or append to one. To change a part, edit it instead.",
		MinEffect: policy.Edit,
		Bind:      bindWrite,
	})
}

func bindWrite(a writeArgs) (Call, error) {
	if strings.HasSuffix(a.Path, "/") {
		return Call{}, errors.New(`"path" must name a file, not a folder`)
	}
	charset, err := workspace.ParseCharset(a.Encoding)
	if err != nil {
		return Call{}, err
	}
	a.Operation = cmp.Or(a.Operation, "write")
	c := changeSet{tool: "file_write", charset: charset,
		changes: []change{{operation: a.Operation, path: a.Path, rewrite: a.rewrite}}}
	return Call{
		Policy:  policy.Call{Gate: policy.GateWrite, Effect: policy.Edit},
		Caption: caption(run.VerbWrite, a.Path),
		Summary: fmt.Sprintf("file_write %s (%s %s)",
			quoted(a.Path), a.Operation, count(len(a.Content), "byte", "bytes")),
		Withheld: true,
		Preview:  c.preview,
		Run:      c.run,
	}, nil
}

func (a writeArgs) rewrite(text string) (string, string, error) {
	if text == "" {
		return a.Content, "", nil
	}
	// The file keeps its own byte order mark, if it had one.
	content := strings.TrimPrefix(a.Content, "\ufeff")
	if a.Operation == "append" {
		content = withLF(content)
		if content != "" && content[0] != '\n' && !strings.HasSuffix(text, "\n") {
			content = "\n" + content
		}
		return text + strings.ReplaceAll(content, "\n", lineEndAt(text, len(text))), "", nil
	}
	// Content that has CRLF line ends is written as it is.
	if strings.Contains(content, "\r\n") || !strings.Contains(text, "\r\n") {
		return content, "", nil
	}
	return splice(text, span{0, len(text)}, withLF(text), content, nil), "", nil
}
