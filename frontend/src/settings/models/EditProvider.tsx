import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, byId } from "../../api/client";
import { Fault } from "../../api/fault";
import type { Api } from "../../api/types";
import { Button } from "../../ui/base/Button";
import { Dialog } from "../../ui/base/Dialog";
import { Field, Form, Input } from "../../ui/base/Field";
import { ErrorNotice, RetryableError } from "../../ui/base/Notice";
import { binder } from "../../ui/base/bind";
import { KeepCredentials } from "../../ui/forms/KeepCredentials";
import { ProviderOptions } from "./ProviderOptions";
import { changeOf, draftOf, type ProviderDraft } from "./draft";

function keyHint({ key_command, credential_store }: Api["Provider"]) {
  if (key_command) return "Leave it empty to keep the key command, which is under More options.";
  return credential_store && "Leave it empty to keep the saved key.";
}

export function EditProvider({ provider, onClose }: { provider: Api["Provider"]; onClose: () => void }) {
  const [draft, setDraft] = useState(draftOf(provider));
  const save = useMutation({
    mutationFn: (options: Pick<Api["Change"], "verify" | "keep_credentials">) =>
      api.PATCH("/settings/providers/{id}", {
        ...byId(provider.id),
        body: { ...changeOf(draft, provider), ...options },
      }),
    onSuccess: onClose,
  });
  const clearKey = useMutation({
    mutationFn: () => api.PUT("/settings/providers/{id}/api-key", { ...byId(provider.id), body: { key: "" } }),
    onSuccess: onClose,
  });
  // Consent to move the credentials is for the address that the refusal named, and ends with any edit.
  const edit = (next: ProviderDraft) => {
    if (!save.isPending) save.reset();
    setDraft(next);
  };
  const bind = binder(draft, (fields) => edit({ ...draft, ...fields }));
  const refused = ["invalid_request", "conflict", "credentials_would_move"].includes(Fault.of(save.error).kind);
  return (
    <Dialog title={`Edit ${provider.name}`} onClose={onClose}>
      <Form onSubmit={() => save.mutate({ verify: true })}>
        <Field label="Name">
          <Input required maxLength={100} {...bind("name")} />
        </Field>
        <Field label="Base URL">
          <Input required readOnly={save.isPending} {...bind("base_url")} />
        </Field>
        <Field label="API key" hint={keyHint(provider)}>
          <Input type="password" {...bind("api_key")} />
        </Field>
        <ProviderOptions draft={draft} onChange={edit} />
        <ErrorNotice inSettings error={save.error}>
          <KeepCredentials error={save.error} onConfirm={() => save.mutate({ verify: true, keep_credentials: true })} />
          {!refused && (
            <Button onClick={() => save.mutate({ ...save.variables, verify: false })}>Save without checking</Button>
          )}
        </ErrorNotice>
        <RetryableError action={clearKey} />
        <div className="flex justify-end gap-2">
          {provider.credential_store && (
            <Button variant="danger" className="mr-auto" onClick={() => clearKey.mutate()}>
              Delete the key
            </Button>
          )}
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" variant="primary" busy={save.isPending}>
            Check and save
          </Button>
        </div>
      </Form>
    </Dialog>
  );
}
