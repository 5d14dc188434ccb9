import { AlarmClock, Play } from "lucide-react";
import { canHandOver, useWaitForQuota } from "../../api/queries/handover";
import { pathOf, useStartRun, useStop } from "../../api/queries/runs";
import type { Api } from "../../api/types";
import { dateTime } from "../../lib/format";
import { useNow } from "../../lib/time";
import { Button } from "../base/Button";
import { Notice, RetryableError } from "../base/Notice";
import { ContinueWithButton } from "./ContinueWithButton";

interface Props {
  task: Api["Task"];
  run: Api["Run"];
  quota: Api["Quota"];
}

/** The end of a latest run whose agent reached its usage limit: the wait, if there is one, and the choices. */
export function QuotaNotice({ task, run, quota }: Props) {
  const path = pathOf(run);
  const wait = useWaitForQuota(path);
  const stop = useStop();
  const resume = useStartRun(task.id);
  const now = useNow(10_000);
  const resetsAt = quota.resets_at && Date.parse(quota.resets_at) > now ? quota.resets_at : undefined;
  const reset = resetsAt ? `It resets on ${dateTime(resetsAt)}.` : quota.resets_at && "It should have reset by now.";
  const waiting = quota.resume_at && (quota.hand_to ? "Handing the work over" : waitTitle(quota.resume_at));
  return (
    <div className="flex flex-col gap-2 pt-3">
      <Notice
        tone={waiting ? "info" : "warn"}
        title={waiting ?? run.last_error}
        detail={waiting ? run.last_error : (quota.note ?? reset ?? "It did not say when the limit resets.")}
      >
        {waiting ? (
          <Button busy={stop.isPending} onClick={() => stop.mutate(path)}>
            Stop waiting
          </Button>
        ) : (
          canHandOver(task) && (
            <Button icon={AlarmClock} busy={wait.isPending} onClick={() => wait.mutate()}>
              {resetsAt ? "Wait until it resets" : "Wait and try again"}
            </Button>
          )
        )}
        <ContinueWithButton task={task} run={run} />
        <Button icon={Play} busy={resume.isPending} onClick={() => resume.mutate({ how: "resume", from: run.id })}>
          Resume now
        </Button>
      </Notice>
      <RetryableError action={wait} />
      <RetryableError action={stop} />
      <RetryableError action={resume} />
    </div>
  );
}

const waitTitle = (until: string) => `Waiting for the usage limit. Hecate resumes on ${dateTime(until)}.`;
