import { useMutation, useQuery } from "@tanstack/react-query";
import { Slash } from "lucide-react";
import { refresh } from "../cache";
import { api, byId, data } from "../client";
import type { Api } from "../types";

export type Agent = Api["Adapter"];

/** Every agent that Hecate knows of. Listing them runs none. */
export const useAgents = () => useQuery({ queryKey: ["agents"], queryFn: () => data(api.GET("/agent-adapters")) });

export const useInstalledAgents = () => useAgents().data?.filter((agent) => agent.available) ?? [];

/** Absent for Hecate's own agent, and for one that has been removed. */
export const useAgent = (id?: string) => useAgents().data?.find((agent) => agent.id === id);

export const useAgentName = (id: string) => useAgent(id)?.name ?? "This agent";

/** Changes a part of an agent's access, and keeps the rest. */
export const useSetAgentAccess = ({ id, access }: Agent, onSuccess: () => void) =>
  useMutation({
    async mutationFn(change: Api["AgentAccess"]) {
      await api.PUT("/agent-adapters/{id}/access", { ...byId(id), body: { ...access, ...change } });
      await refresh("agents");
    },
    onSuccess,
  });

/** What is stored of a chat's external agent. Reading it starts nothing. */
export const useAgentSession = (chatId?: string) =>
  useQuery({
    queryKey: ["agent_sessions", chatId],
    queryFn: () => data(api.GET("/chat/sessions/{id}/agent", byId(chatId ?? ""))),
    enabled: !!chatId,
  });

/** The slash commands of a chat's external agent. */
export const useAgentCommands = (chatId?: string) =>
  useAgentSession(chatId).data?.available_commands.map(({ name, description = "" }) => ({
    name,
    about: description,
    icon: Slash,
  })) ?? [];

const toolKindLabels: Record<string, string> = {
  file_read: "read files",
  file_write: "change files",
  file_move: "move files",
  file_delete: "delete files",
  shell_exec: "run commands",
  network: "use the network",
  search: "search",
  think: "plan and delegate",
  mcp: "call MCP tools",
};

/** Words for what a grant of this kind allows. */
export const describeToolKind = ({
  tool_kind,
  sandboxed,
}: Pick<Api["Permission"], "sandboxed"> & { tool_kind: string }) =>
  `${toolKindLabels[tool_kind] ?? "take steps of no stated kind"}${sandboxed ? " in the sandbox" : ""}`;
