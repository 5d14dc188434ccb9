import { ArrowUp, SlidersHorizontal } from "lucide-react";
import { useRef } from "react";
import { isExternal } from "../api/queries/chats";
import { useModelFacts } from "../api/queries/models";
import { useImpliedModel } from "../api/queries/projects";
import { usePresets, usePresetsFor, useSettings } from "../api/queries/settings";
import { joinFacts } from "../lib/format";
import { useSignal } from "../lib/signal";
import { useDebounced } from "../lib/time";
import { AgentNotes } from "../ui/agents/AgentNotes";
import { AgentSelect } from "../ui/agents/AgentSelect";
import { Button } from "../ui/base/Button";
import { Disclosure } from "../ui/base/Disclosure";
import { Form } from "../ui/base/Field";
import { PageBody, PageHeader } from "../ui/base/Page";
import { CopyPreview } from "../ui/forms/CopyPreview";
import { PermissionsPreview } from "../ui/forms/PermissionsPreview";
import { usesOwnSignIn, withAgent } from "../ui/forms/agentForm";
import { workspaceOf } from "../ui/forms/chatForm";
import { CeilingField, IsolationField, PolicyField } from "../ui/forms/fields";
import { NoModelNotice, StartProblem } from "../ui/forms/notices";
import { PriceNeeded } from "../ui/models/PriceNeeded";
import { FolderAndProjectFields } from "../ui/projects/ProjectLinks";
import { Controls, useControlCommands, type Choices } from "./Controls";
import { MessageBox } from "./MessageBox";
import { Instructions, Packages, Rtk, Servers, type FieldProps } from "./Options";
import { AttachmentChips } from "./attachments/AttachmentPicker";
import { useAttachments } from "./attachments/draft";
import { draftText } from "./draftText";
import { useNewChat } from "./useNewChat";

export function NewChat() {
  const { form, change, create } = useNewChat();
  const box = useRef<HTMLTextAreaElement>(null);
  const folderField = useRef<HTMLInputElement>(null);
  const files = useAttachments();
  const hasContent = useSignal(draftText(), (text) => text.trim() !== "") || files.any;
  const noModel = useSettings().data?.providers.length === 0;
  const preset = usePresets().data?.find(({ id }) => id === form.presetId);
  const implied = useImpliedModel(form.projectId, preset);
  const autoModel = useModelFacts().data?.model;
  const folder = useDebounced(form.folder.trim(), 300);
  const hasFolder = form.folder.trim() !== "";
  const builtIn = !isExternal(form);
  const toolsOffReason =
    preset && !preset.tools_enabled ? `The work policy ${preset.name} turns tools off.` : undefined;
  const controls = {
    choices: { ...form, tools_enabled: form.tools_enabled && hasFolder && !toolsOffReason },
    defaultModel: implied.model ?? autoModel,
    defaultEffort: preset?.reasoning_effort,
    toolsOffReason,
    change(choices: Partial<Choices>) {
      const { provider: agentProvider, model: agentModel } = choices;
      change(builtIn || agentModel === undefined ? choices : { agentProvider, agentModel });
      if (choices.tools_enabled && !hasFolder) folderField.current?.focus();
    },
  };
  const commands = useControlCommands(controls);
  const chooseAgent = (id: string) => change(withAgent(id));
  const start = (how: "send" | "prepare") => !create.isPending && create.mutate(how);
  const submit = () => (hasContent ? start("send") : box.current?.focus());

  return (
    <>
      <PageHeader title="New chat" />
      <PageBody>
        <Form className="mx-auto flex w-full max-w-2xl flex-col gap-5 pt-[max(0px,22vh-8rem)]" onSubmit={submit}>
          <h2 className="text-2xl font-semibold tracking-tight">What shall we work on?</h2>
          {builtIn && noModel && <NoModelNotice chooseAgent={chooseAgent} />}
          <div className="flex flex-col gap-2">
            <AttachmentChips files={files} />
            <MessageBox
              box={box}
              folder={folder}
              commands={commands}
              offersSaved={builtIn}
              rows={3}
              placeholder="Ask a question, or describe a change. @ names a file."
            >
              <AgentSelect value={form.agent_id} onChange={chooseAgent} />
              <Controls {...controls} />
              {!builtIn && (
                <Button
                  variant="quiet"
                  small
                  icon={SlidersHorizontal}
                  title="Starts the agent and sends nothing yet, so that you can choose among its own options."
                  busy={create.isPending && create.variables === "prepare"}
                  onClick={() => start("prepare")}
                >
                  Its options
                </Button>
              )}
              <Button
                type="submit"
                variant="primary"
                icon={ArrowUp}
                aria-label="Send message"
                className="ml-auto"
                disabled={!hasContent}
                busy={create.isPending && create.variables === "send"}
              />
            </MessageBox>
          </div>
          <StartProblem
            error={create.error}
            retry={() => start(create.variables ?? "send")}
            chooseFolder={() => folderField.current?.select()}
          />
          <AgentNotes agentId={form.agent_id} mode={form.approval_mode} provider={form.provider} model={form.model} />
          <div className="flex flex-col gap-1.5">
            <FolderAndProjectFields ref={folderField} form={form} change={change} />
            {builtIn && !hasFolder && (
              <p className="text-xs text-soft">
                With a folder, the model can work on its files. Without one, it only talks.
              </p>
            )}
          </div>
          <Options form={form} change={change} folder={folder} />
        </Form>
      </PageBody>
    </>
  );
}

function Options({ form, change, folder }: FieldProps & { folder: string }) {
  const presets = usePresetsFor("hecate_chat");
  const preset = presets?.find(({ id }) => id === form.presetId);
  const implied = useImpliedModel(form.projectId, preset);
  const check = form.check.trim();
  const external = isExternal(form);
  return (
    <>
      <div className="grid grid-cols-2 gap-x-3 gap-y-5">
        {!external && (
          <PolicyField presets={presets} value={form.presetId} onChange={(presetId) => change({ presetId })} />
        )}
        <CeilingField
          ownSignIn={usesOwnSignIn(form)}
          value={form.ceiling}
          onChange={(ceiling) => change({ ceiling })}
        />
        {form.folder.trim() && (
          <div className="col-span-2 grid grid-cols-subgrid gap-y-5">
            <IsolationField value={form.isolated} onChange={(isolated) => change({ isolated })} />
            <Packages form={form} change={change} />
            <Rtk form={form} change={change} />
          </div>
        )}
      </div>
      {form.ceiling.trim() && (
        <PriceNeeded provider={form.provider || implied.provider} model={form.model || implied.model} />
      )}
      {folder && form.tools_enabled && form.approval_mode !== "plan" && <Servers form={form} change={change} />}
      <Disclosure
        id="new-chat"
        summary={
          <span className="truncate text-soft">
            {joinFacts("More options", form.instructions.trim() && "with instructions", check && `checked by ${check}`)}
          </span>
        }
      >
        <div className="flex flex-col gap-5 pt-2">
          <Instructions form={form} change={change} />
          {folder && form.tools_enabled && (
            <PermissionsPreview
              draft={{
                execution_kind: external ? "external_agent" : "agent_loop",
                agent_id: external ? form.agent_id : undefined,
                working_directory: folder,
                workspace_mode: workspaceOf(form).workspace_mode,
                approval_mode: form.approval_mode,
                agent_preset_id: form.presetId,
                install_packages: form.packages && !form.presetId,
              }}
            />
          )}
          {folder && form.isolated && <CopyPreview folder={folder} />}
        </div>
      </Disclosure>
    </>
  );
}
