package api

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"hecate/backend/core/changes"
	"hecate/backend/core/run"
	"hecate/backend/files/checkpoint"
)

type (
	changesQuery struct {
		RunRef
		Known string `query:"after_revision" doc:"Wait, for up to 25 seconds, until the revision is another or a step, rewind or landing is recorded. The files are watched meanwhile."`
	}
	changedFileQuery struct {
		RunRef
		Path   string `path:"path"`
		Own    bool   `query:"own" doc:"The user's edit, from own_files."`
		Masked bool   `query:"masked" doc:"For a model to read: the diff alone, with the workspace's secrets masked."`
	}
	commitQuery struct {
		RunRef
		Branch string `query:"branch" maxLength:"200" doc:"The suggested one if absent."`
	}
	stepQuery struct {
		RunRef
		StepID string `path:"step_id" doc:"The id of an item's changed_files."`
	}
	stepFileQuery struct {
		RunRef
		StepID string `path:"step_id"`
		Path   string `path:"path"`
	}
)

// FilePlace is a line of a file in the workspace.
type FilePlace struct {
	Path string `json:"path"`
	Line int    `json:"line,omitempty" minimum:"0"`
}

const changesPath = runPath + "/changes"

func (a *API) changesRoutes() {
	onRun(a, op{
		route:   "GET " + changesPath,
		id:      "getChanges",
		object:  "task_changes",
		summary: "List what the conversation has changed, or wait for that to change",
	}, func(ctx context.Context, r run.Run, in *changesQuery) (checkpoint.Changes, error) {
		return a.Changes.List(ctx, r, in.Known)
	})
	onRun(a, op{
		route:   "GET " + changesPath + "/files/{path}",
		id:      "getChangedFile",
		object:  "task_file_diff",
		summary: "Read one file's diff",
	}, func(ctx context.Context, r run.Run, in *changedFileQuery) (checkpoint.FileDiff, error) {
		if in.Masked {
			return a.Changes.MaskedFileDiff(ctx, r, in.Path, in.Own)
		}
		return a.Changes.FileDiff(ctx, r, in.Path, in.Own)
	})
	onRun(a, op{
		route:   "GET " + changesPath + "/steps/{step_id}",
		id:      "getStepChanges",
		object:  "task_step_changes",
		summary: "List all that one step changed",
	}, func(ctx context.Context, r run.Run, in *stepQuery) (run.StepFiles, error) {
		return a.Changes.StepFiles(ctx, r, in.StepID)
	})
	onRun(a, op{
		route:   "GET " + changesPath + "/steps/{step_id}/files/{path}",
		id:      "getStepFile",
		object:  "task_file_diff",
		summary: "Read what one step did to a file",
	}, func(ctx context.Context, r run.Run, in *stepFileQuery) (checkpoint.FileDiff, error) {
		return a.Changes.StepDiff(ctx, r, in.StepID, in.Path)
	})
	a.allowSlashesInPath(changesPath + "/files/")
	a.allowSlashesInPath(changesPath + "/steps/{step_id}/files/")
	command(a, op{
		route:   "POST " + changesPath + "/open",
		id:      "openInEditor",
		status:  http.StatusNoContent,
		summary: "Open a file of the workspace in the user's editor",
	}, func(ctx context.Context, in *runWith[FilePlace]) error {
		r, err := a.findRun(ctx, in.RunRef)
		if err != nil {
			return err
		}
		return a.Changes.OpenInEditor(ctx, r, in.Body.Path, in.Body.Line)
	})
}

func (a *API) landingRoutes() {
	onRun(a, op{
		route:   "POST " + changesPath + "/apply",
		id:      "applyChanges",
		object:  "task_changes",
		summary: "Merge changes into the user's folder, all or none",
	}, func(ctx context.Context, r run.Run, in *runWith[checkpoint.Selection]) (checkpoint.Changes, error) {
		return a.Changes.Apply(ctx, r, in.Body)
	})
	onRun(a, op{
		route:   "GET " + changesPath + "/commit",
		id:      "planCommit",
		object:  "task_commit_plan",
		summary: "Suggest a branch and a message, and list the agent's commits",
	}, func(ctx context.Context, r run.Run, in *commitQuery) (changes.CommitPlan, error) {
		return a.Committer.Plan(ctx, r, in.Branch)
	})
	onRun(a, op{
		route:   "POST " + changesPath + "/commit",
		id:      "commitChanges",
		object:  "task_landing",
		summary: "Check changes and commit them to a branch, and leave the checkout alone",
	}, func(ctx context.Context, r run.Run, in *runWith[changes.Committing]) (changes.Committed, error) {
		return a.Committer.Commit(ctx, r, in.Body)
	})
	onRun(a, op{
		route:   "POST " + changesPath + "/patch",
		id:      "exportChanges",
		object:  "task_export",
		summary: "Write changes as a patch for git apply",
	}, func(ctx context.Context, r run.Run, in *runWith[checkpoint.Selection]) (Export, error) {
		patch, err := a.Changes.Patch(ctx, r, in.Body)
		return Export{r.TaskID + ".patch", "text/x-diff", patch}, err
	})
	onRun(a, op{
		route:   "POST " + runPath + "/rewind",
		id:      "rewindRun",
		object:  "task_rewind",
		summary: "Go back to before a model call, or preview that",
	}, func(ctx context.Context, r run.Run, in *runWith[changes.Rewinding]) (changes.Rewind, error) {
		return a.Changes.Rewind(ctx, r, in.Body, causeOf(ctx))
	})
	onRun(a, op{
		route:   "POST " + runPath + "/rewind/undo",
		id:      "undoRewind",
		object:  "task_rewind",
		summary: "Take a rewind back, or preview that",
	}, func(ctx context.Context, r run.Run, in *runWith[changes.Undoing]) (changes.Rewind, error) {
		return a.Changes.UndoRewind(ctx, r, in.Body, causeOf(ctx))
	})
}

// allowSlashesInPath lets the file path that ends a route be sent unescaped, which OpenAPI cannot describe.
func (a *API) allowSlashesInPath(route string) {
	a.mux.HandleFunc("GET "+Prefix+route+"{first}/{rest...}", func(w http.ResponseWriter, r *http.Request) {
		segments := strings.SplitAfterN(r.URL.EscapedPath(), "/", strings.Count(Prefix+route, "/")+1)
		segments[len(segments)-1] = url.PathEscape(r.PathValue("first") + "/" + r.PathValue("rest"))
		escaped := r.Clone(r.Context())
		escaped.URL.RawPath = strings.Join(segments, "")
		a.mux.ServeHTTP(w, escaped)
	})
}

type runPatch struct {
	RunRef
	ArtifactID string `path:"record_id" doc:"The patch's artifact id."`
}

func (a *API) patchRoutes() {
	const route = "POST " + runPath + "/patches/{record_id}"
	onRun(a, op{
		route:   route + "/apply",
		id:      "applyPatch",
		object:  "task_patch",
		summary: "Make a proposed change, if its file has not changed since",
	}, func(ctx context.Context, r run.Run, in *runPatch) (run.Patch, error) {
		return a.Changes.ApplyPatch(ctx, r, in.ArtifactID)
	})
	onRun(a, op{
		route:   route + "/revert",
		id:      "revertPatch",
		object:  "task_patch",
		summary: "Undo an applied change, if its file has not changed since",
	}, func(ctx context.Context, r run.Run, in *runPatch) (run.Patch, error) {
		return a.Changes.RevertPatch(ctx, r, in.ArtifactID)
	})
}
