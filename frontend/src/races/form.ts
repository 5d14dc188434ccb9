import { useMutation } from "@tanstack/react-query";
import { useLocation } from "wouter";
import { api, data } from "../api/client";
import { isMetered } from "../api/queries/races";
import type { Api } from "../api/types";
import { storedForm } from "../ui/forms/storedForm";
import { ceilingOf } from "../ui/forms/taskForm";

/** The new-race form, as typed. A contestant that is not chosen yet is empty. */
const blank = {
  prompt: "",
  folder: "",
  check: "",
  mode: "auto" as "ask" | "auto",
  ceiling: "",
  contestants: [{}, {}] as Api["Entrant"][],
};

const { change, useForm } = storedForm("new-race", blank);

/** All but the prompt is kept for the next race. */
export function useNewRace() {
  const form = useForm();
  const [, navigate] = useLocation();
  const capped = form.contestants.some(isMetered);
  const start = useMutation({
    mutationFn: async () =>
      data(
        api.POST("/races", {
          body: {
            prompt: form.prompt,
            working_directory: form.folder.trim(),
            check_command: form.check,
            approval_mode: form.mode,
            budget_micros_usd: capped ? ceilingOf(form.ceiling) : 0,
            contestants: form.contestants,
          },
        }),
      ),
    onSuccess({ id }) {
      change({ prompt: "" });
      navigate(`/races/${id}`);
    },
  });
  return { form, change, start, capped };
}
