import { CalendarClock, CornerDownLeft } from "lucide-react";
import { useRef } from "react";
import { useAgent } from "../api/queries/agents";
import { isExternal } from "../api/queries/chats";
import { useImpliedModel } from "../api/queries/projects";
import { usePresetsFor, useSettings } from "../api/queries/settings";
import { useDebounced } from "../lib/time";
import { AgentModelSelect } from "../ui/agents/AgentModel";
import { AgentNotes } from "../ui/agents/AgentNotes";
import { AgentSelect } from "../ui/agents/AgentSelect";
import { Button } from "../ui/base/Button";
import { Checkbox, Field, Form, Input, SegmentedControl } from "../ui/base/Field";
import { PageBody, PageHeader } from "../ui/base/Page";
import { PromptBox } from "../ui/base/PromptBox";
import { modes as modeNames, modesFor } from "../ui/forms/ModePicker";
import { usesOwnSignIn, withAgent } from "../ui/forms/agentForm";
import { CopyPreview } from "../ui/forms/CopyPreview";
import { PermissionsPreview } from "../ui/forms/PermissionsPreview";
import { CheckField } from "../ui/forms/CheckField";
import { CeilingField, IsolationField, PackagesField, PolicyField } from "../ui/forms/fields";
import { NoModelNotice, StartProblem } from "../ui/forms/notices";
import { permissionsOf, usesServers, type TaskForm } from "../ui/forms/taskForm";
import { ServerPicker } from "../ui/mcp/ServerPicker";
import { EffortField } from "../ui/models/EffortSelect";
import { ModelSelect } from "../ui/models/ModelSelect";
import { PriceNeeded } from "../ui/models/PriceNeeded";
import { FolderAndProjectFields } from "../ui/projects/ProjectLinks";
import { useNewTask } from "./useNewTask";

const kinds = {
  agent_loop: {
    heading: "What should the agent do?",
    label: "Prompt",
    placeholder: "Describe a bug to fix, a change to make, or a question about the code",
  },
  shell: { heading: "Which command should run?", label: "Command", placeholder: "npm test" },
  git: { heading: "Which Git command should run?", label: "Git command", placeholder: "log --oneline -20" },
  file: { heading: "What should the file hold?", label: "Content", placeholder: "The text to write" },
};

const modes = {
  ask: "Asks before it acts.",
  auto: "Asks less. See below.",
  plan: "Only reads and plans.",
  qa: "Only writes a report.",
};

interface FieldProps {
  form: TaskForm;
  change: (fields: Partial<TaskForm>) => void;
}

export function NewTask() {
  const { form, change, create } = useNewTask();
  const noModel = useSettings().data?.providers.length === 0;
  const folderField = useRef<HTMLInputElement>(null);
  const folder = useDebounced(form.folder, 300);
  const agent = form.kind === "agent_loop";
  const external = isExternal(form);
  const chooseAgent = (id: string) => change(withAgent(id));
  const { heading, ...text } = kinds[form.kind];
  const submit = (when: "now" | "later") => !create.isPending && create.mutate(when);

  return (
    <>
      <PageHeader title="New task">
        <SegmentedControl
          label="Kind of task"
          value={form.kind}
          options={{ agent_loop: "Agent", shell: "Shell", git: "Git", file: "File" }}
          onChange={(kind) => change({ kind })}
        />
      </PageHeader>
      <PageBody>
        <Form className="flex flex-col gap-5 pt-[2vh]" onSubmit={() => submit("now")}>
          <h2 className="text-xl font-semibold tracking-tight">{heading}</h2>
          {agent && !external && noModel && <NoModelNotice chooseAgent={chooseAgent} />}
          <PromptBox
            {...text}
            rows={4}
            autoFocus
            code={!agent}
            multiline={form.kind === "file"}
            value={form.text}
            onChange={(typed) => change({ text: typed })}
          >
            {agent && (
              <>
                <AgentSelect value={form.agent_id} onChange={chooseAgent} />
                <ModeControl form={form} change={change} />
              </>
            )}
            <span className="w-0 flex-1 truncate pl-1 text-xs text-soft">{agent && !external && modes[form.mode]}</span>
            <Button variant="quiet" icon={CalendarClock} onClick={() => submit("later")}>
              Schedule
            </Button>
            <Button type="submit" variant="primary" busy={create.isPending}>
              Start task
              <CornerDownLeft className="size-3.5" />
            </Button>
          </PromptBox>
          <StartProblem
            error={create.error}
            retry={() => submit(create.variables ?? "now")}
            chooseFolder={() => folderField.current?.select()}
          />
          <AgentNotes agentId={form.agent_id} mode={form.mode} provider={form.provider} model={form.model} />
          <FolderAndProjectFields ref={folderField} form={form} change={change} />
          {agent && !external && <OwnAgentFields form={form} change={change} />}
          {external && <ExternalAgentFields form={form} change={change} />}
          {form.kind === "file" && (
            <Field label="File path" hint="Relative to the folder.">
              <Input required value={form.filePath} onChange={(event) => change({ filePath: event.target.value })} />
            </Field>
          )}
          {form.kind === "agent_loop" && form.mode !== "qa" && (
            <CheckField folder={form.folder} value={form.check} onChange={(check) => change({ check })} />
          )}
          <Switches form={form} change={change} />
          {usesServers(form) && (
            <ServerPicker folder={folder} picked={form.servers} onChange={(servers) => change({ servers })} />
          )}
          {agent && <PermissionsPreview draft={permissionsOf({ ...form, folder })} />}
          {form.isolated && folder.trim() && !(agent && form.mode === "qa") && <CopyPreview folder={folder.trim()} />}
        </Form>
      </PageBody>
    </>
  );
}

function ModeControl({ form, change }: FieldProps) {
  const offered = modesFor(useAgent(form.agent_id), form.mode).map((id) => [id, modeNames[id].name]);
  const options = Object.fromEntries(isExternal(form) ? offered : [...offered, ["qa", "QA"]]);
  return <SegmentedControl label="Mode" value={form.mode} options={options} onChange={(mode) => change({ mode })} />;
}

function ExternalAgentFields({ form, change }: FieldProps) {
  return (
    <>
      <div className="grid grid-cols-2 gap-3">
        <Field label="Model">
          <AgentModelSelect
            agentId={form.agent_id}
            provider={form.provider}
            model={form.model}
            onChange={(agentProvider, agentModel) => change({ agentProvider, agentModel })}
          />
        </Field>
        <CeilingField
          ownSignIn={usesOwnSignIn(form)}
          value={form.ceiling}
          onChange={(ceiling) => change({ ceiling })}
        />
      </div>
      {form.ceiling.trim() && <PriceNeeded provider={form.provider} model={form.model} />}
    </>
  );
}

function OwnAgentFields({ form, change }: FieldProps) {
  const defaultModel = useSettings().data?.default_model;
  const presets = usePresetsFor("hecate_task");
  const qa = form.mode === "qa";
  const preset = qa ? undefined : presets?.find((p) => p.id === form.presetId);
  const implied = useImpliedModel(form.projectId, preset);
  const fallback = implied.model ?? defaultModel;
  return (
    <>
      <div className="grid grid-cols-[4fr_3fr_3fr_2.5fr] gap-3">
        <Field label="Model">
          <ModelSelect
            provider={form.provider}
            model={form.model}
            none={fallback ? `Default (${fallback})` : "First available"}
            onChange={(provider, model) => change({ provider, model })}
          />
        </Field>
        <EffortField
          provider={form.provider || implied.provider}
          model={form.model || implied.model}
          value={form.effort}
          inherited={preset?.reasoning_effort}
          onChange={(effort) => change({ effort })}
        />
        <PolicyField
          presets={presets}
          hint={qa ? "QA sets its own limits." : undefined}
          disabled={qa}
          value={qa ? "" : form.presetId}
          onChange={(presetId) => change({ presetId })}
        />
        <CeilingField value={form.ceiling} onChange={(ceiling) => change({ ceiling })} />
      </div>
      {form.ceiling.trim() && (
        <PriceNeeded provider={form.provider || implied.provider} model={form.model || implied.model} />
      )}
    </>
  );
}

function Switches({ form, change }: FieldProps) {
  const agent = form.kind === "agent_loop";
  // A work policy decides about the network itself, and an unconfined agent has it anyway.
  const networkDecided = useAgent(form.agent_id)?.confined === false || (agent && !!form.presetId);
  if (agent && form.mode === "qa") return null;
  return (
    <div className="grid grid-cols-2 gap-3">
      <IsolationField value={form.isolated} onChange={(isolated) => change({ isolated })} />
      {form.kind === "file" ? (
        <Checkbox
          label="Append to the file"
          hint="Off: its content is replaced."
          checked={form.append}
          onChange={(append) => change({ append })}
        />
      ) : (
        !networkDecided && (
          <>
            <PackagesField value={form.packages} onChange={(packages) => change({ packages })} />
            <Checkbox
              label="Let commands use the network"
              hint="Any public host. It asks once, before it starts."
              checked={form.network}
              onChange={(network) => change({ network })}
            />
          </>
        )
      )}
    </div>
  );
}
