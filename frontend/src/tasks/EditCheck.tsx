import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, byId } from "../api/client";
import { useStartRun } from "../api/queries/runs";
import type { Api } from "../api/types";
import { Button } from "../ui/base/Button";
import { Dialog } from "../ui/base/Dialog";
import { Form } from "../ui/base/Field";
import { ErrorNotice } from "../ui/base/Notice";
import { CheckField } from "../ui/forms/CheckField";

/** Corrects, adds or removes a task's check. A new one judges the work so far at once. */
export function EditCheck({ task, onClose }: { task: Api["Task"]; onClose: () => void }) {
  const [typed, setTyped] = useState(task.check_command ?? "");
  const check_command = typed.trim();
  const from = check_command && task.approval_mode !== "plan" ? task.latest_run_id : undefined;
  const check = useStartRun(task.id, onClose);
  const save = useMutation({
    mutationFn: () => api.PUT("/tasks/{id}/check", { ...byId(task.id), body: { check_command } }),
    onSuccess: () => (from ? check.mutate({ how: "check", from }) : onClose()),
  });
  return (
    <Dialog title="The task's check" onClose={onClose}>
      <Form onSubmit={() => save.mutate()}>
        <CheckField folder={task.working_directory ?? task.repo ?? ""} value={typed} onChange={setTyped} />
        <ErrorNotice error={save.error ?? check.error} />
        <div className="flex justify-end gap-2">
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" variant="primary" busy={save.isPending || check.isPending}>
            {from ? "Save and check" : "Save"}
          </Button>
        </div>
      </Form>
    </Dialog>
  );
}
