import { History, Info, Play, Undo2 } from "lucide-react";
import { useStartRun } from "../../api/queries/runs";
import { isLive } from "../../api/queries/tasks";
import type { Api } from "../../api/types";
import { Button } from "../base/Button";
import { Notice, RetryableError } from "../base/Notice";
import { Badge } from "../base/Page";
import type { Target } from "../changes/RewindDialog";
import { StepChanges } from "../changes/StepChanges";
import { HandoverRow } from "./HandoverRow";
import { PlanChecklist } from "./PlanChecklist";

interface Props {
  task: Api["Task"];
  item: Api["Item"];
  rewind: (target: Target) => void;
}

/** Something that Hecate or the user did, with the files that it changed. */
export function NoticeRow({ task, item, rewind }: Props) {
  if (item.plan) return <PlanChecklist steps={item.plan} />;
  if (item.handover) return <HandoverRow item={item} brief={item.handover.brief} />;
  const step = item.changed_files;
  const path = { id: task.id, run_id: item.run_id };
  const Icon = step?.cause === "rewind" || step?.cause === "undo" ? History : Info;
  return (
    <div className="flex flex-col">
      <div className="flex gap-2 py-1.5 text-soft">
        <Icon className="mt-[3px]" />
        <p className="min-w-0 flex-1 whitespace-pre-line">{item.text}</p>
        {step?.undone ? (
          <span>
            <Badge>Undone</Badge>
          </span>
        ) : (
          (step?.cause === "rewind" || step?.cause === "update") &&
          !isLive(task.status) && (
            <Button
              small
              icon={Undo2}
              onClick={() => rewind({ path, rewindId: step.id, update: step.cause === "update" })}
            >
              Undo
            </Button>
          )
        )}
      </div>
      {step && <StepChanges path={path} step={step} />}
    </div>
  );
}

/** The end of a run that a rewind made. Nothing was stopped: it waits to be continued. */
export function RewoundRow({ task, runId }: { task: Api["Task"]; runId: string }) {
  const startRun = useStartRun(task.id);
  if (isLive(task.status)) return null;
  return (
    <div className="flex flex-col gap-2 pt-2">
      <Notice title="The conversation goes on from here." detail="Say what to do differently, or let it try again.">
        <Button icon={Play} busy={startRun.isPending} onClick={() => startRun.mutate({ how: "resume", from: runId })}>
          Let it try again
        </Button>
      </Notice>
      <RetryableError action={startRun} />
    </div>
  );
}
