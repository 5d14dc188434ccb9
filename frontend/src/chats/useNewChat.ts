import { useMutation } from "@tanstack/react-query";
import { useLocation } from "wouter";
import { api, byId, data } from "../api/client";
import { deleteChat } from "../api/queries/chats";
import type { Api } from "../api/types";
import { applicable, limitsOf, newChatForm, workspaceOf, type ChatForm } from "../ui/forms/chatForm";
import { noPolicy } from "../ui/forms/taskForm";
import { draftOf } from "./attachments/draft";
import { draftText, restoreToComposer } from "./draftText";
import { submitMessage } from "./outbox/outbox";

const { change, useForm } = newChatForm;

function sessionOf(form: ChatForm): Api["NewSession"] {
  const { agent_id, provider, model, reasoning_effort, approval_mode } = form;
  const tools_enabled = form.tools_enabled && form.folder.trim() !== "";
  return {
    agent_id,
    provider,
    model,
    reasoning_effort,
    approval_mode,
    tools_enabled,
    agent_preset_id: form.presetId || noPolicy,
    ...workspaceOf(form),
    ...limitsOf(form),
  };
}

/** The form is stored as it is typed, and stays for the next chat. The message is cleared once the outbox has it. */
export function useNewChat() {
  const form = applicable(useForm());
  const [, navigate] = useLocation();
  const create = useMutation({
    // To prepare is to start an external agent and send nothing yet, so that its options can be chosen.
    async mutationFn(how: "send" | "prepare") {
      const text = draftText();
      const files = draftOf();
      const { id } = await data(
        api.POST("/chat/sessions", { body: { ...sessionOf(form), project_id: form.projectId } }),
      );
      try {
        const attachments = await files.ready(id);
        if (how === "send") submitMessage(id, text.get().trim(), attachments, false);
        else {
          await api.POST("/chat/sessions/{id}/agent", byId(id));
          restoreToComposer(id, text.get(), attachments);
        }
      } catch (error) {
        // Trying again should not leave an empty chat behind.
        await deleteChat(id).catch(() => undefined);
        throw error;
      }
      text.set("");
      files.set([]);
      return id;
    },
    onSuccess: (id) => navigate(`/chats/${id}`),
  });
  return { form, change, create };
}
