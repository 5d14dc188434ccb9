import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, byId, data } from "../../api/client";
import type { Api } from "../../api/types";
import { Dialog, SubmitButtons } from "../../ui/base/Dialog";
import { Checkbox, Field, Form, Input, Options, Select, Textarea } from "../../ui/base/Field";
import { RetryableError } from "../../ui/base/Notice";
import { PermissionsPreview } from "../../ui/forms/PermissionsPreview";
import { EffortSelect } from "../../ui/models/EffortSelect";
import { ModelSelect } from "../../ui/models/ModelSelect";
import { BrowserGrants, grantsOf } from "./BrowserGrants";

/** A work policy that is being edited. It is new if it has no id. */
export type PolicyDraft = Partial<Api["Preset"]>;

const approvalPolicies = {
  inherit: "Ask as Settings say",
  allow: "Add no questions of its own",
  require: "Ask before every step",
  block: "Refuse what would ask",
};

const inherit = "As the project says";
const memories = { inherit, include: "Include it", visible_only: "Only list it for me", exclude: "Leave it out" };
const sources = {
  inherit,
  include_enabled: "Include them",
  visible_only: "Give only their names",
  exclude: "Leave them out",
};

export function PolicyDialog({ initial, onClose }: { initial: PolicyDraft; onClose: () => void }) {
  const [draft, setDraft] = useState(initial);
  const body = { ...draft, ...grantsOf(draft) };
  const save = useMutation({
    mutationFn: () =>
      data(
        draft.id ? api.PATCH("/agent-presets/{id}", { ...byId(draft.id), body }) : api.POST("/agent-presets", { body }),
      ),
    onSuccess: onClose,
  });
  const change = (fields: PolicyDraft) => {
    if (save.isError) save.reset();
    setDraft({ ...draft, ...fields });
  };
  const { tools_enabled = false, writes_allowed = false, network_allowed = false, approval_policy } = draft;
  // What is allowed does not depend on which origins are granted, and one that is half typed is no error yet.
  const previewed = { ...grantsOf(draft), browser_allowed_origins: ["https://example.com"] };
  return (
    <Dialog title={draft.id ? "Edit the work policy" : "New work policy"} wide onClose={onClose}>
      <Form onSubmit={save.mutate}>
        <div className="grid grid-cols-[1fr_2fr] gap-3">
          <Field label="Name">
            <Input required value={draft.name} onChange={(event) => change({ name: event.target.value })} />
          </Field>
          <Field label="Description">
            <Input value={draft.description ?? ""} onChange={(event) => change({ description: event.target.value })} />
          </Field>
        </div>
        <Field label="Instructions">
          <Textarea
            rows={3}
            value={draft.instructions ?? ""}
            onChange={(event) => change({ instructions: event.target.value })}
          />
        </Field>
        <div className="grid grid-cols-3 gap-3">
          <Field label="Approvals">
            <Select value={approval_policy} onChange={(event) => change({ approval_policy: event.target.value })}>
              <Options of={approvalPolicies} />
            </Select>
          </Field>
          <Field label="Model">
            <ModelSelect
              none="The task's choice"
              provider={draft.provider_hint ?? ""}
              model={draft.model_hint ?? ""}
              onChange={(provider_hint, model_hint) => change({ provider_hint, model_hint })}
            />
          </Field>
          <Field label="Effort">
            <EffortSelect
              none="The task's choice"
              value={draft.reasoning_effort ?? ""}
              onChange={(reasoning_effort) => change({ reasoning_effort })}
            />
          </Field>
        </div>
        <div className="flex flex-wrap gap-x-8 gap-y-2">
          <Checkbox label="Use tools" checked={tools_enabled} onChange={(on) => change({ tools_enabled: on })} />
          <Checkbox
            label="Change files and run commands"
            disabled={!tools_enabled}
            checked={writes_allowed}
            onChange={(on) => change({ writes_allowed: on })}
          />
          <Checkbox
            label="Use the network"
            disabled={!tools_enabled}
            checked={network_allowed}
            onChange={(on) => change({ network_allowed: on })}
          />
        </div>
        <div className="grid grid-cols-2 gap-3">
          <Field label="A project's memory, in assignments">
            <Select
              value={draft.project_memory_policy}
              onChange={(event) => change({ project_memory_policy: event.target.value })}
            >
              <Options of={memories} />
            </Select>
          </Field>
          <Field label="A project's instruction files, in assignments">
            <Select
              value={draft.context_source_policy}
              onChange={(event) => change({ context_source_policy: event.target.value })}
            >
              <Options of={sources} />
            </Select>
          </Field>
        </div>
        <BrowserGrants policy={draft} change={change} />
        <PermissionsPreview
          draft={{ agent_preset: { tools_enabled, writes_allowed, network_allowed, approval_policy, ...previewed } }}
        />
        <RetryableError action={save} />
        <SubmitButtons onClose={onClose} busy={save.isPending}>
          Save policy
        </SubmitButtons>
      </Form>
    </Dialog>
  );
}
