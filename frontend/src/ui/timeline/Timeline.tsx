import { useVirtualizer } from "@tanstack/react-virtual";
import clsx from "clsx";
import { ArrowDown } from "lucide-react";
import { memo, useCallback, useEffect, useEffectEvent, useState, type ReactNode } from "react";
import { isLive } from "../../api/queries/tasks";
import type { Api } from "../../api/types";
import { Button, Spinner } from "../base/Button";
import { ErrorNotice } from "../base/Notice";
import { RewindDialog, type Target } from "../changes/RewindDialog";
import { ApprovalRow } from "./ApprovalRow";
import { CallRow } from "./CallRow";
import { CheckRow } from "./CheckRow";
import { ContextDialog } from "./ContextDialog";
import { EndRow } from "./EndRow";
import { NoticeRow, RewoundRow } from "./NoticeRow";
import { AcceptPlan, PlanProgress } from "./PlanRows";
import { RelayedCallRow } from "./RelayedCallRow";
import { ReplyRow, type ModelCall } from "./ReplyRow";
import { SubagentsRow } from "./SubagentsRow";
import { useStickToBottom } from "./useStickToBottom";

interface Props {
  task: Api["Task"];
  timeline: Pick<Api["Timeline"], "run" | "items" | "draft">;
  /** The view goes to the end whenever this changes. It is the run, unless given. */
  turn?: unknown;
  /** The sequence of an entry whose row is shown first, and marked. */
  targetSequence?: number;
  /** Present while there are rows before these. */
  older?: { load: () => void; busy: boolean; error: unknown };
  /** Draws the user's messages in place of the plain row. */
  prompt?: (item: Api["Item"], previous?: Api["Item"]) => ReactNode;
}

const estimatedHeights = { prompt: 56, reply: 56, call: 28, approval: 28, notice: 34, relayed_call: 20, end: 0 };
const estimate = (item?: Api["Item"]) => (item ? estimatedHeights[item.kind] : 0);

// The page before is asked for while the reader is still this many rows from the first.
const prefetchRows = 20;

/** A conversation. Only the rows near the view are drawn. */
export function Timeline({
  task,
  timeline: { run, items, draft },
  turn = run.id,
  targetSequence,
  older,
  prompt,
}: Props) {
  const [found] = useState(() =>
    targetSequence ? items.findLast((item) => item.position <= targetSequence) : undefined,
  );
  const { frame, content, pinned, scrolledUp, scrollToEnd } = useStickToBottom(!found);
  const [inspected, inspect] = useState<ModelCall>();
  const [target, rewind] = useState<Target>();
  const list = useVirtualizer({
    count: items.length,
    getScrollElement: () => frame.current,
    getItemKey: useCallback((index: number) => items[index]?.id ?? index, [items]),
    estimateSize: (index) => estimate(items[index]),
    initialOffset: () => items.slice(0, found && items.indexOf(found)).reduce((sum, item) => sum + estimate(item), 0),
    // The anchor keeps the row that is being read in place when older ones arrive. useStickToBottom does the rest.
    anchorTo: "end",
    scrollEndThreshold: -Infinity,
    overscan: 6,
    paddingStart: 12,
  });
  // A row that streams grows at its end, so a change moves what is being read only if the row is wholly above the view.
  // A first measure corrects a guess, and does so for any row that starts there.
  list.shouldAdjustScrollPositionOnItemSizeChange = ({ key, start, end }) =>
    !pinned.current && (list.itemSizeCache.has(key) ? end : start) <= (list.scrollOffset ?? 0);
  const [firstTurn] = useState(turn);
  const scrollToStartingRow = useEffectEvent(() =>
    found && turn === firstTurn ? list.scrollToIndex(items.indexOf(found), { align: "start" }) : scrollToEnd(),
  );
  useEffect(() => scrollToStartingRow(), [turn]);
  const rows = list.getVirtualItems();
  const wanted = !!older && !older.busy && !older.error && (rows[0]?.index ?? prefetchRows) < prefetchRows;
  const loadOlder = useEffectEvent(() => older?.load());
  const first = items[0]?.id;
  useEffect(() => {
    if (wanted) loadOlder();
  }, [wanted, first]);
  // Undoing a rewind brings back a conversation that has had its answer.
  const undone = () => items.some((item) => item.run_id === run.id && item.changed_files?.cause === "undo");
  // Among the last few rows, the checklist is in view already.
  const plan = isLive(run.status)
    ? items.slice(0, -8).findLast((item) => item.plan && item.run_id === run.id)
    : undefined;
  const lastCheck = items.findLast((item) => item.call?.check);
  const handovers = items.filter((item) => item.handover?.brief);
  // A row that comes before a handover is the work of the agent that left.
  const leftBy = (item?: Api["Item"]) =>
    item &&
    handovers.find(({ position, run_id }) => position > item.position && run_id !== item.run_id)?.handover?.from;
  const kindOf = (item: Api["Item"]) => {
    const left = leftBy(item);
    if (!left) return task.execution_kind;
    return left.agent_id === "hecate" ? "agent_loop" : "external_agent";
  };
  const draw = (item: Api["Item"], previous?: Api["Item"]) => {
    const own = item.run_id === run.id;
    if (item.end?.rewound) return own && !undone() && <RewoundRow task={task} runId={run.id} />;
    if (item.end?.planned && own && task.approval_mode === "plan" && task.latest_run_id === run.id)
      return (
        <>
          <EndRow task={task} item={item} end={item.end} run={run} />
          <AcceptPlan run={run} />
        </>
      );
    if (item.end) return <EndRow task={task} item={item} end={item.end} run={own ? run : undefined} />;
    if (item.kind === "prompt" && prompt) return prompt(item, previous);
    if (item.call?.check)
      return (
        <CheckRow
          check={item.call.check}
          path={{ id: run.task_id, run_id: run.id }}
          repeatable={item === lastCheck && !!task.check_command && !isLive(task.status)}
        >
          <CallRow task={{ ...task, id: item.task_id }} item={item} call={item.call} />
        </CheckRow>
      );
    const streaming = own && item.reply?.model_call_index === draft?.model_call_index;
    return (
      <Item
        task={task}
        kind={kindOf(item)}
        item={item}
        inspect={inspect}
        rewind={rewind}
        draft={streaming ? draft : undefined}
      />
    );
  };
  return (
    <div className="relative min-h-0 flex-1">
      <div
        ref={frame}
        role="region"
        aria-label="Conversation"
        tabIndex={0}
        className="h-full overflow-y-auto -outline-offset-2 [overflow-anchor:none]"
      >
        <div ref={content} className="column pb-5">
          <div className="relative" style={{ height: list.getTotalSize() }}>
            {rows.map(({ key, index, start }) => {
              const item = items[index];
              return (
                <div
                  key={key}
                  ref={list.measureElement}
                  data-index={index}
                  aria-current={key === found?.id || undefined}
                  className={clsx(
                    "absolute inset-x-0",
                    key === found?.id &&
                      "before:absolute before:inset-y-3 before:-left-3 before:w-0.5 before:bg-accent",
                  )}
                  style={{ top: start }}
                >
                  {item && draw(item, items[index - 1])}
                </div>
              );
            })}
          </div>
          {plan?.plan && <PlanProgress id={plan.id} steps={plan.plan} />}
          {isLive(run.status) && (
            <Activity run={run} last={items.findLast((item) => item.kind !== "notice" && !item.relayed_call)} />
          )}
        </div>
      </div>
      {!!older?.error && (
        <div className="column absolute inset-x-0 top-2">
          <ErrorNotice error={older.error} retry={older.load} />
        </div>
      )}
      {scrolledUp && (
        <Button
          icon={ArrowDown}
          className="absolute bottom-3 left-1/2 z-10 -translate-x-1/2 shadow-md"
          onClick={scrollToEnd}
        >
          {run.status === "awaiting_approval" ? "Jump to the approval" : "Jump to latest"}
        </Button>
      )}
      {target && (
        <RewindDialog
          task={task}
          target={target}
          handedOver={!!leftBy(items.find((item) => item.run_id === target.path.run_id))}
          onClose={() => rewind(undefined)}
        />
      )}
      {inspected && <ContextDialog call={inspected} onClose={() => inspect(undefined)} />}
    </div>
  );
}

interface ItemProps {
  task: Api["Task"];
  /** Of the run that the row belongs to. */
  kind: Api["Task"]["execution_kind"];
  item: Api["Item"];
  draft?: Api["Draft"];
  inspect: (call: ModelCall) => void;
  rewind: (target: Target) => void;
}

const Item = memo(function Item({ task: latest, kind, item, draft, inspect, rewind }: ItemProps) {
  // A chat's rows come from all its segments, each of which is a task.
  const task = { ...latest, id: item.task_id, execution_kind: kind };
  if (item.reply)
    return (
      <ReplyRow task={task} item={item} reply={item.reply} storedDraft={draft} inspect={inspect} rewind={rewind} />
    );
  if (item.call?.subagents) return <SubagentsRow task={task} item={item} call={item.call} />;
  if (item.call?.tool_name === "update_plan" && item.call.status === "completed") return null; // the checklist says it
  if (item.call) {
    // A task with no model has one step.
    const toStart = () => rewind({ path: { id: task.id, run_id: item.run_id }, index: 1 });
    return <CallRow task={task} item={item} call={item.call} rewind={isLive(task.status) ? undefined : toStart} />;
  }
  if (item.relayed_call) return <RelayedCallRow call={item.relayed_call} />;
  if (item.approval) return <ApprovalRow approval={item.approval} />;
  if (item.kind === "prompt") {
    return (
      <div className="pt-3 pb-1">
        <p className="rounded-xl bg-hover/70 px-4 py-2.5 text-[0.9375rem] leading-6 whitespace-pre-wrap">{item.text}</p>
      </div>
    );
  }
  return <NoticeRow task={task} item={item} rewind={rewind} />;
});

/** Says what a live run is doing when none of its rows does. */
function Activity({ run, last }: { run: Api["Run"]; last?: Api["Item"] }) {
  const shownByRow =
    run.status === "awaiting_approval" || last?.reply?.status === "running" || last?.call?.status === "running";
  if ((shownByRow || run.subagent_approvals) && !run.stopping) return null;
  return (
    <p className="flex h-8 items-center gap-2 text-soft">
      <Spinner />
      {activityText(run)}
    </p>
  );
}

function activityText({ stopping, status }: Api["Run"]): string {
  if (stopping) return "Stopping";
  return status === "queued" ? "Waiting for its turn" : "Working";
}
