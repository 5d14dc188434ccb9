import { useAgent } from "../api/queries/agents";
import { isExternal } from "../api/queries/chats";
import { useSandbox } from "../api/queries/settings";
import { useDebounced } from "../lib/time";
import { Checkbox, Field, Textarea } from "../ui/base/Field";
import type { ChatForm } from "../ui/forms/chatForm";
import { CheckField } from "../ui/forms/CheckField";
import { PackagesField } from "../ui/forms/fields";
import { ServerPicker } from "../ui/mcp/ServerPicker";

/** The fields that a new chat and a chat's settings share. */
export interface FieldProps {
  form: ChatForm;
  change: (fields: Partial<ChatForm>) => void;
}

export function Rtk({ form, change }: FieldProps) {
  const sandbox = useSandbox().data;
  if (isExternal(form) || (!sandbox?.rtk_available && !form.rtk)) return null;
  return (
    <Checkbox
      label="Shorten output with RTK"
      hint={sandbox?.rtk_enabled ? "It is on for all work, in Settings." : "Saves tokens on Git and test output."}
      disabled={sandbox?.rtk_enabled}
      checked={form.rtk || !!sandbox?.rtk_enabled}
      onChange={(rtk) => change({ rtk })}
    />
  );
}

/** A work policy decides about the network itself, and an unconfined agent has it anyway. */
export function Packages({ form, change }: FieldProps) {
  if (useAgent(form.agent_id)?.confined === false || form.presetId) return null;
  return <PackagesField value={form.packages} onChange={(packages) => change({ packages })} />;
}

export function Servers({ form: { folder, servers }, change }: FieldProps) {
  // A server that was given whole through the API stays as it was given.
  const entryOf = (name: string) => servers.find((server) => server.name === name) ?? { name };
  return (
    <ServerPicker
      folder={useDebounced(folder, 300)}
      picked={servers.map(({ name = "" }) => name)}
      onChange={(names) => change({ servers: names.map(entryOf) })}
    />
  );
}

export function Instructions({ form, change }: FieldProps) {
  return (
    <>
      <CheckField folder={form.folder} value={form.check} onChange={(check) => change({ check })} />
      <Field
        label="Instructions"
        hint={isExternal(form) ? "The agent gets these when its session starts." : "The model has these in every turn."}
      >
        <Textarea
          rows={2}
          value={form.instructions}
          onChange={(event) => change({ instructions: event.target.value })}
        />
      </Field>
    </>
  );
}
