// Package tool holds the tool type and the built-in tools, a file each. A tool
// says everything about itself: its schema, its effect, what may be said of a
// call in public, and exactly what a call would do. No tool decides whether it
// may run; that is policy's job.
package tool

import (
	"context"
	"encoding/json"
	"time"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
	"hecate/backend/model/llm"
	"hecate/backend/sandbox"
)

// Tool is one entry of the model's catalog.
type Tool struct {
	llm.Tool
	// MinEffect is the effect of the tool's mildest call.
	// A posture that denies it leaves the tool out of the catalog.
	MinEffect policy.Effect
	// Describe, if set, gives the description for a run with this posture, or "" to leave the tool out.
	Describe func(policy.Posture) string
	// ForJournal, if set, gives the arguments as the journal keeps them: with aliases resolved and credentials
	// removed. The call is made with these arguments.
	ForJournal func(arguments json.RawMessage) json.RawMessage
	// HideArguments keeps the arguments out of a call's step, even ones that are not valid.
	HideArguments bool
	// Bind checks arguments, and changes nothing. Its error tells the model what to correct.
	Bind func(arguments json.RawMessage) (Call, error)
}

// Call is a tool with valid arguments.
type Call struct {
	Policy  policy.Call
	Caption run.Caption
	// Summary is safe to show in an approval record or a notification: it starts with the tool's name and holds
	// paths and sizes, never commands or contents.
	Summary string
	// Withheld says that Summary leaves out something that matters.
	Withheld bool
	// Once means that a bundle may hold only one call of this tool, so that one approval cannot hide a second.
	Once bool
	// Preview changes nothing. It is nil when the arguments say it all.
	Preview func(*DryRun) run.Preview
	// Exposes, if set, reports whether a command that looks read-only
	// could print a secret or run a program in this workspace.
	Exposes func(context.Context, *workspace.Root) bool
	// Writes is for a call that goes to a program in a sandbox of its own. It gets a checkpoint, as a command does.
	Writes Writes
	// Run is nil if the call has deferred work instead.
	Run func(context.Context, *Env) Result
	DeferredWork
}

// Writes says whether another sandbox than the run's may write to the workspace, and how that is found out.
type Writes int

// The zero value is no such sandbox.
const (
	ReportedWrites   Writes = iota + 1 // it tells the task's recorder
	UnreportedWrites                   // snapshots must be compared
)

// DeferredWork is work for the user or for subagents. The loop handles it, since it may outlast the attempt.
type DeferredWork struct {
	Question *run.Query  // for the user
	Briefs   []run.Brief // for subagents
}

// DryRun previews the calls of one bundle in order, so that a second edit
// of a file is shown on top of the first.
type DryRun struct {
	Files *workspace.Root
	Seen  map[string]string
	// Secrets are masked in previews, and kept in the files that hold them.
	Secrets *sandbox.Secrets

	drafts map[string][]byte // files as the calls so far would leave them; nil if deleted
}

// Env is what a running call may use.
type Env struct {
	CallID  string
	Files   *workspace.Root
	Folder  string // the user's own, of which Files may be a copy
	Posture policy.Posture
	// Seen maps paths to the digest of the content that the model last read or
	// wrote. Tools only read it, and report changes in their result.
	Seen map[string]string
	// Approved is the preview that the user approved, if there was one. A call
	// that would now do something else must not run.
	Approved *run.Preview
	// Sandbox gives the run's sandbox, starting it on first use.
	Sandbox func(context.Context) (*sandbox.Box, error)
	Timeout time.Duration // for a command that asks for none
	// KeepsSlowCommands has a command that outlasts its time go on as a terminal, for a model to wait for.
	KeepsSlowCommands bool
	MaxOutput         int64 // bytes kept of a command's output
	// Record adds a fact to the journal soon, and before the call's result. It
	// is safe for concurrent use and does not wait for the disk.
	Record func(run.Fact)
	// Secrets are masked in every result afterwards. A tool needs them where it cuts the start off a text,
	// or journals one.
	Secrets *sandbox.Secrets
	// SaveBlob keeps bytes that hold secrets out of the journal, and gives their hash.
	SaveBlob func(data []byte) (hash string, err error)
	// Artifact gives the text of one of the task's artifacts.
	Artifact func(ctx context.Context, id string) (string, error)
}

// Result is how a call ended.
type Result struct {
	Outcome run.Outcome
	Summary string // a few words for the timeline: "42 lines", "exit 1"
	// ErrorKind names the category of a failure.
	ErrorKind string
	Refusals  []run.Refusal
	// RefreshTools has the tools described again before the next model call.
	RefreshTools bool
	run.Result
}

// Builtin gives the built-in tools, sorted by name.
func Builtin() []Tool {
	return []Tool{
		applyPatch(),
		artifactRead(),
		fileEdit(),
		fileWrite(),
		gitDiff(),
		gitExec(),
		gitSettings(),
		gitStatus(),
		glob(),
		grep(),
		listDir(),
		readFile(),
		shellExec(),
	}
}
