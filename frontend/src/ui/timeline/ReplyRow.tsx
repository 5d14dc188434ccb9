import clsx from "clsx";
import { Brain, Eye, History } from "lucide-react";
import { useDeferredValue } from "react";
import { useDraft } from "../../api/live/stream";
import type { RunPath } from "../../api/queries/runs";
import { isLive } from "../../api/queries/tasks";
import type { Api } from "../../api/types";
import { cost, count, duration, joinFacts } from "../../lib/format";
import { Button, CopyButton, Spinner } from "../base/Button";
import { Disclosure } from "../base/Disclosure";
import { Notice } from "../base/Notice";
import { Markdown } from "../text/Markdown";
import { CompactionNote } from "./CompactionNote";
import { QaReport } from "./QaReport";
import { RetryNotice } from "./RetryNotice";
import { RouteNote } from "./RouteNote";

/** One of a run's model calls. */
export interface ModelCall {
  path: RunPath;
  index: number;
}

interface Props {
  task: Api["Task"];
  item: Api["Item"];
  reply: Api["ReplyItem"];
  /** The text so far when the timeline was read, or all there is of a reply that was cut off. */
  storedDraft?: Api["Draft"];
  inspect: (call: ModelCall) => void;
  rewind: (call: ModelCall) => void;
}

export function ReplyRow({ task, item, reply, storedDraft, inspect, rewind }: Props) {
  const running = reply.status === "running";
  const liveDraft = useDraft(item.run_id, reply.model_call_index);
  const latestDraft = running ? (liveDraft ?? storedDraft) : (storedDraft ?? liveDraft);
  const draft = reply.status === "completed" ? undefined : latestDraft;
  // Deferred, so that typing comes before drawing a long answer again.
  const text = useDeferredValue(item.text || draft?.text || "");
  const reasoning = reply.reasoning || draft?.reasoning;
  const call = { path: { id: task.id, run_id: item.run_id }, index: reply.model_call_index };
  return (
    <div className={clsx("group/reply flex flex-col", (text || reasoning || running) && "pt-3")}>
      <CompactionNote reply={reply} />
      <RouteNote reply={reply} />
      {reasoning && (
        <Disclosure
          id={item.id}
          summary={
            <span className="flex items-center gap-2 text-soft">
              <Brain />
              Reasoning
            </span>
          }
        >
          <p className="ml-2 border-l pl-4 whitespace-pre-wrap text-soft">{reasoning}</p>
        </Disclosure>
      )}
      {reply.final && task.workflow_mode === "qa" ? <QaReport path={call.path} /> : text && <Markdown text={text} />}
      {reply.truncated && <Notice tone="warn" title="The model's output limit cut this reply short." />}
      {running ? (
        !reply.compacting && <Progress reply={reply} path={call.path} writing={text !== ""} />
      ) : (
        <ReplyFooter task={task} reply={reply} text={text} call={call} inspect={inspect} rewind={rewind} />
      )}
    </div>
  );
}

function Progress({ reply, path, writing }: { reply: Api["ReplyItem"]; path: RunPath; writing: boolean }) {
  if (reply.retry_reason && !writing) return <RetryNotice reply={reply} path={path} />;
  return (
    <p className="flex h-6 items-center gap-2 text-soft">
      <Spinner />
      {writing ? "Writing" : "Thinking"}
    </p>
  );
}

// In a chat, a step's footer takes no space. It floats over the row below while either is hovered.
const floating =
  "absolute top-full -right-1.5 z-10 mt-0.5 rounded-md bg-card px-2 opacity-0 shadow-xs ring ring-line group-hover/reply:opacity-100 focus-within:opacity-100 [[data-index]:has(+[data-index]:hover)_&]:opacity-100";

function ReplyFooter({
  task,
  reply,
  text,
  call,
  inspect,
  rewind,
}: Pick<Props, "task" | "reply" | "inspect" | "rewind"> & { text: string; call: ModelCall }) {
  const done = reply.status === "completed";
  const used = reply.prompt_tokens + reply.completion_tokens;
  const tokens = used > 0 && `${reply.tokens_estimated ? "about " : ""}${count(used, "token")}`;
  const chat = task.origin_kind === "chat";
  const hoverOnly = chat && done && !reply.final;
  // It would lie over the approval's card.
  if (hoverOnly && task.status === "awaiting_approval") return null;
  const external = task.execution_kind === "external_agent";
  const summary = () => {
    if (!done) return text ? "This reply was cut off." : !external && "The model did not answer.";
    // An external agent reports no cost for most replies, and for none if its calls have rows of their own.
    const unreported = external && (reply.cost_unknown || reply.cost_micros_usd === 0);
    const spent = !unreported && cost(reply.cost_micros_usd, reply.cost_unknown);
    return joinFacts(duration(reply.duration_ms), tokens, spent);
  };
  return (
    <div
      className={clsx(
        "flex h-6 items-center gap-2 text-xs text-soft",
        hoverOnly && floating,
        chat && !hoverOnly && "mt-1",
        !chat && "flex-row-reverse",
      )}
    >
      <span
        className="truncate"
        title={joinFacts(
          reply.model,
          `${reply.prompt_tokens} in`,
          `${reply.completion_tokens} out`,
          !!reply.cached_tokens && `${reply.cached_tokens} cached`,
        )}
      >
        {summary()}
      </span>
      <div
        className={clsx(
          "flex",
          !hoverOnly &&
            "order-last opacity-0 group-hover/reply:opacity-100 focus-within:opacity-100 pointer-coarse:opacity-100",
        )}
      >
        {text && <CopyButton text={text} label="Copy the reply" />}
        {done && !external && (
          <Button variant="quiet" small icon={Eye} aria-label="What the model saw" onClick={() => inspect(call)} />
        )}
      </div>
      {done && !isLive(task.status) && (
        <Button
          variant="quiet"
          small
          icon={History}
          title="Go back to before this step, or retry from here"
          className={clsx("-mr-2", !chat && "order-first")}
          onClick={() => rewind(call)}
        >
          Rewind
        </Button>
      )}
    </div>
  );
}
