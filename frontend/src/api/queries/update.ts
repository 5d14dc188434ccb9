import { useMutation, useQuery } from "@tanstack/react-query";
import { refresh, useRefreshOnFocus } from "../cache";
import { api, data } from "../client";
import type { RunPath } from "./runs";

/** What the user's folder has gained. It is read again when they come back to the window, and when work lands. */
export function useBehind(path: RunPath, enabled: boolean) {
  useRefreshOnFocus("behind", path.run_id);
  const query = useQuery({
    queryKey: ["behind", path.run_id],
    queryFn: () => data(api.GET("/tasks/{id}/runs/{run_id}/changes/behind", { params: { path } })),
    enabled,
  });
  return enabled ? query.data : undefined;
}

export const useUpdate = (path: RunPath) =>
  useMutation({
    mutationFn: (expected_revision: string) =>
      data(api.POST("/tasks/{id}/runs/{run_id}/changes/update", { params: { path }, body: { expected_revision } })),
    onSettled: () => Promise.all([refresh("changes"), refresh("behind"), refresh("tasks")]),
  });

/** The lines of one file's conflicts, as they are at a revision. */
export const useConflictLines = (run: RunPath, file: string, revision: string) =>
  useQuery({
    queryKey: ["conflict", run.run_id, file, revision],
    queryFn: () =>
      data(api.GET("/tasks/{id}/runs/{run_id}/changes/conflicts/{path}", { params: { path: { ...run, path: file } } })),
    placeholderData: (previous) => previous,
    gcTime: 0,
  });
