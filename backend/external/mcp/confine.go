package mcp

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/sandboxes"
	"hecate/backend/platform/fault"
	"hecate/backend/sandbox"
	"hecate/backend/sandbox/cmdenv"
)

// trialTask is what a confined server is tested for. A test belongs to no task, and must be able to install
// the server to list its tools.
var trialTask = run.Task{Spec: run.Spec{InstallPackages: true}}

// endpointFor fills a server in for one task.
func (s *Servers) endpointFor(ctx context.Context, from source, task run.Task, workspace string) (endpoint, error) {
	e, err := s.resolveEndpoint(ctx, from, workspace)
	if err != nil || !from.Confined {
		return e, err
	}
	// The sandbox of a task in a copy does not show the user's folder.
	relocate := cmdenv.Source{Workspace: workspace, Origin: task.Folder()}.Relocator()
	e.Command, e.Dir, e.Env = relocate(e.Command), relocate(e.Dir), maps.Clone(e.Env)
	for i, arg := range e.Args {
		e.Args[i] = relocate(arg)
	}
	for name, value := range e.Env {
		e.Env[name] = relocate(value)
	}
	e.sandbox = &sandboxes.Server{
		ID:        digest(from.savedID, from.consentID, address(from.MCPServer))[:16],
		Task:      task,
		Workspace: workspace,
	}
	e.sandbox.Programs, e.sandbox.Shown = e.ownFiles()
	return e, nil
}

// sandboxKey is the same for confined endpoints that may share a process: grants are given to one task.
func (e endpoint) sandboxKey() string {
	if e.sandbox == nil {
		return ""
	}
	task := e.sandbox.Task
	posture := task.Posture(nil, nil)
	return digest(e.sandbox.ID, e.workspace, task.ID, task.Owner(), task.Folder(), task.InstallPackages,
		posture.Writable(), posture.Online(), posture.Offers(policy.UseNetwork))
}

// retireConfined ends a task's confined servers, once no run is using them.
func (s *Servers) retireConfined(task run.Task) {
	s.pool.retire(func(e endpoint) bool {
		return e.sandbox != nil && e.sandbox.Task.ID == task.ID && e.sandbox.Task.Folder() == task.Folder()
	})
}

func (c *connection) spawnConfined(ctx context.Context, boxes *sandboxes.Sandboxes) (err error) {
	if c.box, err = boxes.OpenForServer(ctx, *c.sandbox); err == nil {
		argv := append([]string{c.Command}, c.Args...)
		if c.child, err = c.box.Spawn(
			sandbox.Spawned{Argv: argv, Dir: c.Dir, Env: c.environ(), Stderr: &c.log},
		); err != nil {
			_ = c.box.Close() // nothing has run in it
		}
	}
	if fault.Is(err, fault.Forbidden) && !c.confined() {
		return &serverError{reason: "There is no sandbox here, and commands without one have not been accepted.",
			remedy: "Allow them under Settings → Sandbox, and it will run with your full rights."}
	} else if err != nil {
		return &serverError{reason: "Its sandbox could not start. " + c.hide(fault.Of(err).Message),
			remedy: fault.Of(err).Remedy}
	}
	return nil
}

// confined is false on a machine that has no sandbox, whatever the server's settings say.
func (from source) confined() bool { return from.Confined && sandbox.Probe().Kind != "none" }

// notices are for a server that has started.
func (l lease) notices() []string {
	if l.Confined && !l.confined() {
		return []string{"The MCP server " + l.Name + " runs with your full rights, since this computer has no sandbox."}
	}
	return nil
}

// review does for a confined server what follows every command: it restores Git's settings, and says what the
// sandbox has refused, of which paths and ports are read from the server's complaint.
func (c *connection) review(complaint string) sandbox.Report {
	if c == nil || c.box == nil {
		return sandbox.Report{}
	}
	c.box.NoteWork()
	report := c.box.Review(c.Dir, complaint, 0)
	for i := range report.Refusals {
		report.Refusals[i].Target = c.hideCredentials(report.Refusals[i].Target)
	}
	return report
}

const unconfineRemedy = "If you trust it, take it out of the sandbox under Settings → MCP servers."

// blameSandbox adds the sandbox's part to why a confined server has failed.
func (c *connection) blameSandbox(b *serverError) {
	// A program seldom says which of its arguments it could not find. The sandbox checks each against the host.
	var complaint strings.Builder
	for _, word := range append([]string{c.Dir, c.Command}, c.Args...) {
		if _, value, isOption := strings.Cut(word, "="); isOption && !filepath.IsAbs(word) {
			word = value
		}
		if filepath.IsAbs(word) {
			fmt.Fprintf(&complaint, "no such file: '%s'\n", word)
		}
	}
	report := c.review(c.log.String() + "\n" + complaint.String())
	refused, grants := describeRefusals(report.Refusals)
	b.reason = strings.Join(slices.Concat([]string{b.reason}, refused, report.Notices), " ")
	b.reason, b.stderr = c.box.Secrets.Mask(b.reason), c.box.Secrets.MaskClipped(b.stderr)
	switch {
	case len(refused) > 0:
		b.remedy = strings.Join(append(grants, unconfineRemedy), " ")
	case c.confined():
		b.remedy += " It runs in the sandbox, which may lack something that it needs. " + unconfineRemedy
	}
}

// describeRefusals gives a sentence for each refusal, and one for each grant that the user could give.
func describeRefusals(refusals []sandbox.Refusal) (refused, grants []string) {
	for _, r := range refusals {
		target := run.Clip(r.Target, lineBytes)
		what := cmp.Or(map[string]string{
			run.GrantHost: "the host", run.GrantPackages: "the package registry", run.GrantPort: "this computer's port",
			run.GrantLogin: "your login for",
		}[r.Kind], "the path") + " " + target
		if r.Writable {
			what = "a write to " + what
		}
		refused = append(refused, "The sandbox refused it "+what+": "+r.Reason+".")
		grant := "Grant " + what + " under Settings → Sandbox."
		if r.Kind == run.GrantPackages {
			grant = "Turn on “May install packages” for the task or chat, or grant that under Settings → Sandbox."
		}
		if r.Grantable && !slices.Contains(grants, grant) {
			grants = append(grants, grant)
		}
	}
	return refused, grants
}
