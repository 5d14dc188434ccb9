import { useMutation } from "@tanstack/react-query";
import { Cloud, Plus, RefreshCw, Server } from "lucide-react";
import { useState } from "react";
import { api, byId } from "../../api/client";
import { keyLocations, useProviderStatus } from "../../api/queries/models";
import type { Api } from "../../api/types";
import { count, joinFacts } from "../../lib/format";
import { Button } from "../../ui/base/Button";
import { Confirm, Dialog } from "../../ui/base/Dialog";
import { Locked } from "../../ui/base/Field";
import { Badge, List, Row, Section } from "../../ui/base/Page";
import { Catalog } from "./Catalog";
import { Connect } from "./Connect";
import { Defaults } from "./Defaults";
import { EditProvider } from "./EditProvider";
import { PriceCatalog } from "./PriceCatalog";
import { Prices } from "./Prices";
import { Routing } from "./Routing";

export function Models({ settings }: { settings: Api["Setup"] }) {
  const status = useProviderStatus();
  const [adding, setAdding] = useState(false);
  if (settings.providers.length === 0) return <Connect />;
  const actions = (
    <div className="flex gap-2">
      <Button variant="quiet" icon={RefreshCw} busy={status.isFetching} onClick={() => void status.refetch()}>
        Check again
      </Button>
      <Button icon={Plus} onClick={() => setAdding(true)}>
        Add a provider
      </Button>
    </div>
  );
  return (
    <>
      <Section title="Providers" about="Where your models come from." action={actions}>
        <List>
          {settings.providers.map((provider) => (
            <Provider
              key={provider.id}
              provider={provider}
              status={status.data?.find(({ id }) => id === provider.id)}
            />
          ))}
        </List>
      </Section>
      <Defaults settings={settings} />
      <Prices />
      <PriceCatalog />
      <Routing providers={settings.providers} />
      {adding && (
        <Dialog title="Add a provider" wide onClose={() => setAdding(false)}>
          <Connect onDone={() => setAdding(false)} />
        </Dialog>
      )}
    </>
  );
}

function keySource({ key_command, credential_store }: Api["Provider"]) {
  if (key_command) return "key from a command";
  return credential_store ? keyLocations[credential_store] : "no key";
}

function Provider({ provider, status }: { provider: Api["Provider"]; status?: Api["ProviderStatus"] }) {
  const [dialog, setDialog] = useState<"models" | "edit" | "remove">();
  const close = () => setDialog(undefined);
  const remove = useMutation({ mutationFn: () => api.DELETE("/settings/providers/{id}", byId(provider.id)) });
  const Icon = provider.kind === "local" ? Server : Cloud;
  const detail = (
    <>
      {joinFacts(
        provider.base_url,
        keySource(provider),
        provider.header_names && count(provider.header_names.length, "extra header"),
      )}
      {status && !status.routing_ready && (
        <div className="pt-1">
          <p className="text-bad">{status.readiness.message}</p>
          <p className="text-ink">{status.readiness.operator_action}</p>
        </div>
      )}
    </>
  );
  return (
    <Row icon={<Icon className="text-soft" />} title={provider.name} detail={detail}>
      {status && (
        <Badge tone={status.routing_ready ? "good" : "bad"}>{status.routing_ready ? "Ready" : "Not ready"}</Badge>
      )}
      {!!status?.models.length && (
        <Button onClick={() => setDialog("models")}>{count(status.models.length, "model")}</Button>
      )}
      {provider.locked ? (
        <Locked by="PROVIDER_*" />
      ) : (
        <div className="flex">
          <Button variant="quiet" onClick={() => setDialog("edit")}>
            Edit
          </Button>
          <Button variant="quiet" onClick={() => setDialog("remove")}>
            Remove
          </Button>
        </div>
      )}
      {dialog === "models" && status && <Catalog status={status} onClose={close} />}
      {dialog === "edit" && <EditProvider provider={provider} onClose={close} />}
      {dialog === "remove" && (
        <Confirm title={`Remove ${provider.name}?`} verb="Remove provider" action={remove} onClose={close}>
          Its key and your prices for it are deleted too. Its chats and tasks then need another model, even if you add
          it again.
        </Confirm>
      )}
    </Row>
  );
}
