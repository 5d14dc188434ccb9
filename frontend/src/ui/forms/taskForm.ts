import { Fault } from "../../api/fault";
import { isExternal } from "../../api/queries/chats";
import { entriesOf } from "../../api/queries/mcp";
import type { Api } from "../../api/types";
import { dollars, parseDollars } from "../../lib/format";
import { blankAgent, externalFields } from "./agentForm";
import { storedForm } from "./storedForm";

/** The new-task form, as typed. */
export const blankForm = {
  ...blankAgent,
  kind: "agent_loop" as "agent_loop" | "shell" | "git" | "file",
  /** The prompt, the command, or the file's content. */
  text: "",
  filePath: "",
  append: false,
  folder: "",
  projectId: "",
  isolated: true,
  network: false,
  packages: false,
  mode: "ask" as "ask" | "auto" | "plan" | "qa",
  provider: "",
  model: "",
  effort: "",
  presetId: "",
  ceiling: "",
  check: "",
  /** The names of saved MCP servers. */
  servers: [] as string[],
};

export type TaskForm = typeof blankForm;

/** The new-task form. A project's page fills it in too. */
export const newTaskForm = storedForm("new-task", blankForm);

/** The form without what its kind or its agent does not take. That stays stored, for when they change back. */
export function applicable(form: TaskForm): TaskForm {
  if (form.kind !== "agent_loop") return { ...form, ...blankAgent };
  if (!isExternal(form)) return form;
  return { ...form, ...externalFields(form), effort: "", mode: form.mode === "qa" ? "plan" : form.mode };
}

/** The part of a task that decides what it is allowed. */
export function permissionsOf(form: TaskForm): Api["TaskDraft"] {
  const agent = form.kind === "agent_loop";
  const who = isExternal(form)
    ? { execution_kind: "external_agent", agent_id: form.agent_id }
    : { execution_kind: form.kind };
  const place = { ...who, working_directory: form.folder.trim() };
  if (agent && form.mode === "qa") return { ...place, workflow_mode: "qa" };
  const presetId = agent ? form.presetId : "";
  return {
    ...place,
    workspace_mode: form.isolated ? "persistent" : "in_place",
    approval_mode: agent ? form.mode : "ask",
    agent_preset_id: presetId,
    sandbox_network: form.network && !presetId && form.kind !== "file",
    install_packages: form.packages && !presetId && form.kind !== "file",
  };
}

/** A blank id would select the project's work policy, which the form does not show. */
export const noPolicy = "none";

/** Planning and QA call no MCP server. */
export const usesServers = (form: TaskForm) => form.kind === "agent_loop" && form.mode !== "qa" && form.mode !== "plan";

export function specOf(form: TaskForm, maxModelCalls?: number): Api["Spec"] {
  // The API would make an empty copy, in which the agent finds nothing.
  if (!form.folder.trim() && !form.projectId)
    throw new Fault("invalid_request", "The task has no folder.", "Choose the one that it is to work on.");
  const permissions = { ...permissionsOf(form), project_id: form.projectId };
  switch (form.kind) {
    case "shell":
      return { ...permissions, shell_command: form.text };
    case "git":
      return { ...permissions, git_command: form.text };
    case "file":
      return {
        ...permissions,
        file_path: form.filePath,
        file_content: form.text,
        file_operation: form.append ? "append" : "write",
      };
    case "agent_loop":
      return {
        ...permissions,
        agent_preset_id: permissions.agent_preset_id || noPolicy,
        prompt: form.text,
        requested_provider: form.provider,
        requested_model: form.model,
        reasoning_effort: form.effort || undefined,
        ...(!isExternal(form) && { max_model_calls: maxModelCalls, max_corrections: 3 }),
        check_command: form.mode === "qa" ? undefined : form.check.trim(),
        mcp_servers: usesServers(form) ? entriesOf(form.servers) : undefined,
        budget_micros_usd: ceilingOf(form.ceiling),
      };
  }
}

/** Blank is 0, for no ceiling. One that cannot be read must not become that. */
export function ceilingOf(typed: string): number {
  if (!typed.trim()) return 0;
  const micros = parseDollars(typed);
  if (!micros)
    throw new Fault(
      "invalid_ceiling",
      `The cost ceiling “${typed}” is not an amount above zero.`,
      "Write it in dollars, such as 2.50.",
    );
  return micros;
}

/** A ceiling as its field shows it. No ceiling is blank. */
export const ceilingText = (micros?: number) => (micros ? dollars(micros).slice(1) : "");
