import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { useLocation } from "wouter";
import { api } from "../api/client";
import { Fault } from "../api/fault";
import {
  deleteChat,
  isBusy,
  isExternal,
  useConfigureChat,
  useUpdateLabels,
  withoutMessages,
  type Chat,
} from "../api/queries/chats";
import { projectForFolder, useProjects } from "../api/queries/projects";
import { GrantList } from "../ui/approvals/GrantList";
import { Confirm, Dialog, SubmitButtons } from "../ui/base/Dialog";
import { Field, Form, Input } from "../ui/base/Field";
import { ErrorNotice, Notice } from "../ui/base/Notice";
import { Facts } from "../ui/base/Page";
import { openPanel } from "../ui/changes/usePanel";
import { EditorDialog, useEditor } from "../ui/forms/Editor";
import { FolderField } from "../ui/forms/FolderField";
import { usesOwnSignIn } from "../ui/forms/agentForm";
import { formOf, limitsOf, workspaceOf, type ChatForm } from "../ui/forms/chatForm";
import { CeilingField, IsolationField } from "../ui/forms/fields";
import { ProjectField } from "../ui/projects/ProjectLinks";
import { UnappliedWorkDialog } from "../ui/tasks/DeleteTask";
import { Instructions, Packages, Rtk, Servers } from "./Options";
import { draftOf } from "./attachments/draft";
import { draftText } from "./draftText";

interface Props {
  chat: Chat;
  onClose: () => void;
}

export function Rename({ chat, onClose }: Props) {
  const [title, setTitle] = useState(chat.title);
  const label = useUpdateLabels(chat.id);
  return (
    <Dialog title="Rename this chat" onClose={onClose}>
      <Form onSubmit={() => label.mutate({ title }, { onSuccess: onClose })}>
        <Field label="Title">
          <Input value={title} onChange={(event) => setTitle(event.target.value)} />
        </Field>
        <ErrorNotice error={label.error} />
        <SubmitButtons onClose={onClose} busy={label.isPending}>
          Rename
        </SubmitButtons>
      </Form>
    </Dialog>
  );
}

export function ChatSettings({ chat, onClose }: Props) {
  const [form, setForm] = useState(formOf(chat));
  const fieldProps = { form, change: (fields: Partial<ChatForm>) => setForm({ ...form, ...fields }) };
  const configure = useConfigureChat(chat.id);
  const save = useMutation({
    mutationFn: () =>
      configure.mutateAsync({
        ...limitsOf(form),
        ...(!chat.workspace_locked && workspaceOf(form)),
        // A folder is chosen for the sake of tools.
        ...(!chat.folder && form.folder.trim() && { tools_enabled: true }),
      }),
    onSuccess: onClose,
  });
  return (
    <Dialog title="Chat settings" onClose={onClose}>
      <Form onSubmit={() => save.mutate()}>
        {chat.workspace_locked ? (
          <Facts
            of={{
              Folder: chat.folder,
              "Isolated copy": form.isolated && chat.workspace,
              "Work policy": chat.agent_preset?.name,
            }}
          />
        ) : (
          <>
            {isExternal(chat) ? (
              <Facts of={{ Folder: chat.folder }} />
            ) : (
              <FolderField value={form.folder} onChange={(folder) => fieldProps.change({ folder })} />
            )}
            <IsolationField value={form.isolated} onChange={(isolated) => fieldProps.change({ isolated })} />
          </>
        )}
        <CeilingField
          ownSignIn={usesOwnSignIn(form)}
          value={form.ceiling}
          onChange={(ceiling) => fieldProps.change({ ceiling })}
        />
        <Instructions {...fieldProps} />
        <Packages {...fieldProps} />
        <Rtk {...fieldProps} />
        <Servers {...fieldProps} />
        {chat.task_id && chat.workspace_locked && (
          <section aria-label="Grants" className="flex flex-col gap-1.5">
            <h3 className="font-medium">Grants</h3>
            <GrantList taskId={chat.task_id} />
          </section>
        )}
        {isBusy(chat) && <Notice title="These can be saved once this turn has ended." />}
        <ErrorNotice error={save.error} />
        <SubmitButtons onClose={onClose} disabled={isBusy(chat)} busy={save.isPending}>
          Save
        </SubmitButtons>
      </Form>
    </Dialog>
  );
}

function useDeletion(id: string, discard: boolean) {
  const [, navigate] = useLocation();
  return useMutation({
    mutationFn: () => deleteChat(id, discard),
    onSuccess() {
      draftText(id).set("");
      draftOf(id).set([]);
      navigate("/chats", { replace: true });
    },
  });
}

/** Asks once, and a second time if the runtime finds work that exists nowhere else. */
export function DeleteChat({ chat, onClose }: Props) {
  const remove = useDeletion(chat.id, false);
  const discard = useDeletion(chat.id, true);
  if (!Fault.is(remove.error, "unlanded_work"))
    return (
      <Confirm title="Delete this chat?" verb="Delete chat" action={remove} onClose={onClose}>
        Its messages, attachments and checkpoints go for good
        {chat.workspace_mode !== "in_place" && ", and so does its isolated copy"}. Your own folder is not touched.
      </Confirm>
    );
  const review = () => {
    openPanel(chat.task_id ?? "");
    onClose();
  };
  return <UnappliedWorkDialog cause={remove.error.message} discard={discard} review={review} onClose={onClose} />;
}

export function MoveChat({ chat, onClose }: { chat: Chat; onClose: () => void }) {
  const projects = useProjects().data ?? [];
  const editor = useEditor<{ project_id: string; updated_at?: string }>(
    { project_id: chat.project_id ?? projectForFolder(projects, chat.folder ?? "")?.id ?? "" },
    ({ project_id }) => api.PATCH("/chat/sessions/{id}", { ...withoutMessages(chat.id), body: { project_id } }),
    onClose,
  );
  const hint =
    projects.length > 0
      ? "From its next message, the chat is told of the project and its memory. It keeps its folder."
      : "There are none yet. Add one under Projects.";
  return (
    <EditorDialog title="Move to a project" verb="Move" editor={editor} onClose={onClose}>
      <ProjectField projects={projects} hint={hint} {...editor.bind("project_id")} />
    </EditorDialog>
  );
}
