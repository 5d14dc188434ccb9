package tool

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
	"hecate/backend/sandbox"
)

// trackingMessage is what Git prints after a push or a new branch, even when it could not save the upstream.
var trackingMessage = regexp.MustCompile(`(?m)^branch '(\w[\w./-]*)' set up to track '([\w.-]+)/([\w./-]+)'`)

// explainGitRefusal says what became of a command whose write to Git's settings or hooks was blocked,
// and what the agent can do about it.
func explainGitRefusal(report sandbox.Report, stdout string, code int) sandbox.Report {
	i := slices.IndexFunc(report.Refusals, func(r sandbox.Refusal) bool { return r.Kind == "git" })
	if i < 0 {
		return report
	}
	rest := "What the command did before that stands, and its later steps may not have run."
	if code == 0 {
		rest = "The command went on and exited with status 0, and the rest of its work stands."
	}
	if match := trackingMessage.FindStringSubmatch(stdout); match != nil {
		rest += fmt.Sprintf(
			" Despite what Git printed, the upstream was not saved: "+
				"that is branch.%[1]s.remote = %[2]s and branch.%[1]s.merge = refs/heads/%[3]s.",
			match[1],
			match[2],
			match[3],
		)
	}
	report.Notices = append(report.Notices, fmt.Sprintf(
		"The sandbox blocked a write to %s. %s The agent can ask for a one-time approval of the exact change.",
		quoted(run.Clip(report.Refusals[i].Target, maxTargetBytes)), rest))
	return report
}

// withReport tells the model and the user what the sandbox refused or changed.
func withReport(result Result, env *Env, report sandbox.Report) Result {
	for _, r := range report.Refusals {
		r.Target = run.Clip(workspace.ToUTF8(r.Target), maxTargetBytes)
		result.Refusals = append(result.Refusals, run.Refusal(r))
		result.Text = withNote(result.Text, "%s", refusalText(run.Refusal(r), env.Posture))
	}
	for _, notice := range report.Notices {
		env.Record(&run.Noticed{Text: notice})
		result.Text = withNote(result.Text, "%s", notice)
	}
	return result
}

// WithReport is withReport for a tool of another package.
func (r Result) WithReport(env *Env, report sandbox.Report) Result { return withReport(r, env, report) }

const maxTargetBytes = 1024

func refusedURL(env *Env, box *sandbox.Box) Result {
	err := errors.New("the command names a URL that it may not reach, so nothing ran")
	return withReport(failed(err), env, box.Review("", "", 0))
}

var refusalSubjects = map[string]string{
	run.GrantHost: "the host", run.GrantPackages: "the package registry", run.GrantPort: "this computer's port",
	run.GrantPath: "the path", run.GrantLogin: "the user's login for", "git": "the Git file",
}

// refusalText tells the model what the sandbox withheld, and how to go on.
func refusalText(r run.Refusal, p policy.Posture) string {
	access, next := "access to", "Go on without it, or leave that step to the user."
	if r.Writable {
		access = "a write to"
	}
	switch {
	case r.Kind == "git":
		next = "If the task needs it, ask for the exact change with git_settings; " +
			"to learn what an installer would write, run it in a new repository under $TMPDIR."
	case r.Grantable && p.Approval != policy.ApprovalBlock:
		arguments := fmt.Sprintf("kind=%q", r.Kind)
		if r.Kind != run.GrantPackages {
			arguments += fmt.Sprintf(", target=%q", r.Target)
		}
		if r.Writable {
			arguments += ", writable=true"
		}
		next = "If the task needs it, call " + requestAccess + " with " + arguments + "; do not work around it."
	}
	return fmt.Sprintf("The sandbox refused %s %s %s: %s. %s",
		access, refusalSubjects[r.Kind], quoted(r.Target), r.Reason, next)
}
