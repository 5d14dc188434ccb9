import { Flag, Plus, X } from "lucide-react";
import { useAgents } from "../api/queries/agents";
import { useProviderStatus } from "../api/queries/models";
import type { Api } from "../api/types";
import { useDebounced } from "../lib/time";
import { AgentModelPicker } from "../ui/agents/AgentModel";
import { AgentNotes } from "../ui/agents/AgentNotes";
import { Button, LinkButton } from "../ui/base/Button";
import { Form, SegmentedControl, Select } from "../ui/base/Field";
import { ErrorNotice, Notice } from "../ui/base/Notice";
import { PageBody, PageHeader } from "../ui/base/Page";
import { PromptBox } from "../ui/base/PromptBox";
import { CheckField } from "../ui/forms/CheckField";
import { CopyPreview } from "../ui/forms/CopyPreview";
import { FolderField } from "../ui/forms/FolderField";
import { CeilingField } from "../ui/forms/fields";
import { EffortPicker } from "../ui/models/EffortSelect";
import { PriceNeeded } from "../ui/models/PriceNeeded";
import { useNewRace } from "./form";

type Entrant = Api["Entrant"];

const minContestants = 2;
const maxContestants = 5;

const modes = {
  auto: "They edit and run sandboxed commands in their copies without asking.",
  ask: "They ask before each edit and command.",
};

export function NewRace() {
  const { form, change, start, capped } = useNewRace();
  const folder = useDebounced(form.folder, 300).trim();
  const submit = () => !start.isPending && start.mutate();
  const models = new Map(
    form.contestants.filter((one) => one.model).map((one) => [`${one.provider}/${one.model}`, one]),
  );
  const agents = new Map(
    form.contestants.filter((one) => one.agent_id).map((one) => [`${one.agent_id}/${one.provider}`, one]),
  );
  return (
    <>
      <PageHeader title="New race" />
      <PageBody>
        <Form className="flex flex-col gap-5" onSubmit={submit}>
          <h2 className="text-xl font-semibold tracking-tight">What should they all do?</h2>
          <PromptBox
            label="Prompt"
            placeholder="Describe a bug to fix or a change to make"
            rows={3}
            autoFocus
            multiline
            required
            value={form.prompt}
            onChange={(prompt) => change({ prompt })}
          >
            <SegmentedControl
              label="Mode"
              value={form.mode}
              options={{ ask: "Ask", auto: "Auto" }}
              onChange={(mode) => change({ mode })}
            />
            <span className="w-0 flex-1 text-xs text-soft">{modes[form.mode]}</span>
          </PromptBox>
          <FolderField value={form.folder} onChange={(typed) => change({ folder: typed })} />
          <Entrants chosen={form.contestants} onChange={(contestants) => change({ contestants })} />
          {[...agents].map(([key, { agent_id = "", provider, model }]) => (
            <AgentNotes key={key} agentId={agent_id} mode={form.mode} provider={provider} model={model} />
          ))}
          <div className="grid grid-cols-[3fr_2fr] gap-3">
            <CheckField
              folder={form.folder}
              hint="Hecate runs it in the sandbox, once on each result."
              value={form.check}
              onChange={(check) => change({ check })}
            />
            <CeilingField
              hint="For all that use your providers, together."
              ownSignIn={!capped}
              value={form.ceiling}
              onChange={(ceiling) => change({ ceiling })}
            />
          </div>
          {form.ceiling.trim() &&
            [...models].map(([key, { provider, model }]) => (
              <PriceNeeded key={key} provider={provider} model={model} />
            ))}
          <ErrorNotice error={start.error} />
          <div className="flex items-center gap-3">
            <Button type="submit" variant="primary" icon={Flag} busy={start.isPending}>
              Start race
            </Button>
            <p role="status" className="text-soft">
              {start.isPending ? "Making a copy for each…" : "Your folder changes only when you land one."}
            </p>
          </div>
          {folder && <CopyPreview folder={folder} />}
        </Form>
      </PageBody>
    </>
  );
}

/** An agent's model is chosen beside it, and so is no part of its value. */
function valueOf({ provider, model, agent_id }: Entrant) {
  if (agent_id) return JSON.stringify({ agent_id });
  return model ? JSON.stringify({ provider, model }) : "";
}

function Entrants({ chosen, onChange }: { chosen: Entrant[]; onChange: (chosen: Entrant[]) => void }) {
  const providers = useProviderStatus().data;
  const agents = useAgents().data;
  const groups = [
    ...(providers ?? []).map(({ id, name, models }) => ({
      name,
      options: models.toSorted().map((model) => ({ name: model, value: valueOf({ provider: id, model }) })),
    })),
    {
      name: "External agents",
      options: (agents ?? [])
        .filter((a) => a.available)
        .map((a) => ({ name: a.name, value: valueOf({ agent_id: a.id }) })),
    },
  ].filter(({ options }) => options.length > 0);
  const listed = (one: Entrant) => groups.some(({ options }) => options.some(({ value }) => value === valueOf(one)));
  return (
    <fieldset className="flex min-w-0 flex-col gap-2">
      <legend className="mb-1.5 font-medium">Contestants</legend>
      {providers && agents && groups.length === 0 && (
        <Notice title="There is no model or agent to race yet." detail="What you type here is kept meanwhile.">
          <LinkButton to="/settings/models">Connect a model</LinkButton>
        </Notice>
      )}
      <div className="grid grid-cols-2 gap-x-3 gap-y-2">
        {chosen.map((one, i) => (
          // oxlint-disable-next-line no-array-index-key -- the same model may be entered twice
          <div key={i} className="flex gap-1">
            <Select
              aria-label={`Contestant ${i + 1}`}
              required
              className="min-w-32 flex-1"
              value={valueOf(one)}
              onChange={(event) => onChange(chosen.with(i, JSON.parse(event.target.value || "{}")))}
            >
              <option value="">Choose a model or an agent</option>
              {valueOf(one) && !listed(one) && <option value={valueOf(one)}>{one.agent_id ?? one.model}</option>}
              {groups.map(({ name, options }) => (
                <optgroup key={options[0]?.value} label={name}>
                  {options.map((option) => (
                    <option key={option.value} value={option.value}>
                      {option.name}
                    </option>
                  ))}
                </optgroup>
              ))}
            </Select>
            {one.agent_id && (
              <AgentModelPicker
                aria-label={`Model of contestant ${i + 1}`}
                agentId={one.agent_id}
                provider={one.provider ?? ""}
                model={one.model ?? ""}
                onChange={(provider, model) => onChange(chosen.with(i, { ...one, provider, model }))}
              />
            )}
            {one.model && !one.agent_id && (
              <EffortPicker
                label={`Effort of contestant ${i + 1}`}
                provider={one.provider}
                model={one.model}
                value={one.reasoning_effort ?? ""}
                onChange={(reasoning_effort) => onChange(chosen.with(i, { ...one, reasoning_effort }))}
              />
            )}
            {chosen.length > minContestants && (
              <Button
                variant="quiet"
                icon={X}
                aria-label={`Remove contestant ${i + 1}`}
                onClick={() => onChange(chosen.toSpliced(i, 1))}
              />
            )}
          </div>
        ))}
        {chosen.length < maxContestants && (
          <Button variant="quiet" icon={Plus} className="w-fit" onClick={() => onChange([...chosen, {}])}>
            Add a contestant
          </Button>
        )}
      </div>
    </fieldset>
  );
}
