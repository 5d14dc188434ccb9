import { ShieldOff } from "lucide-react";
import { describeToolKind, useAgent } from "../../api/queries/agents";
import { useRuns } from "../../api/queries/runs";
import type { Api } from "../../api/types";
import { duration } from "../../lib/format";
import { useNow } from "../../lib/time";
import { Disclosure } from "../base/Disclosure";
import { Options, Select } from "../base/Field";
import { Json } from "../text/Code";
import { VisibleText } from "../text/VisibleText";

export type Scope = Exclude<NonNullable<Api["Answer"]["scope"]>, "folder">;

/** All of a step's input, where the card shows only a part of it. */
export function AgentInput({ review }: { review: Api["Review"] }) {
  const { arguments: input, preview } = review.calls[0] ?? {};
  const others = Object.keys(input ?? {}).some((name) => name !== "command");
  if (!others || !(preview?.command || preview?.changes)) return null;
  return (
    <Disclosure id={`${review.approval_id}/input`} summary={<span className="text-soft">All that the agent sent</span>}>
      <Json value={input} />
    </Disclosure>
  );
}

/** Warns that an unconfined agent takes the step itself. */
export function UnconfinedNote({ permission }: { permission: Api["Permission"] }) {
  return (
    <p className="flex gap-2 text-soft">
      <ShieldOff className="mt-[3px] text-warn" />
      <span>
        {permission.adapter_name} does this itself, outside the sandbox, with all your rights. It works in{" "}
        <code className="text-xs">
          <VisibleText text={permission.workspace} />
        </code>
      </span>
    </p>
  );
}

/** An agent on its own sign-in shares its sandbox with its commands, and so its vendor's hosts too. */
export function VendorHosts({ approval }: { approval: Api["Approval"] }) {
  const agent = useAgent(approval.permission?.adapter_id);
  const run = useRuns(approval.task_id).data?.find(({ id }) => id === approval.run_id);
  if (!agent?.confined || !run || run.requested_model) return null;
  const hosts = [...agent.vendor_hosts, ...(agent.access.hosts ?? [])];
  if (hosts.length === 0) return null;
  return <p className="-mt-2 pl-6 text-soft">For its own sign-in, it also reaches {hosts.join(", ")}.</p>;
}

/** Chooses which later requests the answer also applies to. */
export function ScopeSelect({
  permission,
  value,
  onChange,
}: {
  permission: Api["Permission"];
  value: Scope;
  onChange: (scope: Scope) => void;
}) {
  const all = `All requests to ${describeToolKind(permission)}`;
  const scopes: Record<Scope, string> = {
    once: "Only this request",
    session: `${all}, in this ${permission.session_id.startsWith("chat_") ? "chat" : "task"}`,
    workspace_tool: `${all}, in this folder`,
    adapter_tool: `${all}, everywhere`,
  };
  return (
    <Select
      aria-label="The answer holds for"
      className="min-w-0"
      value={value}
      onChange={(event) => onChange(event.target.value as Scope)}
    >
      <Options of={scopes} />
    </Select>
  );
}

/** The agent's options for allowing a request. None, if it has a single "allow once". */
export function choicesOf(permission?: Api["Permission"]): Api["PermissionOption"][] {
  const allowing = permission?.acp_options.filter(({ kind }) => kind.startsWith("allow_")) ?? [];
  const once = allowing.filter(({ kind }) => kind === "allow_once");
  if (once.length === 1) return [];
  return once.length > 1 ? once : allowing;
}

export function OptionSelect({
  choices,
  value,
  onChange,
}: {
  choices: Api["PermissionOption"][];
  value?: string;
  onChange: (id: string) => void;
}) {
  return (
    <Select
      aria-label="The agent's option"
      className="min-w-0"
      value={value}
      onChange={(event) => onChange(event.target.value)}
    >
      {choices.map(({ option_id, name }) => (
        <option key={option_id} value={option_id}>
          {name}
        </option>
      ))}
    </Select>
  );
}

export function Expiry({ at }: { at: string }) {
  const left = Math.max(Math.ceil((Date.parse(at) - useNow(1000)) / 1000), 1);
  return <p className="text-soft">With no answer, it is rejected in {duration(left * 1000)}.</p>;
}
