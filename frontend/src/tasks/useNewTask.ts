import { useMutation } from "@tanstack/react-query";
import { useLocation } from "wouter";
import { api, byId, data } from "../api/client";
import { useSettings } from "../api/queries/settings";
import { applicable, newTaskForm, specOf } from "../ui/forms/taskForm";

const { read, change, useForm } = newTaskForm;

/** Puts a prompt in the form, after any that is waiting there. */
export function reusePrompt(prompt: string, folder: string, projectId = "") {
  const { text } = read();
  change({
    kind: "agent_loop",
    folder,
    projectId,
    text: text.trim() && text !== prompt ? `${text}\n\n${prompt}` : prompt,
  });
}

/** The form is stored as it is typed, and its text is cleared only once the task holds it. */
export function useNewTask() {
  const form = applicable(useForm());
  const settings = useSettings().data;
  const [, navigate] = useLocation();
  const create = useMutation({
    async mutationFn(when: "now" | "later") {
      const { id } = await data(api.POST("/tasks", { body: specOf(form, settings?.max_model_calls) }));
      if (when === "later") return `/tasks/${id}/schedule`;
      try {
        await api.POST("/tasks/{id}/start", byId(id));
      } catch (error) {
        // The form still has it all, and sending it again should not leave a duplicate task behind.
        await api.DELETE("/tasks/{id}", byId(id)).catch(() => undefined);
        throw error;
      }
      return `/tasks/${id}`;
    },
    onSuccess(page) {
      change({ text: "", filePath: "" });
      navigate(page);
    },
  });
  // An error applies to the form as it was sent.
  const edit: typeof change = (fields) => {
    if (create.isError) create.reset();
    change(fields);
  };
  return { form, change: edit, create };
}
