import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";
import { useLocation } from "wouter";
import { api, byId, data } from "../client";
import { usePages } from "../pages";
import type { Api } from "../types";

export type Status = Api["Task"]["status"];

export const isLive = (status: Status) => status === "queued" || status === "running" || status === "awaiting_approval";

/** Whether a task or a run is an agent's, Hecate's own or an external one. */
export const hasConversation = ({ execution_kind }: { execution_kind?: string }) =>
  execution_kind === "agent_loop" || execution_kind === "external_agent";

export const folderOf = (task: Api["Task"]) => task.working_directory ?? task.repo ?? "";

/** The page of the chat or task that started a subagent. */
export const parentAddress = ({ root_chat_id, root_task_id }: NonNullable<Api["Task"]["delegation"]>) =>
  root_chat_id ? `/chats/${root_chat_id}` : `/tasks/${root_task_id}`;

export const isSample = (task: Api["Task"]) => task.requested_provider === "sample";

/** The origin "none" leaves out the tasks that do the work of chats. */
export function useTasks(status?: Status, origin?: "none") {
  return usePages(["tasks", "list", status, origin], (cursor) =>
    api.GET("/tasks", { params: { query: { status, origin, cursor } } }),
  );
}

export const useTask = (id: string) =>
  useQuery({ queryKey: ["tasks", id], queryFn: () => data(api.GET("/tasks/{id}", byId(id))) });

export function useAllowance(draft: Api["TaskDraft"]) {
  return useQuery({
    queryKey: ["allowance", draft],
    queryFn: () => data(api.POST("/tasks/preview", { body: draft })),
    placeholderData: keepPreviousData,
  });
}

export function useSample() {
  const [, navigate] = useLocation();
  return useMutation({
    mutationFn: () => data(api.POST("/sample")),
    onSuccess: (run) => navigate(`/tasks/${run.task_id}`),
  });
}
