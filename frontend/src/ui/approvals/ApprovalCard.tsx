import clsx from "clsx";
import { Hand } from "lucide-react";
import type { ReactNode } from "react";
import type { Api } from "../../api/types";
import { UnconfinedBadge } from "../agents/AgentBadges";
import { Button, ignoreDoubleClick, Kbd } from "../base/Button";
import { Checkbox, Form } from "../base/Field";
import { Loaded, RetryableError } from "../base/Notice";
import { PromptBox } from "../base/PromptBox";
import { PackagesField } from "../forms/fields";
import { accessQuestion } from "./Access";
import { AgentInput, Expiry, OptionSelect, ScopeSelect, UnconfinedNote, VendorHosts } from "./AgentPermission";
import { RuleName } from "./CallDetails";
import { AccessSummary, Calls } from "./CallReview";
import { HooksRequest } from "./Hooks";
import { NoSandboxRequest } from "./NoSandbox";
import { QuestionCard } from "./QuestionCard";
import { useAnswer } from "./useAnswer";

interface Props {
  approval: Api["Approval"];
  keys: boolean;
  aside?: ReactNode;
}

export function ApprovalCard(props: Props) {
  return props.approval.kind === "question" ? <QuestionCard {...props} /> : <StepCard {...props} />;
}

function StepCard({ approval, keys, aside }: Props) {
  const { buttonsRef, ...answer } = useAnswer(approval, keys);
  const review = answer.review.data;
  const { permission } = approval;
  const hint = (key: string) =>
    keys && <Kbd className={clsx("transition-opacity", !answer.shortcutsEnabled && "opacity-40")}>{key}</Kbd>;
  const shortcut = (key: string) => (answer.shortcutsEnabled ? key : undefined);
  return (
    <section aria-label="Approval" className="rounded-xl border border-warn/40 bg-card shadow-sm">
      <header className="flex items-center gap-2 px-4 pt-3">
        <Hand className="text-warn" />
        <h2 className="mr-auto max-w-[70%] shrink-0 font-semibold">{question(approval, review)}</h2>
        {permission && <UnconfinedBadge agentId={permission.adapter_id} />}
        {aside}
      </header>
      <div className="flex flex-col gap-3 px-4 py-3">
        {(approval.kind === "network_egress" || approval.kind === "hooks") && <p>{approval.reason}</p>}
        <Loaded query={answer.review}>
          {(loaded) => (
            <>
              <Calls review={loaded} run={{ id: approval.task_id, run_id: approval.run_id }} />
              {permission && <AgentInput review={loaded} />}
              <Reach approval={approval} review={loaded} />
            </>
          )}
        </Loaded>
        {answer.rules.length > 0 && (
          <div role="group" aria-label="Always allow in this folder" className="flex flex-wrap gap-x-4 gap-y-1">
            <span className="text-soft">Always allow in this folder</span>
            {answer.rules.map(({ rule, ...box }) => (
              <Checkbox key={rule} label={<RuleName rule={rule} />} {...box} />
            ))}
          </div>
        )}
        {!permission &&
          answer.access.some(({ kind }) => kind === "host" || kind === "login") &&
          ![...answer.access, ...(review?.sandbox.granted ?? [])].some(({ kind }) => kind === "packages") && (
            <PackagesField value={answer.packages} onChange={answer.setPackages} />
          )}
        {permission?.expires_at && <Expiry at={permission.expires_at} />}
        <RetryableError action={answer.resolve} />
      </div>
      <div ref={buttonsRef} className="border-t px-4 py-3">
        {answer.revising ? (
          <Form onSubmit={answer.revise}>
            <PromptBox
              label="Note for the model"
              placeholder="What should it do instead? Nothing above will run."
              autoFocus
              value={answer.note}
              onChange={answer.setNote}
              onEscape={() => answer.setRevising(false)}
            >
              <Button variant="quiet" onClick={() => answer.setRevising(false)}>
                Cancel
              </Button>
              <Button type="submit" variant="primary" disabled={!answer.note.trim()} busy={answer.sending === "revise"}>
                Send note
              </Button>
            </PromptBox>
          </Form>
        ) : (
          <div className="flex flex-wrap items-center gap-2">
            <Button
              variant="primary"
              disabled={!review}
              busy={answer.sending === "approve"}
              aria-keyshortcuts={shortcut("A")}
              onClick={ignoreDoubleClick(answer.approve)}
            >
              {answer.access.length > 0 ? "Allow for this task" : "Approve"} {hint("A")}
            </Button>
            {answer.broader && (
              <Button
                busy={answer.sending === "broader"}
                aria-keyshortcuts={shortcut("L")}
                onClick={ignoreDoubleClick(answer.approveBroader)}
              >
                {answer.broader.label} {hint("L")}
              </Button>
            )}
            {answer.access.length > 0 && (
              <Button
                title="Nothing above runs, and the agent goes on without it."
                busy={answer.sending === "decline"}
                aria-keyshortcuts={shortcut("D")}
                onClick={ignoreDoubleClick(answer.decline)}
              >
                Decline {hint("D")}
              </Button>
            )}
            {answer.choices.length > 0 && (
              <OptionSelect choices={answer.choices} value={answer.option} onChange={answer.setOption} />
            )}
            {permission && answer.choices.length === 0 && answer.access.length === 0 && (
              <ScopeSelect permission={permission} value={answer.scope ?? "once"} onChange={answer.setScope} />
            )}
            {answer.canRevise && (
              <Button aria-keyshortcuts={shortcut("E")} onClick={() => answer.setRevising(true)}>
                Revise {hint("E")}
              </Button>
            )}
            {answer.canReject && (
              <Button
                variant="quiet"
                className="ml-auto"
                busy={answer.sending === "reject"}
                aria-keyshortcuts={shortcut("R")}
                onClick={ignoreDoubleClick(answer.reject)}
              >
                {rejectLabel(approval)} {hint("R")}
              </Button>
            )}
          </div>
        )}
      </div>
    </section>
  );
}

/** What approving would let commands and calls reach. */
function Reach({ approval, review }: { approval: Api["Approval"]; review: Api["Review"] }) {
  const { permission, reason } = approval;
  if (review.no_sandbox) return <NoSandboxRequest reason={reason} {...review.no_sandbox} />;
  if (review.hooks) return <HooksRequest {...review.hooks} />;
  if (permission && !permission.sandboxed && review.sandbox.kind === "none")
    return <UnconfinedNote permission={permission} />;
  return (
    <>
      <AccessSummary review={review} external={!!permission} />
      {permission?.sandboxed && !approval.access?.length && !review.sandbox.network && (
        <VendorHosts approval={approval} />
      )}
    </>
  );
}

function rejectLabel({ permission, delegation }: Api["Approval"]): string {
  if (permission) return "Reject";
  return delegation ? "Reject and stop this subagent" : "Reject and stop";
}

const questions: Record<string, string> = {
  http_request: "Send this request?",
  web_search: "Search the web?",
  browser_inspect: "Read this page?",
  browser_flow: "Click through this page?",
  git_settings: "Change Git's settings or hooks?",
  read_file: "Read this file?",
  load_skill: "Load this skill?",
  subagents: "Start these subagents?",
  terminal_open: "Start this in a terminal?",
  terminal_write: "Type this?",
  terminal_read: "Read this terminal?",
  terminal_wait: "Wait for this terminal?",
  terminal_kill: "End this terminal?",
};

function question(approval: Api["Approval"], review?: Api["Review"]): string {
  if (approval.permission && !approval.access?.length) return approval.reason.slice(0, -1);
  if (approval.kind === "network_egress") return "Let this task use the network?";
  if (approval.kind === "no_sandbox") return "Run commands without a sandbox?";
  const [access, ...more] = approval.access ?? [];
  if (access) return more.length > 0 ? "Give commands this access?" : accessQuestion(access);
  if (review && review.calls.length > 1) return `Take these ${review.calls.length} steps?`;
  const { tool_name = "", preview: { command, changes = [] } = {} } = review?.calls[0] ?? {};
  if (changes.length > 1) return `Change these ${changes.length} files?`;
  if (questions[tool_name]) return questions[tool_name];
  if (command) return "Run this command?";
  return changes.length > 0 ? "Make this change?" : "Take this step?";
}
