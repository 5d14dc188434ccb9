import { useMutation } from "@tanstack/react-query";
import { KeyRound, RefreshCw, Server } from "lucide-react";
import { useState } from "react";
import { api, byId } from "../../api/client";
import { useAddProvider, useImportableKeys, useLocalServers, useProviderPresets } from "../../api/queries/models";
import { useSettings } from "../../api/queries/settings";
import { count, joinFacts } from "../../lib/format";
import { Button } from "../../ui/base/Button";
import { Field, Form, Input, Options, SegmentedControl, Select } from "../../ui/base/Field";
import { ErrorNotice, Loaded } from "../../ui/base/Notice";
import { Badge, List, Row, Section } from "../../ui/base/Page";
import { ByKey } from "./ByKey";
import { ProviderOptions } from "./ProviderOptions";
import { changeOf, draftOf } from "./draft";

/** The ways to add a provider. None is saved until it has listed its models. */
export function Connect({ onDone }: { onDone?: () => void }) {
  const [method, setMethod] = useState<"key" | "url">("key");
  return (
    <>
      <LocalServers onDone={onDone} />
      <FoundKeys onDone={onDone} />
      <Section
        title="Or connect with a key or a URL"
        action={
          <SegmentedControl
            label="How to connect"
            value={method}
            options={{ key: "Cloud provider", url: "Custom URL" }}
            onChange={setMethod}
          />
        }
      >
        <div className="rounded-lg border bg-card p-4">
          {method === "key" ? <ByKey onDone={onDone} /> : <ByUrl onDone={onDone} />}
        </div>
      </Section>
    </>
  );
}

function LocalServers({ onDone }: { onDone?: () => void }) {
  const servers = useLocalServers();
  const add = useAddProvider(onDone);
  const again = (
    <Button variant="quiet" small icon={RefreshCw} busy={servers.isFetching} onClick={() => void servers.refetch()}>
      Look again
    </Button>
  );
  return (
    <Section title="On this computer" action={again}>
      <Loaded query={servers}>
        {(all) => {
          const running = all.filter((server) => server.status === "running");
          return (
            <List>
              {running.length === 0 && (
                <Row
                  icon={<Server className="text-soft" />}
                  title="No model server is running"
                  detail={`Start ${new Intl.ListFormat("en", { type: "disjunction" }).format(all.map((s) => s.name))}, then look again.`}
                />
              )}
              {running.map(({ preset_id, name, base_url, models, added }) => (
                <Row
                  key={preset_id}
                  icon={<Server className="text-good" />}
                  title={name}
                  detail={
                    models.length
                      ? joinFacts(count(models.length, "model"), models.slice(0, 3).join(", "))
                      : "It has no models yet. Download one there, then look again."
                  }
                >
                  {added ? (
                    <Badge tone="good">Connected</Badge>
                  ) : (
                    <Button
                      variant="primary"
                      busy={add.isPending && add.variables.preset_id === preset_id}
                      onClick={() => add.mutate({ preset_id, base_url })}
                    >
                      Use {name}
                    </Button>
                  )}
                </Row>
              ))}
            </List>
          );
        }}
      </Loaded>
      <ErrorNotice inSettings error={add.error} retry={() => add.variables && add.mutate(add.variables)} />
    </Section>
  );
}

function FoundKeys({ onDone }: { onDone?: () => void }) {
  const keys = useImportableKeys().data ?? [];
  const providers = useSettings().data?.providers ?? [];
  const importKey = useMutation({
    async mutationFn(preset_id: string) {
      const body = { import_key: true, verify: true };
      const keyless = providers.find((provider) => provider.preset_id === preset_id && !provider.locked);
      if (keyless) await api.PATCH("/settings/providers/{id}", { ...byId(keyless.id), body });
      else await api.POST("/settings/providers", { body: { ...body, preset_id } });
    },
    onSuccess: onDone,
  });
  if (keys.length === 0) return null;
  return (
    <Section title="Keys in your environment" about="None is used until you import it.">
      <List>
        {keys.map(({ preset_id, name, variable, added }) => (
          <Row key={preset_id} icon={<KeyRound className="text-soft" />} title={name} detail={<code>{variable}</code>}>
            {added ? (
              <Badge tone="good">Connected</Badge>
            ) : (
              <Button
                busy={importKey.isPending && importKey.variables === preset_id}
                onClick={() => importKey.mutate(preset_id)}
              >
                Import the key
              </Button>
            )}
          </Row>
        ))}
      </List>
      <ErrorNotice
        inSettings
        error={importKey.error}
        retry={() => importKey.variables && importKey.mutate(importKey.variables)}
      />
    </Section>
  );
}

function ByUrl({ onDone }: { onDone?: () => void }) {
  const presets = useProviderPresets().data?.filter((preset) => preset.kind === "local") ?? [];
  const [server, setServer] = useState("");
  const [draft, setDraft] = useState(draftOf());
  const add = useAddProvider(onDone);
  const connect = () => add.mutate({ ...changeOf(draft), preset_id: server });
  const choose = (id: string) => {
    const urlOf = (wanted: string) => presets.find((preset) => preset.id === wanted)?.base_url ?? "";
    if (draft.base_url === urlOf(server)) setDraft({ ...draft, base_url: urlOf(id) });
    setServer(id);
  };
  return (
    <Form className="flex flex-col gap-3" onSubmit={connect}>
      <div className="flex items-end gap-3">
        <Field label="Server" className="w-32 shrink-0">
          <Select value={server} onChange={(event) => choose(event.target.value)}>
            <option value="">Any</option>
            <Options of={presets} />
          </Select>
        </Field>
        <Field label="Base URL" className="flex-3">
          <Input
            required
            placeholder="http://localhost:8000/v1"
            value={draft.base_url}
            onChange={(event) => setDraft({ ...draft, base_url: event.target.value })}
          />
        </Field>
        <Field label="API key" className="flex-2">
          <Input
            type="password"
            placeholder="If it needs one"
            value={draft.api_key}
            onChange={(event) => setDraft({ ...draft, api_key: event.target.value })}
          />
        </Field>
        <Button type="submit" busy={add.isPending}>
          Connect
        </Button>
      </div>
      <ErrorNotice inSettings error={add.error} retry={connect} />
      <div className="-mb-2">
        <ProviderOptions fresh draft={draft} onChange={setDraft} />
      </div>
    </Form>
  );
}
