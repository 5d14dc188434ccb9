import { Play, RotateCcw } from "lucide-react";
import { useState } from "react";
import { Fault } from "../../api/fault";
import { needsAnotherModel, sameModel, useStartRun } from "../../api/queries/runs";
import { isLive } from "../../api/queries/tasks";
import type { Api } from "../../api/types";
import { capitalise, cost, count, dollars, duration, joinFacts, parseDollars } from "../../lib/format";
import { Button, CopyButton } from "../base/Button";
import { Form, Input } from "../base/Field";
import { ErrorNotice, Notice, RetryableError } from "../base/Notice";
import { ContinueWithButton } from "../handover/ContinueWithButton";
import { QuotaNotice } from "../handover/QuotaNotice";
import { ModelSelect } from "../models/ModelSelect";
import { statuses } from "../tasks/Status";
import { AgentErrorActions } from "./AgentErrorActions";
import { SetPriceAndResume } from "./SetPriceAndResume";

interface Props {
  task: Api["Task"];
  item: Api["Item"];
  end: Api["EndItem"];
  /** Absent where the end is that of an earlier run, which this one went on from. */
  run?: Api["Run"];
}

export function EndRow({ task, item, end, run }: Props) {
  const startRun = useStartRun(task.id);
  const [chosen, setUsing] = useState(sameModel);
  const chat = task.origin_kind === "chat";
  // A chat has its model in the composer, and an answer needs no line to say that it has come.
  const using = chat ? { provider: task.requested_provider ?? "", model: task.requested_model ?? "" } : chosen;
  if (chat && end.status === "completed") return null;
  if (!run) return <StatusLine status={end.status} text={end.status === "failed" ? item.text : undefined} />;
  if (run.quota && task.latest_run_id === run.id) return <QuotaNotice task={task} run={run} quota={run.quota} />;
  const agent = run.execution_kind === "agent_loop" || run.execution_kind === "external_agent";
  const fault = new Fault(end.error_code ?? "", item.text ?? "The run failed.", end.operator_action);
  const button = (how: "resume" | "start", name: string) => (
    <Button
      icon={how === "resume" ? Play : RotateCcw}
      busy={startRun.isPending && startRun.variables.how === how}
      onClick={() => startRun.mutate({ how, from: run.id, using })}
    >
      {name}
    </Button>
  );
  // A subagent runs once, for the agent that started it.
  const closed = isLive(task.status) || !!task.delegation;
  const remedies =
    end.error_code === "cost_ceiling" ? (
      <RaiseCeiling
        task={task}
        run={run}
        busy={startRun.isPending}
        onRaise={(budget) => startRun.mutate({ how: "resume", from: run.id, budget, using })}
      />
    ) : (
      <>
        {agent && !chat && end.status === "failed" && needsAnotherModel(fault) && (
          <ModelSelect
            aria-label="Model to resume with"
            className="w-48"
            none="The same model"
            {...using}
            onChange={(provider, model) => setUsing({ provider, model })}
          />
        )}
        {agent && button("resume", "Resume")}
        {end.status === "failed" && <ContinueWithButton task={task} run={run} />}
        {!chat &&
          task.origin_kind !== "race" &&
          !using.model &&
          button("start", agent ? "Retry from the start" : "Run again")}
        <AgentErrorActions
          code={end.error_code}
          chatId={chat ? task.origin_id : undefined}
          resume={() => startRun.mutate({ how: "resume", from: run.id })}
        />
      </>
    );
  return (
    <div className="flex flex-col gap-2 pt-3">
      {end.status === "completed" && <Done task={task} run={run} />}
      {run.unpriced_model ? (
        <Notice tone="warn" title={fault.message} detail="Enter what a million tokens cost, in dollars.">
          <SetPriceAndResume
            unpriced={run.unpriced_model}
            busy={startRun.isPending}
            resume={closed ? undefined : () => startRun.mutate({ how: "resume", from: run.id, using })}
          />
        </Notice>
      ) : (
        end.status === "failed" && <ErrorNotice error={fault}>{!closed && remedies}</ErrorNotice>
      )}
      {end.status === "cancelled" && (
        <Notice title="Stopped" detail={sentence(item.text)}>
          {!closed && remedies}
        </Notice>
      )}
      <RetryableError action={startRun} />
    </div>
  );
}

const sentence = (text = "") => text && capitalise(text).replace(/\.?$/, ".");

function StatusLine({ status, text }: { status: Api["EndItem"]["status"]; text?: string }) {
  const { name, icon: Icon, iconClass } = statuses[status];
  return (
    <p className="flex items-center gap-2 py-2 text-soft after:min-w-8 after:flex-1 after:border-t after:border-line">
      <Icon className={iconClass} />
      {joinFacts(name, text)}
    </p>
  );
}

function Done({ task, run }: { task: Api["Task"]; run: Api["Run"] }) {
  const took = run.finished_at && duration(Date.parse(run.finished_at) - Date.parse(run.started_at ?? run.created_at));
  const calls = run.execution_kind === "external_agent" ? (run.relayed_call_count ?? 0) : run.model_call_count;
  return (
    <>
      <StatusLine
        status="completed"
        text={joinFacts(
          took,
          calls > 0 && count(calls, "model call"),
          calls > 0 && cost(run.total_cost_micros_usd, run.cost_unknown),
        )}
      />
      {task.workspace_mode !== "in_place" && !task.workflow_mode && (
        <p className="flex items-center gap-1 text-xs text-soft">
          The work was done in an isolated copy.
          <CopyButton text={run.workspace_path} label="Copy the path of the isolated copy" />
        </p>
      )}
    </>
  );
}

function RaiseCeiling({
  task,
  run,
  busy,
  onRaise,
}: {
  task: Api["Task"];
  run: Api["Run"];
  busy: boolean;
  onRaise: (micros: number) => void;
}) {
  const spent = run.prior_cost_micros_usd + run.total_cost_micros_usd;
  const [typed, setTyped] = useState(dollars(2 * Math.max(task.budget_micros_usd ?? 0, spent)));
  const micros = parseDollars(typed);
  return (
    <Form className="flex items-center gap-2" onSubmit={() => micros && onRaise(micros)}>
      <div className="w-28">
        <Input
          aria-label="New ceiling in dollars"
          inputMode="decimal"
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
        />
      </div>
      <Button type="submit" icon={Play} disabled={!micros} busy={busy}>
        Raise the ceiling and resume
      </Button>
    </Form>
  );
}
