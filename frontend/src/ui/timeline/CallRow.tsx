import clsx from "clsx";
import { AppWindow, Ban, CircleAlert, FilePen, FileText, History, SquareTerminal } from "lucide-react";
import { createElement } from "react";
import { hasConversation } from "../../api/queries/tasks";
import type { Api } from "../../api/types";
import { duration } from "../../lib/format";
import { Button, Spinner } from "../base/Button";
import { Disclosure } from "../base/Disclosure";
import { Badge } from "../base/Page";
import { changedAnything, Patch, StepChanges } from "../changes/StepChanges";
import { Code, Json } from "../text/Code";
import { VisibleText } from "../text/VisibleText";
import { BrowserEvidence } from "./BrowserEvidence";
import { Output } from "./Output";
import { ProposalCard } from "./ProposalCard";
import { SandboxRefusals } from "./SandboxRefusals";

type Call = Api["CallItem"];

const outcomes: Partial<Record<Call["status"], string>> = {
  blocked: "Blocked",
  not_run: "Not run",
  cancelled: "Stopped",
  timed_out: "Timed out",
  outcome_unknown: "May have happened",
};

const hasFailed = (call: Call) => call.status === "failed" || call.status === "timed_out" || !!call.exit_code;

function CallIcon({ call }: { call: Call }) {
  if (call.status === "running" || call.status === "waiting") return <Spinner className="text-accent" />;
  if (hasFailed(call)) return <CircleAlert className="text-bad" />;
  return createElement(iconOf(call), { className: "text-soft" });
}

function iconOf({ status, tool_name, command, changes }: Call) {
  if (status === "blocked") return Ban;
  if (tool_name.startsWith("browser_")) return AppWindow;
  if (tool_name.startsWith("terminal_") || command) return SquareTerminal;
  return changes ? FilePen : FileText;
}

interface Props {
  task: Api["Task"];
  item: Api["Item"];
  call: Call;
  /** For a call that is the whole task. Absent while that cannot be done. */
  rewind?: () => void;
}

/** A tool call in one line, and what it did to the files. A command shows the end of its output. */
export function CallRow({ task, item: { id, run_id, changed_files }, call, rewind }: Props) {
  const path = { id: task.id, run_id };
  if (call.product?.kind === "project_assistant_proposal") return <ProposalCard path={path} product={call.product} />;
  const isWholeTask = !hasConversation(task);
  const locked = task.status === "running" || task.status === "queued" || !!task.workflow_mode;
  // The row of an external agent that failed has what the sandbox refused the agent itself.
  const endedRun = call.tool_name === "agent" && task.status === "failed" && task.latest_run_id === run_id;
  const outcome = outcomes[call.status];
  const summary = (
    <>
      <CallIcon call={call} />
      <span className="shrink-0 text-soft">{call.verb || call.tool_name}</span>
      <code className="max-w-[60%] shrink-0 truncate text-xs">
        <VisibleText text={call.subject} />
      </code>
      {outcome && <Badge tone={call.status === "not_run" ? "plain" : "warn"}>{outcome}</Badge>}
      <span className={clsx("truncate text-xs", hasFailed(call) ? "text-bad" : "text-soft")}>{call.summary}</span>
      {call.duration_ms >= 1000 && <span className="shrink-0 text-xs text-soft">{duration(call.duration_ms)}</span>}
    </>
  );
  const output = (whole: boolean) => (
    <>
      {call.stdout && <Output path={path} name="stdout" stream={call.stdout} whole={whole} />}
      {call.stderr && <Output path={path} name="stderr" stream={call.stderr} whole={whole} />}
    </>
  );
  return (
    <>
      <Disclosure id={id} summary={summary} defaultOpen={isWholeTask || !!call.changes} preview={output(false)}>
        {call.command && <Code text={call.command} language="bash" />}
        {output(true)}
        {call.command && !call.stdout && !call.stderr && call.exit_code !== undefined && (
          <p className="text-soft">It printed nothing.</p>
        )}
        {hasFailed(call) && call.stdout && !call.stderr && <p className="text-soft">It printed nothing on stderr.</p>}
        {call.changes?.map((change) => (
          <Patch key={change.path} id={id} path={path} change={change} locked={locked} />
        ))}
        {call.status === "blocked" && <p className="text-soft">{call.summary}</p>}
        {call.product?.kind.startsWith("browser_") && <BrowserEvidence path={path} product={call.product} />}
        {!call.command && !call.changes && !call.product && call.arguments !== undefined && (
          <Json value={call.arguments} />
        )}
        {!call.changes && call.exit_code === undefined && call.result && <Code text={call.result} scroll />}
      </Disclosure>
      <SandboxRefusals task={task} refusals={call.sandbox_refusals} failedRunId={endedRun ? run_id : undefined} />
      {changed_files && <StepChanges path={path} step={changed_files} shown={call.changes} />}
      {isWholeTask && rewind && changedAnything(changed_files) && (
        <Button small icon={History} onClick={rewind}>
          Rewind
        </Button>
      )}
    </>
  );
}
