import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";
import { useDebounced } from "../../lib/time";
import { cache, refresh } from "../cache";
import { api, byId, data } from "../client";
import { usePages } from "../pages";
import type { Api } from "../types";
import { isLive } from "./tasks";
import { applyChanges, prependPage, type Transcript } from "./transcript";

export type Chat = Api["SessionSummary"];

export const isBusy = ({ status }: Chat) => status !== "idle" && isLive(status);

/** The id of Hecate's own agent. */
export const ownAgent = "hecate";

export const isExternal = ({ agent_id }: Pick<Chat, "agent_id">) => agent_id !== ownAgent;

export const titleOf = ({ title }: { title: string }) => title || "New chat";

/** The parameters for a chat, asking for a reply without its messages. */
export const withoutMessages = (id: string) => ({ params: { path: { id }, query: { messages: false } } });

export function useChats(archived = false) {
  return usePages(["chats", "list", archived], (cursor) =>
    api.GET("/chat/sessions", { params: { query: { archived: archived ? "true" : "false", cursor } } }),
  );
}

export const useChat = (id: string) =>
  useQuery({
    queryKey: ["chats", id, "summary"],
    queryFn: () => data(api.GET("/chat/sessions/{id}", withoutMessages(id))),
  });

/** Reads the end of a chat, or all from a search's match on, and after that only what has changed. */
export function useTranscript(id: string, from?: number) {
  const queryKey = ["chats", id, "timeline", from];
  const known = () => cache.getQueryData<Transcript>(queryKey);
  const read = (query: { after_sequence?: number; from_sequence?: number; before?: number }) =>
    data(api.GET("/chat/sessions/{id}/timeline", { params: { path: { id }, query } }));
  const transcript = useQuery({
    queryKey,
    async queryFn() {
      const changes = await read({ after_sequence: known()?.sequence, from_sequence: known() ? undefined : from });
      return applyChanges(known(), changes);
    },
    structuralSharing: false,
  });
  // A query key has one topic, so a second query refreshes the first on each event of the latest run.
  const runId = transcript.data?.run?.id;
  useQuery({
    queryKey: ["run", runId, "chat"],
    queryFn: () => refresh("chats", id, "timeline").then(() => null),
    enabled: !!runId,
  });
  const older = useMutation({
    mutationFn: (before: number) => read({ before }),
    onSuccess: (page, before) =>
      cache.setQueryData<Transcript>(queryKey, (now) => now && prependPage(now, page, before)),
  });
  return { transcript, older };
}

/** Searches all history, or one chat's, once the typing has paused. */
export function useSearch(typed: string, chat_id?: string) {
  const q = useDebounced(typed.trim().slice(0, 1000), 120);
  const query = useQuery({
    queryKey: ["search", q, chat_id],
    queryFn: () => data(api.GET("/search", { params: { query: { q, chat_id } } })),
    enabled: q !== "",
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const hits = (typed.trim() && q && query.data) || [];
  return {
    hits,
    error: query.error,
    retry: query.refetch,
    finished: q === typed.trim().slice(0, 1000) && !query.isFetching,
  };
}

/** A chat's changes and messages go one at a time, so that a message has the settings chosen before it. */
export const chatMutationScope = (id: string) => ({ id: `chat.${id}` });

export const useConfigureChat = (id: string) =>
  useMutation({
    mutationFn: (settings: Api["SessionSettings"]) =>
      api.PATCH("/chat/sessions/{id}/settings", { ...withoutMessages(id), body: settings }),
    onSuccess: () => refresh("chats", id),
    scope: chatMutationScope(id),
  });

/** Ends the chat's terminals and other processes. */
export const useCloseChat = (id: string, onSuccess?: () => void) =>
  useMutation({ mutationFn: () => api.POST("/chat/sessions/{id}/close", withoutMessages(id)), onSuccess });

export const useUpdateLabels = (id: string) =>
  useMutation({
    mutationFn: (labels: Api["SessionLabels"]) =>
      api.PATCH("/chat/sessions/{id}", { ...withoutMessages(id), body: labels }),
  });

export const useRetractMessage = (id: string) =>
  useMutation({
    mutationFn: (message_id: string) =>
      api.DELETE("/chat/sessions/{id}/messages/{message_id}", { params: { path: { id, message_id } } }),
  });

export const deleteChat = (id: string, discard = false) =>
  api.DELETE("/chat/sessions/{id}", { params: { ...byId(id).params, query: { discard } } });
