import { useMutation } from "@tanstack/react-query";
import { Plus, X } from "lucide-react";
import { useState } from "react";
import { policies, saveServer, type Server } from "../../api/queries/mcp";
import { Button } from "../../ui/base/Button";
import { Dialog, SubmitButtons } from "../../ui/base/Dialog";
import { Disclosure } from "../../ui/base/Disclosure";
import { Checkbox, Field, Form, Input, Options, SegmentedControl, Select, Textarea } from "../../ui/base/Field";
import { ErrorNotice } from "../../ui/base/Notice";
import { binder } from "../../ui/base/bind";
import { KeepCredentials } from "../../ui/forms/KeepCredentials";
import { ConfinementSwitch } from "../../ui/mcp/Confinement";
import { blank, draftOf, settingsFrom, type Draft, type Pair } from "./draft";

interface Props {
  server?: Server;
  onSaved: (id: string) => void;
  onClose: () => void;
}

export function ServerDialog({ server, onSaved, onClose }: Props) {
  const [draft, setDraft] = useState(() => draftOf(server ?? blank));
  const saving = useMutation({
    mutationFn: async (consent: { keep_credentials?: true }) =>
      saveServer({ ...settingsFrom(draft, server ?? blank), ...consent }, server?.id),
    onSuccess({ id }) {
      onSaved(id);
      onClose();
    },
  });
  const change = (fields: Partial<Draft>) => {
    if (!saving.isPending) saving.reset();
    setDraft({ ...draft, ...fields });
  };
  const bind = binder(draft, change);
  const local = draft.kind === "command";
  return (
    <Dialog title={server ? `Edit ${server.name}` : "Add an MCP server"} onClose={onClose}>
      <Form onSubmit={() => saving.mutate({})}>
        <div className="flex items-end gap-3">
          <Field label="Name" className="flex-1">
            <Input required placeholder="github" {...bind("name")} />
          </Field>
          <SegmentedControl
            label="Kind of server"
            value={draft.kind}
            options={{ command: "Program", url: "Web address" }}
            onChange={(kind) => change({ kind })}
          />
        </div>
        {local ? (
          <>
            <Field label="Command">
              <Input required className="font-mono" placeholder="npx" {...bind("command")} />
            </Field>
            <Field label="Arguments" hint="One on each line. ${workspaceFolder} stands for the task's folder.">
              <Textarea rows={2} spellCheck={false} className="font-mono" {...bind("args")} />
            </Field>
            <Pairs noun="variable" pairs={draft.env} onChange={(env) => change({ env })} />
          </>
        ) : (
          <>
            <Field label="URL">
              <Input required placeholder="https://example.com/mcp" {...bind("url")} />
            </Field>
            <Pairs noun="header" pairs={draft.headers} onChange={(headers) => change({ headers })} />
          </>
        )}
        <Field label="Calls to its tools">
          <Select {...bind("policy")}>
            <Options of={policies} />
          </Select>
        </Field>
        {local && <ConfinementSwitch confined={draft.confined} onChange={(confined) => change({ confined })} />}
        <Checkbox
          label="On for every task and chat"
          hint="Otherwise only for those in which you pick it."
          checked={draft.always}
          onChange={(always) => change({ always })}
        />
        <Disclosure id="mcp-advanced" summary={<span className="font-medium">Advanced</span>}>
          <div className="grid grid-cols-2 gap-3">
            <Field label="Seconds to start" hint="A first start may install it.">
              <Input inputMode="numeric" placeholder="120" {...bind("seconds")} />
            </Field>
            {local ? (
              <Field label="Starts in">
                <Input placeholder="Your home folder" {...bind("cwd")} />
              </Field>
            ) : (
              <>
                <Field label="OAuth scopes">
                  <Input placeholder="As the server asks" {...bind("scopes")} />
                </Field>
                <Field label="OAuth client ID" hint="Only if its makers gave you one.">
                  <Input {...bind("clientId")} />
                </Field>
                <Field label="OAuth client secret">
                  <Secret pair={draft.clientSecret} onChange={(clientSecret) => change({ clientSecret })} />
                </Field>
                <Field label="Callback port" hint={`http://127.0.0.1:${draft.port || "PORT"}/callback`}>
                  <Input inputMode="numeric" placeholder="Any" {...bind("port")} />
                </Field>
              </>
            )}
          </div>
        </Disclosure>
        <ErrorNotice error={saving.error} inSettings>
          <KeepCredentials error={saving.error} onConfirm={() => saving.mutate({ keep_credentials: true })} />
        </ErrorNotice>
        <SubmitButtons onClose={onClose} busy={saving.isPending}>
          Save and test
        </SubmitButtons>
      </Form>
    </Dialog>
  );
}

function Secret({ pair, label, onChange }: { pair: Pair; label?: string; onChange: (pair: Pair) => void }) {
  return (
    <Input
      aria-label={label}
      type={/^\$\w*$/.test(pair.value) ? "text" : "password"}
      placeholder={pair.stored ? "Stored; type to replace" : "Value"}
      value={pair.value}
      onChange={(event) => onChange({ ...pair, value: event.target.value })}
    />
  );
}

function Pairs({ noun, pairs, onChange }: { noun: string; pairs: Pair[]; onChange: (pairs: Pair[]) => void }) {
  return (
    <div className="flex flex-col gap-2">
      {pairs.map((pair, i) => (
        <div key={i} className="grid grid-cols-[2fr_3fr_auto] gap-2">
          <Input
            aria-label={`Name of ${noun} ${i + 1}`}
            placeholder="Name"
            className="font-mono"
            readOnly={pair.stored}
            value={pair.name}
            onChange={(event) => onChange(pairs.with(i, { ...pair, name: event.target.value }))}
          />
          <Secret pair={pair} label={`Value of ${noun} ${i + 1}`} onChange={(next) => onChange(pairs.with(i, next))} />
          <Button
            variant="quiet"
            icon={X}
            aria-label={`Remove ${noun} ${i + 1}`}
            onClick={() => onChange(pairs.toSpliced(i, 1))}
          />
        </div>
      ))}
      <div className="flex items-center gap-3">
        <Button small icon={Plus} onClick={() => onChange([...pairs, { name: "", value: "" }])}>
          Add {noun}
        </Button>
        <p className="text-xs text-soft">Values go to the key store. $NAME reads your environment.</p>
      </div>
    </div>
  );
}
