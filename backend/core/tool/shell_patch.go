package tool

import (
	"errors"
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const patchStart = "*** Begin Patch"

var errPatchInScript = errors.New("nothing ran, because apply_patch is a tool here and not a program. " +
	"Call the tool with the patch as patch_text, and send any other commands in a call of their own")

// shellPatch is a patch that a model sent as a command, as models trained with Codex do.
type shellPatch struct {
	text string
	dir  string // where its paths start
}

// patchInCommand recognises apply_patch with a here-document or one argument, or at the end of a pipe from cat, alone
// or after a cd. Any other script that gives it a patch is an error. The patch is nil for an ordinary command.
func patchInCommand(script, dir string) (*shellPatch, error) {
	if !strings.Contains(script, patchStart) {
		return nil, nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		if first, _, _ := strings.Cut(strings.TrimSpace(script), " "); isPatchProgram(first) {
			return nil, errPatchInScript
		}
		return nil, nil // the shell says what is wrong with it
	}
	if !callsApplyPatch(file) {
		return nil, nil
	}
	if len(file.Stmts) != 1 {
		return nil, errPatchInScript
	}
	stmt := file.Stmts[0]
	if left, right := joinedBy(stmt, syntax.AndStmt); left != nil {
		words := literalWords(left)
		if len(words) != 2 || words[0] != "cd" || len(left.Redirs) > 0 {
			return nil, errPatchInScript
		}
		stmt, dir = right, fromFolder(dir, words[1])
	}
	text, ok := patchText(script, stmt)
	if !ok {
		return nil, errPatchInScript
	}
	return &shellPatch{text: text, dir: dir}, nil
}

func isPatchProgram(name string) bool { return name == "apply_patch" || name == "applypatch" }

func callsApplyPatch(file *syntax.File) (found bool) {
	syntax.Walk(file, func(node syntax.Node) bool {
		call, ok := node.(*syntax.CallExpr)
		found = found || ok && len(call.Args) > 0 && isPatchProgram(call.Args[0].Lit())
		return !found
	})
	return found
}

// joinedBy gives the two sides of a statement that is just that operator, or nil.
func joinedBy(stmt *syntax.Stmt, op syntax.BinCmdOperator) (left, right *syntax.Stmt) {
	if both, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && both.Op == op && !stmt.Background && !stmt.Negated {
		return both.X, both.Y
	}
	return nil, nil
}

// literalWords gives the words of a simple command, or nil if the shell would change any of them.
func literalWords(stmt *syntax.Stmt) (words []string) {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Assigns) > 0 || stmt.Background || stmt.Negated {
		return nil
	}
	for _, arg := range call.Args {
		if !isLiteral(arg.Parts) {
			return nil
		}
		words = append(words, fixedText(arg.Parts))
	}
	return words
}

func isLiteral(parts []syntax.WordPart) bool {
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			if strings.Contains(p.Value, `\`) {
				return false
			}
		case *syntax.SglQuoted:
			if p.Dollar {
				return false
			}
		case *syntax.DblQuoted:
			if !isLiteral(p.Parts) {
				return false
			}
		default:
			return false
		}
	}
	return true
}

func patchText(script string, stmt *syntax.Stmt) (text string, ok bool) {
	if left, right := joinedBy(stmt, syntax.Pipe); left != nil {
		from, to := literalWords(left), literalWords(right)
		if len(from) != 1 || from[0] != "cat" || len(to) != 1 || !isPatchProgram(to[0]) || len(right.Redirs) > 0 {
			return "", false
		}
		return hereDocument(script, left)
	}
	switch words := literalWords(stmt); {
	case len(words) == 0 || !isPatchProgram(words[0]):
		return "", false
	case len(words) == 1:
		return hereDocument(script, stmt)
	default:
		return words[1], len(words) == 2 && len(stmt.Redirs) == 0
	}
}

// hereDocument gives a statement's only redirection as it was typed: a $name in a patch is code, and no variable.
// With an unquoted delimiter, a backslash may be meant for the shell or for the file, so that is refused.
func hereDocument(script string, stmt *syntax.Stmt) (text string, ok bool) {
	if len(stmt.Redirs) != 1 || stmt.Redirs[0].Op != syntax.Hdoc || stmt.Redirs[0].Hdoc == nil {
		return "", false
	}
	redirect := stmt.Redirs[0]
	delimiter := fixedText(redirect.Word.Parts)
	text, _, _ = strings.Cut(script[redirect.Hdoc.Pos().Offset():]+"\n", "\n"+strings.TrimPrefix(delimiter, `\`)+"\n")
	if redirect.Word.Lit() != "" && !strings.HasPrefix(delimiter, `\`) {
		for _, escape := range []string{`\$`, "\\`", `\\`} {
			if strings.Contains(text, escape) {
				return "", false
			}
		}
	}
	return text + "\n", true
}

// fromFolder gives a name that starts at dir. It is not cleaned, since .. may follow a link.
func fromFolder(dir, name string) string {
	if name == "" || dir == "" || dir == "." || path.IsAbs(name) {
		return name
	}
	return strings.TrimSuffix(dir, "/") + "/" + name
}
