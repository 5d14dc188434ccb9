import { Fault } from "../../api/fault";
import type { Api } from "../../api/types";

const redacted = "[redacted]";

/** A variable or a header. One that is stored keeps its value until another is typed. */
export interface Pair {
  name: string;
  value: string;
  stored?: boolean;
}

const pairOf = (name: string, value: string): Pair =>
  value === redacted ? { name, value: "", stored: true } : { name, value };

const valueOf = ({ value, stored }: Pair) => (stored && !value ? redacted : value);

const pairsOf = (values: Record<string, string> = {}) =>
  Object.entries(values).map(([name, value]) => pairOf(name, value));

function valuesOf(pairs: Pair[]): Record<string, string> {
  const filled = pairs.filter((pair) => pair.name.trim() || pair.value);
  const names = filled.map((pair) => pair.name.trim());
  const twice = names.find((name, i) => names.indexOf(name) !== i);
  if (twice) throw new Fault("invalid_request", `${twice} is given twice.`, "Remove one of them.");
  return Object.fromEntries(filled.map((pair) => [pair.name.trim(), valueOf(pair)]));
}

function numberOf(typed: string, what: string): number | undefined {
  if (!typed.trim()) return undefined;
  if (!(Number(typed) > 0))
    throw new Fault("invalid_request", `${what} must be a number above zero.`, "Correct it, or leave it empty.");
  return Number(typed);
}

export const blank: Api["ServerSettings"] = { name: "", always_on: true, approval_policy: "require_approval" };

/** A server's form, as typed. */
export const draftOf = (server: Api["ServerSettings"]) => ({
  name: server.name,
  kind: (server.url ? "url" : "command") as "url" | "command",
  command: server.command ?? "",
  args: (server.args ?? []).join("\n"),
  cwd: server.cwd ?? "",
  env: pairsOf(server.env),
  confined: !!server.confined,
  url: server.url ?? "",
  headers: pairsOf(server.headers),
  policy: server.approval_policy || "auto",
  always: !!server.always_on,
  seconds: server.timeout_ms ? String(server.timeout_ms / 1000) : "",
  clientId: server.oauth?.client_id ?? "",
  clientSecret: pairOf("", server.oauth?.client_secret ?? ""),
  port: String(server.oauth?.callback_port ?? ""),
  scopes: (server.oauth?.scopes ?? []).join(" "),
});

export type Draft = ReturnType<typeof draftOf>;

export function settingsFrom(draft: Draft, old: Api["ServerSettings"]): Api["ServerSettings"] {
  const seconds = numberOf(draft.seconds, "The time limit");
  const common = {
    name: draft.name,
    approval_policy: draft.policy,
    tool_policies: old.tool_policies,
    always_on: draft.always,
    timeout_ms: seconds && Math.ceil(seconds * 1000),
  };
  if (draft.kind === "url") {
    const client_id = draft.clientId.trim();
    const oauth = {
      client_id,
      client_secret: client_id ? valueOf(draft.clientSecret) : draft.clientSecret.value,
      callback_port: numberOf(draft.port, "The callback port"),
      scopes: draft.scopes.split(/\s+/).filter(Boolean),
    };
    return { ...common, url: draft.url, headers: valuesOf(draft.headers), oauth };
  }
  // Untouched arguments stay exact, even those that a list of lines cannot hold.
  let args = draft.args === draftOf(old).args ? (old.args ?? []) : draft.args.split("\n").filter((line) => line.trim());
  let command = draft.command.trim();
  if (args.length === 0 && /^[\w.-]+\s[^"']*$/.test(command)) {
    // A whole command line was pasted into the command's field.
    [command = "", ...args] = command.split(/\s+/);
  }
  return { ...common, command, args, cwd: draft.cwd, env: valuesOf(draft.env), confined: draft.confined };
}
