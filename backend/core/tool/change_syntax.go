package tool

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"hecate/backend/core/run"
	"hecate/backend/external/codeintel"
	"hecate/backend/files/workspace"
	"hecate/backend/sandbox"
)

const (
	// syntaxTimeout is for all the files of one call. Those that are not judged by then get no note.
	syntaxTimeout  = 5 * time.Second
	parallelChecks = 4
)

// noteSyntax tells the model of the files that a change has left with a syntax error.
func noteSyntax(ctx context.Context, env *Env, drafts []draft, result Result) Result {
	ctx, cancel := context.WithTimeout(ctx, syntaxTimeout)
	defer cancel()
	project := codeintel.Project{
		Files: codeFiles{env.Files}, Source: env.Folder, Posture: env.Posture, Hidden: env.Files.Private(),
	}
	notes := make([]string, len(drafts))
	var checks errgroup.Group
	checks.SetLimit(parallelChecks)
	for i, d := range drafts {
		if d.after != nil && d.Before != d.After && codeintel.ChecksSyntax(d.Path) {
			checks.Go(func() error {
				notes[i] = d.syntaxNote(ctx, project, env.Secrets)
				return nil
			})
		}
	}
	_ = checks.Wait() // none fails
	if cmp.Or(notes...) != "" {
		result.Summary += ", syntax error"
	}
	for _, note := range notes {
		if note != "" {
			result.Text = withNote(result.Text, "%s", note)
		}
	}
	return result
}

func (d draft) syntaxNote(ctx context.Context, project codeintel.Project, secrets *sandbox.Secrets) string {
	text := d.legibleText(d.after)
	problem, _ := project.FindSyntaxError(ctx, d.Path, text) // what cannot be judged gets no note
	if problem == nil {
		return ""
	}
	when := "now has"
	if d.before != nil {
		earlier, err := project.FindSyntaxError(ctx, d.Path, d.legibleText(d.before))
		if err != nil || earlier != nil && codeintel.HasDialects(d.Path) {
			return ""
		} else if earlier != nil {
			when = "still has"
		}
	}
	note := fmt.Sprintf("%s %s a syntax error", quoted(d.Path), when)
	if problem.Line > 0 {
		note += fmt.Sprintf(" near line %d", problem.Line)
	}
	// The rest quotes the file, and appending to one gives no right to read it.
	if workspace.LikelySecret(d.Path) || d.operation == opAppend {
		return note + "."
	}
	note += ": " + run.Clip(secrets.Mask(problem.Message), maxSubjectBytes)
	if lines := strings.Split(text, "\n"); problem.Line > 0 && problem.Line <= len(lines) {
		if line := strings.TrimSpace(lines[problem.Line-1]); line != "" {
			note += ". That line is: " + run.Clip(secrets.Mask(line), maxSubjectBytes)
		}
	}
	return note
}
