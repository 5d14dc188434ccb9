import { useMutation } from "@tanstack/react-query";
import { refresh } from "../cache";
import { api, data } from "../client";
import type { Api } from "../types";
import { useShowLatest, type RunPath } from "./runs";

/** Hands the task or the chat whose latest run this is to another agent, and shows that agent's run. */
export function useContinueWith(path: RunPath, onStarted: () => void) {
  const showLatest = useShowLatest(path.id);
  return useMutation({
    mutationFn: (body: Api["Handover"]) =>
      data(api.POST("/tasks/{id}/runs/{run_id}/continue-with", { params: { path }, body })),
    async onSuccess() {
      onStarted();
      await refresh("tasks");
      showLatest();
    },
  });
}

export const useWaitForQuota = (path: RunPath) =>
  useMutation({ mutationFn: () => api.POST("/tasks/{id}/runs/{run_id}/wait-for-quota", { params: { path } }) });

/** Whether a task has an agent that another could take over from. */
export const canHandOver = (task: Api["Task"]) =>
  (task.execution_kind === "agent_loop" || task.execution_kind === "external_agent") &&
  !task.workflow_mode &&
  !task.delegation &&
  task.origin_kind !== "race";
