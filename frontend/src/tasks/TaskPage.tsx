import { CircleDashed, MessageSquare, Play } from "lucide-react";
import { useLocation } from "wouter";
import { Fault } from "../api/fault";
import { useRuns, useStartRun, useTimeline } from "../api/queries/runs";
import { folderOf, useTask } from "../api/queries/tasks";
import type { Api } from "../api/types";
import { baseName, cost, dollars, joinFacts } from "../lib/format";
import { Button, LinkButton } from "../ui/base/Button";
import { Select } from "../ui/base/Field";
import { ErrorNotice, Pending, RetryableError } from "../ui/base/Notice";
import { Empty, PageBody, Tabs } from "../ui/base/Page";
import { ChangesPanel, ChangesToggle } from "../ui/changes/ChangesPanel";
import { CommentTray } from "../ui/changes/Comments";
import { UnappliedBanner } from "../ui/changes/UnappliedBanner";
import { usePanel } from "../ui/changes/usePanel";
import { statusOf } from "../ui/tasks/Status";
import { Terminals } from "../ui/terminals/Terminals";
import { Timeline } from "../ui/timeline/Timeline";
import { Composer } from "./Composer";
import { Details } from "./Details";
import { TaskHeader } from "./TaskHeader";
import { TaskSchedule } from "./TaskSchedule";
import { Trace } from "./Trace";

const tabs = {
  conversation: "Conversation",
  terminals: "Terminals",
  details: "Details",
  trace: "Trace",
  schedule: "Schedule",
};

/** Shows the task's latest run, unless the address names another. */
export function TaskPage({ id, tab = "conversation", runId }: { id: string; tab?: string; runId?: string }) {
  const task = useTask(id);
  const gone = Fault.is(task.error, "not_found");
  if (task.data && !gone) return <TaskView task={task.data} tab={tab} runId={runId} />;
  return (
    <PageBody>
      {gone ? (
        <ErrorNotice error={new Fault("not_found", "This task is not here.", "It may have been deleted.")}>
          <LinkButton to="/tasks">Open Tasks</LinkButton>
        </ErrorNotice>
      ) : (
        <Pending query={task} />
      )}
    </PageBody>
  );
}

function TaskView({ task, tab, runId }: { task: Api["Task"]; tab: string; runId?: string }) {
  const shownId = runId ?? task.latest_run_id ?? "";
  const path = { id: task.id, run_id: shownId };
  const timeline = useTimeline(path);
  const panel = usePanel(task.id);
  const reviewable = shownId !== "" && !task.workflow_mode;
  const covered = reviewable && panel.covers;
  const run = timeline.data?.run;
  const chat = task.origin_kind === "chat" && task.origin_id;
  const body = () => {
    if (tab === "schedule") return <TaskSchedule task={task} />;
    if (!shownId) return <NotStarted task={task} />;
    if (!timeline.data)
      return (
        <PageBody>
          <Pending query={timeline} />
        </PageBody>
      );
    if (tab === "trace") return <Trace runId={shownId} />;
    if (tab === "terminals") return <Terminals run={timeline.data.run} outlivesRun={!!chat} />;
    if (tab === "details") return <Details task={task} run={timeline.data.run} />;
    return (
      <>
        <Timeline task={task} timeline={timeline.data} />
        {reviewable && !panel.open && (
          <div className="column flex shrink-0 flex-col gap-2 py-1 empty:hidden">
            <UnappliedBanner task={task} path={path} />
            <CommentTray task={task} runId={shownId} className="rounded-xl border py-2 pr-2 pl-4" />
          </div>
        )}
        {chat ? (
          <ChatLinkBanner id={chat} />
        ) : (
          <Composer task={task} run={timeline.data.run} earlier={shownId !== task.latest_run_id} />
        )}
      </>
    );
  };
  return (
    <>
      <TaskHeader task={task}>
        <RunSelect task={task} tab={tab} shownId={shownId} />
      </TaskHeader>
      <Tabs
        label="Task"
        onPick={panel.showPage}
        tabs={Object.entries(tabs)
          .filter(([id]) => !(chat && id === "schedule"))
          .map(([id, name]) => ({
            name,
            to: `/tasks/${task.id}/${id}${runId ? `/${runId}` : ""}`,
            current: id === tab && !covered,
          }))}
      >
        <Summary task={task} run={run} />
        {reviewable && <ChangesToggle path={path} panel={panel} />}
      </Tabs>
      <div ref={panel.frame} className="flex min-h-0 flex-1">
        {/* A page that is covered is not drawn, so that no key answers an approval out of sight. */}
        {!covered && <div className="flex min-w-0 flex-1 flex-col">{body()}</div>}
        {reviewable && panel.open && <ChangesPanel task={task} path={path} panel={panel} />}
      </div>
    </>
  );
}

function ChatLinkBanner({ id }: { id: string }) {
  return (
    <div className="column shrink-0 pt-1 pb-3">
      <p className="flex items-center gap-2.5 rounded-xl border bg-well py-2 pr-2 pl-4">
        <MessageSquare className="text-soft" />
        <span className="flex-1">This task does the work of a chat, which is where you reply.</span>
        <LinkButton to={`/chats/${id}`} variant="primary">
          Open chat
        </LinkButton>
      </p>
    </div>
  );
}

/** In a narrow window the folder and the model give way to the cost. */
function Summary({ task, run }: { task: Api["Task"]; run?: Api["Run"] }) {
  const ownSignIn = !!task.agent_id && !(run ?? task).requested_model;
  const total = run ? run.prior_cost_micros_usd + run.total_cost_micros_usd : 0;
  // An agent on its own sign-in need not report what it spends.
  const spent =
    run &&
    (total > 0 || (run.model_call_count > 0 && !ownSignIn)) &&
    cost(total, run.cost_unknown || run.prior_cost_unknown);
  const place = baseName(folderOf(task));
  const where = joinFacts(place && (task.workspace_mode === "in_place" ? place : `a copy of ${place}`), run?.model);
  const money = joinFacts(
    spent,
    !!task.budget_micros_usd && `ceiling ${dollars(task.budget_micros_usd)}`,
    ownSignIn && "no cost ceiling",
  );
  return (
    <span title={folderOf(task)} className="truncate text-xs text-soft">
      {money ? <span className="max-lg:hidden">{where && `${where} · `}</span> : where}
      {money}
    </span>
  );
}

function RunSelect({ task, tab, shownId }: { task: Api["Task"]; tab: string; shownId: string }) {
  const runs = useRuns(task.id).data ?? [];
  const [, navigate] = useLocation();
  if (runs.length < 2) return null;
  const show = (id: string) => navigate(`/tasks/${task.id}/${tab}${id === task.latest_run_id ? "" : `/${id}`}`);
  return (
    <Select aria-label="Run" className="shrink-0" value={shownId} onChange={(event) => show(event.target.value)}>
      {runs.map((run) => (
        <option key={run.id} value={run.id}>
          {joinFacts(`Run ${run.number}`, statusOf(run).name)}
        </option>
      ))}
    </Select>
  );
}

function NotStarted({ task }: { task: Api["Task"] }) {
  const start = useStartRun(task.id);
  return (
    <PageBody>
      {task.prompt && (
        <p className="rounded-xl bg-hover/70 px-4 py-2.5 text-[0.9375rem] whitespace-pre-wrap">{task.prompt}</p>
      )}
      <Empty icon={CircleDashed} title="This task has not run yet" next="Start it now, or let a schedule start it.">
        <Button variant="primary" icon={Play} busy={start.isPending} onClick={() => start.mutate({ how: "start" })}>
          Start now
        </Button>
        <LinkButton to={`/tasks/${task.id}/schedule`}>Open its schedule</LinkButton>
      </Empty>
      <RetryableError action={start} />
    </PageBody>
  );
}
