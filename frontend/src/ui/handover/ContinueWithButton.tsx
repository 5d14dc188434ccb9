import { ArrowRightLeft } from "lucide-react";
import { useState } from "react";
import { canHandOver } from "../../api/queries/handover";
import type { Api } from "../../api/types";
import { Button } from "../base/Button";
import { ContinueWith } from "./ContinueWith";

/** Offered on the end of a task's latest run. */
export function ContinueWithButton({ task, run }: { task: Api["Task"]; run: Api["Run"] }) {
  const [open, setOpen] = useState(false);
  if (!canHandOver(task) || task.latest_run_id !== run.id) return null;
  return (
    <>
      <Button icon={ArrowRightLeft} onClick={() => setOpen(true)}>
        Continue with…
      </Button>
      {open && <ContinueWith taskId={task.id} onClose={() => setOpen(false)} />}
    </>
  );
}
