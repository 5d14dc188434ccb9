import { isExternal, type Chat } from "../../api/queries/chats";
import type { Api } from "../../api/types";
import { blankAgent, externalFields } from "./agentForm";
import { storedForm } from "./storedForm";
import { ceilingOf, ceilingText } from "./taskForm";

/** A chat's settings, as typed. */
export const blankForm = {
  ...blankAgent,
  provider: "",
  model: "",
  reasoning_effort: "",
  approval_mode: "ask" as Chat["approval_mode"],
  tools_enabled: true,
  folder: "",
  projectId: "",
  isolated: false,
  presetId: "",
  ceiling: "",
  check: "",
  rtk: false,
  packages: false,
  instructions: "",
  servers: [] as Api["MCPServer"][],
};

export type ChatForm = typeof blankForm;

/** The new-chat form. A project's page fills it in too. */
export const newChatForm = storedForm("new-chat", blankForm);

/** The form without what its agent does not take. That stays stored, for when Hecate's own is chosen again. */
export const applicable = (form: ChatForm): ChatForm =>
  isExternal(form) ? { ...form, ...externalFields(form), reasoning_effort: "", rtk: false, tools_enabled: true } : form;

export const formOf = (chat: Chat): ChatForm => ({
  ...blankForm,
  agent_id: chat.agent_id,
  agentProvider: chat.provider ?? "",
  agentModel: chat.model ?? "",
  provider: chat.provider ?? "",
  model: chat.model ?? "",
  reasoning_effort: chat.reasoning_effort ?? "",
  approval_mode: chat.approval_mode,
  folder: chat.folder ?? "",
  isolated: chat.workspace_mode !== "in_place",
  presetId: chat.agent_preset_id ?? "",
  ceiling: ceilingText(chat.budget_micros_usd),
  check: chat.check_command ?? "",
  rtk: chat.rtk_enabled,
  packages: !!chat.install_packages,
  instructions: chat.system_prompt ?? "",
  servers: chat.mcp_servers ?? [],
});

export const workspaceOf = (form: ChatForm): Api["SessionSettings"] =>
  form.folder.trim()
    ? { workspace: form.folder.trim(), workspace_mode: form.isolated ? "persistent" : "in_place" }
    : {};

export const limitsOf = (form: ChatForm): Api["SessionSettings"] => ({
  budget_micros_usd: ceilingOf(form.ceiling),
  check_command: form.check.trim(),
  rtk_enabled: form.rtk,
  install_packages: form.packages && !form.presetId,
  system_prompt: form.instructions,
  mcp_servers: form.servers,
});
