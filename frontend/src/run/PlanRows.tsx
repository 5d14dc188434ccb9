import { ListChecks, Play } from "lucide-react";
import { Plan } from "../agents/Plan";
import type { Api } from "../api/types";
import { Button } from "../kit/Button";
import { Fold } from "../kit/Fold";
import { Failed, Notice } from "../kit/Notice";
import { pathOf, useAcceptPlan } from "./queries";

/** Keeps the checklist at hand after its own row has scrolled away. */
export function PlanProgress({ id, steps }: { id: string; steps: Api["PlanStep"][] }) {
  const done = steps.filter((step) => step.status === "completed").length;
  const summary = (
    <>
      <ListChecks className="text-soft" />
      <span className="shrink-0 text-soft">{`${done} of ${steps.length} done`}</span>
      <span className="truncate">{steps.find((step) => step.status === "in_progress")?.text}</span>
    </>
  );
  return (
    <Fold id={`${id}/progress`} summary={summary}>
      <Plan steps={steps} />
    </Fold>
  );
}

/** The end of a run in plan mode. */
export function AcceptPlan({ run }: { run: Api["Run"] }) {
  const accept = useAcceptPlan(pathOf(run));
  return (
    <div className="flex flex-col gap-2 pt-2">
      <Notice
        title="The plan is ready. Nothing has been changed."
        detail="Accept it to start the work in Ask mode, or say below what to change."
      >
        <Button look="primary" icon={Play} busy={accept.isPending} onClick={() => accept.mutate()}>
          Accept the plan
        </Button>
      </Notice>
      <Failed action={accept} />
    </div>
  );
}
