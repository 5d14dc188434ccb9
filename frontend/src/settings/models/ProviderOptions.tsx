import { Plus, X } from "lucide-react";
import { useId, type ComponentProps } from "react";
import { Button } from "../../ui/base/Button";
import { Disclosure } from "../../ui/base/Disclosure";
import { Field, Input, Options, Select } from "../../ui/base/Field";
import { binder } from "../../ui/base/bind";
import type { ProviderDraft } from "./draft";

const protocols = {
  openai: "OpenAI Chat Completions",
  openai_responses: "OpenAI Responses",
  anthropic: "Anthropic Messages",
  ollama: "Ollama",
};

const maxHeaders = 20;

interface Props {
  draft: ProviderDraft;
  onChange: (draft: ProviderDraft) => void;
  /** The provider is new, so it has no name, protocol or kind yet. */
  fresh?: boolean;
}

/** The options that few endpoints need, collapsed by default. */
export function ProviderOptions({ draft, onChange, fresh }: Props) {
  const bind = binder(draft, (fields) => onChange({ ...draft, ...fields }));
  return (
    <Disclosure id={useId()} summary={<span className="text-soft">More options</span>}>
      <div className="grid grid-cols-2 gap-4 pt-1">
        <Field label="Protocol">
          <Select {...bind("protocol")}>
            {fresh && <option value="">Detect from the URL</option>}
            <Options of={protocols} />
          </Select>
        </Field>
        <Field label="Kind">
          <Select {...bind("kind")}>
            {fresh && <option value="">Detect from the URL</option>}
            <option value="local">Local: its calls are free</option>
            <option value="cloud">Cloud: its calls are billed</option>
          </Select>
        </Field>
        <Field label="Context window" hint="In tokens. For Ollama, the size to load.">
          <Input type="number" min={0} placeholder="As the server says" {...bind("window")} />
        </Field>
        <Field label="Models" hint="If it cannot list them. Separate with commas.">
          <Input placeholder="As the server lists" {...bind("models")} />
        </Field>
        {fresh && (
          <Field label="Name">
            <Input placeholder="Its host's name" maxLength={100} {...bind("name")} />
          </Field>
        )}
        <KeyCommandField {...bind("key_command")} />
        <Headers headers={draft.headers} onChange={(headers) => onChange({ ...draft, headers })} />
      </div>
    </Disclosure>
  );
}

export function KeyCommandField(props: ComponentProps<typeof Input>) {
  return (
    <Field
      label="Key command"
      hint="In place of a key: a command that prints a short-lived one. It runs with your rights, outside the sandbox."
      className="col-span-2"
    >
      <Input className="font-mono" {...props} />
    </Field>
  );
}

type Header = ProviderDraft["headers"][number];

function Headers({ headers, onChange }: { headers: Header[]; onChange: (headers: Header[]) => void }) {
  return (
    <div role="group" aria-label="Extra headers" className="col-span-2 flex flex-col items-start gap-2">
      <p className="font-medium">
        Extra headers <span className="pl-1 text-xs font-normal text-soft">Their values are kept like keys.</span>
      </p>
      {headers.map((header, i) => (
        <div key={i} className="flex w-full gap-2">
          <Input
            aria-label="Header name"
            placeholder="X-Team"
            required={header.value !== ""}
            readOnly={header.saved}
            autoFocus={header.name === "" && header.value === ""}
            value={header.name}
            onChange={(event) => onChange(headers.with(i, { ...header, name: event.target.value }))}
          />
          <Input
            type="password"
            aria-label="Header value"
            placeholder={header.saved ? "Saved; type to replace" : "Value"}
            value={header.value}
            onChange={(event) => onChange(headers.with(i, { ...header, value: event.target.value }))}
          />
          <Button
            variant="quiet"
            icon={X}
            aria-label="Remove the header"
            onClick={() => onChange(headers.toSpliced(i, 1))}
          />
        </div>
      ))}
      <Button
        icon={Plus}
        disabled={headers.length >= maxHeaders}
        onClick={() => onChange([...headers, { name: "", value: "" }])}
      >
        Add a header
      </Button>
    </div>
  );
}
