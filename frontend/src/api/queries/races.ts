import { useMutation, useQuery } from "@tanstack/react-query";
import { refresh } from "../cache";
import { api, byId, data } from "../client";
import { usePages } from "../pages";
import type { Api } from "../types";

export type Race = Api["Race"];
export type Contestant = Api["Contestant"];

// A race is read from its tasks, so it follows their topic.
export const useRaces = () =>
  usePages(["tasks", "races"], (cursor) => api.GET("/races", { params: { query: { cursor, limit: 30 } } }));

export const useRace = (id: string) =>
  useQuery({ queryKey: ["tasks", "race", id], queryFn: () => data(api.GET("/races/{id}", byId(id))) });

/** Whether the race's ceiling holds a contestant, as it does all but an agent on its own sign-in. */
export const isMetered = ({ agent_id, model }: Api["Entrant"]) => !agent_id || !!model;

export const runOf = ({ task_id, run_id }: Contestant) => ({ id: task_id, run_id });

export function verdictOf({ stale, passed }: Api["Check"]) {
  if (stale) return "stale";
  return passed ? "passed" : "failed";
}

const refreshTasks = () => refresh("tasks");

export const useLand = (id: string) =>
  useMutation({
    mutationFn: ({ run_id, allow_unchecked }: Contestant & Api["RaceChoice"]) =>
      api.POST("/races/{id}/land", { ...byId(id), body: { run_id, allow_unchecked } }),
    // A refusal may be the first news of an edit.
    onSettled: () => Promise.all([refreshTasks(), refresh("changes")]),
  });

export const useCheckAgain = (contestant: Contestant) =>
  useMutation({
    mutationFn: () => api.POST("/tasks/{id}/runs/{run_id}/check", { params: { path: runOf(contestant) } }),
    onSuccess: refreshTasks,
  });

export const useStopRace = (id: string) =>
  useMutation({ mutationFn: () => api.POST("/races/{id}/cancel", byId(id)), onSuccess: refreshTasks });

export const useResume = (contestant: Contestant) =>
  useMutation({
    mutationFn: () => api.POST("/tasks/{id}/runs/{run_id}/resume", { params: { path: runOf(contestant) }, body: {} }),
    onSuccess: refreshTasks,
  });

export const useDeleteRace = (id: string, discard: boolean, onSuccess: () => void) =>
  useMutation({
    mutationFn: () => api.DELETE("/races/{id}", { params: { path: { id }, query: { discard } } }),
    onSuccess,
  });
