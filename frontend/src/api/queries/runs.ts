import { keepPreviousData, queryOptions, useMutation, useQuery } from "@tanstack/react-query";
import { useLocation } from "wouter";
import { refresh } from "../cache";
import { api, byId, data } from "../client";
import { isModelError, type Fault } from "../fault";
import type { Api } from "../types";
import { mergeTimeline } from "./merge";

/** The part of a path that names a run. */
export interface RunPath {
  id: string;
  run_id: string;
}

export const pathOf = (run: Api["Run"]): RunPath => ({ id: run.task_id, run_id: run.id });

export const useRuns = (taskId: string) =>
  useQuery({ queryKey: ["tasks", taskId, "runs"], queryFn: () => data(api.GET("/tasks/{id}/runs", byId(taskId))) });

/** Reads the conversation once, and after that only what has changed. */
export function timelineQuery(path: RunPath) {
  return queryOptions({
    queryKey: ["run", path.run_id, "timeline"],
    async queryFn({ client, queryKey }) {
      const known = client.getQueryData<Api["Timeline"]>(queryKey);
      const query = { after_sequence: known?.sequence };
      return mergeTimeline(
        known,
        await data(api.GET("/tasks/{id}/runs/{run_id}/timeline", { params: { path, query } })),
      );
    },
    enabled: path.run_id !== "",
    structuralSharing: false,
    // A follow-up is a new run that inherits the conversation, which should stay on the page meanwhile.
    placeholderData: keepPreviousData,
  });
}

export const useTimeline = (path: RunPath) => useQuery(timelineQuery(path));

export const useAcceptPlan = (path: RunPath) =>
  useMutation({
    mutationFn: (body: Api["Acceptance"]) =>
      data(api.POST("/tasks/{id}/runs/{run_id}/accept-plan", { params: { path }, body })),
    onSettled: () => refresh("tasks"),
  });

/** A model to go on with. Empty names keep the one that the conversation has. */
export interface ModelChoice {
  provider: string;
  model: string;
  effort?: string;
}

export const sameModel: ModelChoice = { provider: "", model: "" };

const requested = ({ provider, model, effort } = sameModel) => ({
  requested_provider: provider || undefined,
  requested_model: model || undefined,
  reasoning_effort: effort || undefined,
});

/** Whether an error's remedy is, or may well be, another model. */
export const needsAnotherModel = ({ kind, remedy }: Fault) =>
  /choose (a|another) model/i.test(remedy) || isModelError(kind);

/** The ways to start another run of a task. */
export type NextRun =
  | { how: "start" }
  | { how: "resume"; from: string; budget?: number; using?: ModelChoice }
  | { how: "continue"; from: string; prompt: string; using?: ModelChoice }
  | { how: "check"; from: string }
  | { how: "branch"; from: string; index: number };

function postRun(id: string, next: NextRun) {
  if (next.how === "start") return api.POST("/tasks/{id}/start", byId(id));
  const params = { path: { id, run_id: next.from } };
  switch (next.how) {
    case "resume":
      return api.POST("/tasks/{id}/runs/{run_id}/resume", {
        params,
        body: { budget_micros_usd: next.budget, ...requested(next.using) },
      });
    case "continue":
      return api.POST("/tasks/{id}/runs/{run_id}/continue", {
        params,
        body: { prompt: next.prompt, ...requested(next.using) },
      });
    case "check":
      return api.POST("/tasks/{id}/runs/{run_id}/check", { params });
    case "branch":
      return api.POST("/tasks/{id}/runs/{run_id}/retry-from-model-call", {
        params,
        body: { model_call_index: next.index },
      });
  }
}

/** Navigates to a task's latest run. A chat shows that already. */
export function useShowLatest(taskId: string) {
  const [location, navigate] = useLocation();
  return () => {
    if (location !== `/tasks/${taskId}` && !location.startsWith("/chats/")) navigate(`/tasks/${taskId}`);
  };
}

/** Starts a run, and shows it. */
export function useStartRun(taskId: string, onStarted?: () => void) {
  const showLatest = useShowLatest(taskId);
  return useMutation({
    mutationFn: (next: NextRun) => data(postRun(taskId, next)),
    async onSuccess() {
      onStarted?.();
      await refresh("tasks");
      showLatest();
    },
  });
}

export const useStop = () =>
  useMutation({
    mutationFn: (path: RunPath) => api.POST("/tasks/{id}/runs/{run_id}/cancel", { params: { path }, body: {} }),
  });

export function readArtifact(run: RunPath, record_id: string) {
  const params = { path: { ...run, record_id } };
  return data(api.GET("/tasks/{id}/runs/{run_id}/artifacts/{record_id}", { params }));
}

/** The query for an artifact that never changes once it is stored. */
export const artifactQuery = (run: RunPath, record_id: string) =>
  queryOptions({
    queryKey: ["evidence", { ...run, record_id }],
    queryFn: () => readArtifact(run, record_id),
    staleTime: Infinity,
  });
