package api

import (
	"context"
	"encoding/json"
	"slices"

	"hecate/backend/core/run"
	"hecate/backend/feature/trajectory"
	"hecate/backend/platform/fault"
)

// Export is a file to save.
type Export struct {
	Filename string `json:"filename"`
	MIMEType string `json:"mime_type"`
	Content  string `json:"content"`
}

type exportQuery struct {
	ID     string `path:"id"`
	Format string `query:"format" enum:"markdown,json" default:"markdown"`
}

type taskExportQuery struct {
	ID     string `path:"id"`
	Format string `query:"format" enum:"markdown,json,atif" default:"markdown" doc:"atif is the trajectory of the latest run, with all that it inherited."`
}

func (a *API) exportTask(ctx context.Context, in *taskExportQuery) (Export, error) {
	task, runs, err := a.taskRuns(ctx, in.ID)
	if err != nil {
		return Export{}, err
	}
	if in.Format == "atif" {
		return a.exportTrajectory(ctx, task.LatestRunID)
	}
	whole := struct {
		Task run.Task         `json:"task"`
		Runs []run.Transcript `json:"runs"`
	}{task, []run.Transcript{}}
	for _, r := range slices.Backward(runs) {
		err := a.Journal.View(ctx, r, func(v *run.View) { whole.Runs = append(whole.Runs, v.Transcript(r)) })
		if err != nil {
			return Export{}, err
		}
	}
	if in.Format == "markdown" {
		return Export{task.ID + ".md", "text/markdown", run.Markdown(task, whole.Runs)}, nil
	}
	content, err := json.MarshalIndent(whole, "", "  ")
	return Export{task.ID + ".json", "application/json", string(content) + "\n"}, err
}

func (a *API) exportTrajectory(ctx context.Context, runID string) (Export, error) {
	if runID == "" {
		return Export{}, fault.New(fault.Conflict, "Nothing has run yet, so there is no trajectory.").
			Try("Start it first.")
	}
	r, err := a.Store.Run(ctx, runID)
	if err != nil {
		return Export{}, err
	}
	whole, err := trajectory.Of(ctx, a.Store, r, a.Version)
	if err != nil {
		return Export{}, err
	}
	content, err := json.MarshalIndent(whole, "", "  ")
	return Export{r.ID + ".atif.json", "application/json", string(content) + "\n"}, err
}
