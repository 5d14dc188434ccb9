import { useState } from "react";
import { useSetAgentAccess, type Agent } from "../../api/queries/agents";
import { useSettings } from "../../api/queries/settings";
import { count, joinFacts } from "../../lib/format";
import { Button } from "../../ui/base/Button";
import { Confirm } from "../../ui/base/Dialog";
import { Disclosure } from "../../ui/base/Disclosure";
import { Checkbox, Field, Form, Textarea } from "../../ui/base/Field";
import { ErrorNotice } from "../../ui/base/Notice";
import { binder } from "../../ui/base/bind";

const signInNotes = {
  none: "It reads your sign-in, and cannot change it.",
  offered: "It reads your sign-in, and cannot renew it. Sign in makes a separate one for Hecate, which it can.",
  made: "It uses a separate sign-in for Hecate. Signing out removes only that one.",
};

/** Whether an agent is confined, and what it may reach in every folder. */
export function AgentAccess({ agent }: { agent: Agent }) {
  const { hosts = [], folders = [] } = agent.access;
  const summary = agent.confined
    ? joinFacts(
        "Runs in the sandbox",
        hosts.length > 0 && count(hosts.length, "extra host"),
        folders.length > 0 && count(folders.length, "extra folder"),
      )
    : "Runs outside the sandbox, with all your rights";
  return (
    <Disclosure id={`agent-access/${agent.id}`} summary={<span className="text-soft">{summary}</span>}>
      <div className="flex flex-col gap-4 pt-1 pb-2">
        <Confinement agent={agent} />
        {agent.confined && <Reach agent={agent} />}
      </div>
    </Disclosure>
  );
}

function Confinement({ agent }: { agent: Agent }) {
  const noSandbox = useSettings().data?.sandbox.kind === "none";
  const [confirming, setConfirming] = useState(false);
  const save = useSetAgentAccess(agent, () => setConfirming(false));
  return (
    <>
      <Checkbox
        label="Run it in the sandbox"
        hint={
          noSandbox
            ? "This computer has no sandbox, so no agent can be confined."
            : "It then has the limits of Hecate's own commands. Switching ends its running processes."
        }
        disabled={noSandbox}
        checked={agent.confined}
        onChange={(confine) => (confine ? save.mutate({ unconfined: false }) : setConfirming(true))}
      />
      {confirming ? (
        <Confirm
          title={`Run ${agent.name} outside the sandbox?`}
          verb="Run it unconfined"
          action={{ ...save, mutate: () => save.mutate({ unconfined: true }) }}
          onClose={() => setConfirming(false)}
        >
          It and its commands could then read your keys, change any file of yours and use the network, in every chat and
          task. A rewind does not undo what it does outside the project, and Plan and Auto no longer work for it. What
          it is doing now is ended.
        </Confirm>
      ) : (
        <ErrorNotice error={save.error} />
      )}
    </>
  );
}

const linesOf = (text: string) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

function Reach({ agent }: { agent: Agent }) {
  const { hosts = [], folders = [] } = agent.access;
  const [edits, setEdits] = useState<Partial<Record<"hosts" | "folders", string>>>();
  const form = { hosts: hosts.join("\n"), folders: folders.join("\n"), ...edits };
  const bind = binder(form, (fields) => setEdits({ ...edits, ...fields }));
  const save = useSetAgentAccess(agent, () => setEdits(undefined));
  const list = { rows: 2, spellCheck: false, className: "font-mono text-xs" };
  return (
    <Form onSubmit={() => save.mutate({ hosts: linesOf(form.hosts), folders: linesOf(form.folders) })}>
      <p className="text-soft">
        {agent.vendor_hosts.length > 0 ? (
          <>
            With its own sign-in it reaches <code className="text-xs">{agent.vendor_hosts.join(", ")}</code>.
          </>
        ) : (
          "Hecate does not know its vendor's hosts. To use its own sign-in, add them here."
        )}
      </p>
      {!agent.custom && <p className="-mt-2 text-soft">{signInNotes[agent.separate_sign_in ?? "none"]}</p>}
      <div className="grid grid-cols-2 gap-3">
        <Field label="Extra hosts" hint="One on each line. Only with its own sign-in.">
          <Textarea {...list} placeholder="api.example.com" {...bind("hosts")} />
        </Field>
        <Field label="Extra folders" hint="One on each line. It can only read them.">
          <Textarea {...list} placeholder="~/tools" {...bind("folders")} />
        </Field>
      </div>
      <ErrorNotice inSettings error={save.error} />
      <div className="flex items-center gap-3">
        <Button type="submit" disabled={!edits} busy={save.isPending}>
          Save
        </Button>
        <p className="text-xs text-soft">These hold in every folder. Taking one away ends its running processes.</p>
      </div>
    </Form>
  );
}
