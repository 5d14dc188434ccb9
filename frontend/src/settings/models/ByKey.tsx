import { useState } from "react";
import { useAddProvider, useProviderPresets } from "../../api/queries/models";
import { Button } from "../../ui/base/Button";
import { Field, Form, Input, Options, Select } from "../../ui/base/Field";
import { ErrorNotice } from "../../ui/base/Notice";
import { binder } from "../../ui/base/bind";
import { KeyCommandField } from "./ProviderOptions";
import { draftOf, splitList } from "./draft";

/** What the clouds' own consoles call the things that the form asks for. */
const clouds: Record<string, { address: string; models: string; keyCommand?: string } | undefined> = {
  azure: {
    address: "The endpoint or the target URI, as the portal shows it.",
    models: "The names of your deployments. Separate with commas.",
    keyCommand: "az account get-access-token --resource https://ai.azure.com --query accessToken -o tsv",
  },
  bedrock: {
    address: "With your region. For other models than Claude, end it in /v1.",
    models: "Ids such as anthropic.claude-sonnet-5. Separate with commas.",
  },
  vertex: {
    address: "With your project and location. For Claude, end it in /publishers/anthropic.",
    models: "Ids such as google/gemini-2.5-pro. Separate with commas.",
    keyCommand: "gcloud auth print-access-token",
  },
};

/** Connects a cloud provider. A vendor needs only its key, and a cloud also the account's address and models. */
export function ByKey({ onDone }: { onDone?: () => void }) {
  const presets = useProviderPresets().data?.filter((preset) => preset.kind === "cloud") ?? [];
  const [chosen, setChosen] = useState<string>();
  const [draft, setDraft] = useState(draftOf());
  const bind = binder(draft, (fields) => setDraft({ ...draft, ...fields }));
  const add = useAddProvider(onDone);
  const preset = presets.find(({ id }) => id === chosen) ?? presets[0];
  const cloud = clouds[preset?.id ?? ""];
  const account = { base_url: draft.base_url.trim(), models: splitList(draft.models), key_command: draft.key_command };
  const connect = () => add.mutate({ preset_id: preset?.id, api_key: draft.api_key.trim(), ...(cloud && account) });
  const submit = (
    <Button type="submit" className="self-end" busy={add.isPending}>
      Connect
    </Button>
  );
  return (
    <Form onSubmit={connect}>
      <div className="flex items-end gap-3">
        <Field label="Provider" className="w-44">
          <Select value={preset?.id} onChange={(event) => setChosen(event.target.value)}>
            <Options of={presets} />
          </Select>
        </Field>
        <Field label="API key" className="flex-1">
          <Input type="password" required={!cloud || !draft.key_command.trim()} {...bind("api_key")} />
        </Field>
        {!cloud && submit}
      </div>
      {cloud && (
        <>
          <Field label="Address" hint={cloud.address}>
            <Input required placeholder={preset?.address_example} {...bind("base_url")} />
          </Field>
          <Field label="Models" hint={cloud.models}>
            <Input {...bind("models")} />
          </Field>
          <KeyCommandField placeholder={cloud.keyCommand} {...bind("key_command")} />
          {submit}
        </>
      )}
      <ErrorNotice inSettings error={add.error} retry={connect} />
    </Form>
  );
}
