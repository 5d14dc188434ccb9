import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, byId } from "../../api/client";
import type { Api } from "../../api/types";
import { Dialog, SubmitButtons } from "../../ui/base/Dialog";
import { Field, Form, Input, Options, Select, Textarea } from "../../ui/base/Field";
import { ErrorNotice } from "../../ui/base/Notice";
import { binder } from "../../ui/base/bind";

const modelApis = { "": "None: only its own sign-in", openai: "OpenAI", anthropic: "Anthropic", gemini: "Gemini" };

export function AgentDialog({ agent, onClose }: { agent?: Api["Adapter"]; onClose: () => void }) {
  const [form, setForm] = useState({
    name: agent?.name ?? "",
    command: agent?.command ?? "",
    args: agent?.args?.join("\n") ?? "",
    env: agent?.env_names?.join(" ") ?? "",
    modelApi: agent?.model_api ?? ("" as const),
  });
  const bind = binder(form, (fields) => setForm({ ...form, ...fields }));
  const save = useMutation({
    mutationFn: () => {
      const body = {
        name: form.name,
        command: form.command,
        args: form.args.split("\n").filter((line) => line.trim()),
        env_names: form.env.split(/[\s,]+/).filter(Boolean),
        model_api: form.modelApi || undefined,
      };
      return agent
        ? api.PUT("/agent-adapters/{id}", { ...byId(agent.id), body })
        : api.POST("/agent-adapters", { body });
    },
    onSuccess: onClose,
  });
  return (
    <Dialog title={agent ? `Edit ${agent.name}` : "Add an agent"} onClose={onClose}>
      <Form onSubmit={() => save.mutate()}>
        <Field label="Name">
          <Input required maxLength={80} placeholder="goose" {...bind("name")} />
        </Field>
        <Field
          label="Program"
          hint="It must speak the Agent Client Protocol. Give its name on the PATH, or its full path."
        >
          <Input required className="font-mono text-xs" placeholder="goose" {...bind("command")} />
        </Field>
        <Field label="Arguments" hint="One on each line, without quotes.">
          <Textarea rows={2} spellCheck={false} className="font-mono text-xs" placeholder="acp" {...bind("args")} />
        </Field>
        <Field label="Variables to pass on" hint="Names only. Their values come from your shell, and are never stored.">
          <Input className="font-mono text-xs" placeholder="GOOSE_* OPENAI_API_KEY" {...bind("env")} />
        </Field>
        <Field
          label="Model API"
          hint="The one that it calls. It can then be paid for through your providers, under a ceiling: Hecate sets that vendor's usual variables for the base URL, the key and the model."
        >
          <Select {...bind("modelApi")}>
            <Options of={modelApis} />
          </Select>
        </Field>
        <ErrorNotice error={save.error} />
        <SubmitButtons onClose={onClose} busy={save.isPending}>
          Save
        </SubmitButtons>
      </Form>
    </Dialog>
  );
}
