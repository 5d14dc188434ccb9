import { Check, MessageCircleQuestion, MessageSquareReply, Minus, X } from "lucide-react";
import { useReview } from "../../api/queries/approvals";
import type { Api } from "../../api/types";
import { ApprovalCard } from "../approvals/ApprovalCard";
import { Calls } from "../approvals/CallReview";
import { HooksRequest } from "../approvals/Hooks";
import { Disclosure } from "../base/Disclosure";
import { Loaded } from "../base/Notice";
import { VisibleText } from "../text/VisibleText";

const answers = {
  approved: { label: "You approved", icon: Check },
  rejected: { label: "You rejected", icon: X },
  revised: { label: "You asked for a change to", icon: MessageSquareReply },
  cancelled: { label: "Never answered", icon: Minus },
};

const declined = { label: "You declined", icon: X };

/** Who answered an external agent, if the user did not. */
const automaticResolvers: Record<string, string> = {
  grant: "A standing answer",
  default_mode: "The approval mode",
  auto_mode: "Auto",
  timeout: "The time limit",
};

export function ApprovalRow({ approval }: { approval: Api["ApprovalItem"] }) {
  if (approval.status === "pending")
    return (
      <div className="py-2">
        <ApprovalCard approval={approval} keys />
      </div>
    );
  if (approval.question) return <Answered approval={approval} question={approval.question.text} />;
  // Its step was judged again, and shows below.
  if (approval.resolved_by === "mode_change" || approval.resolved_by === "sandbox_change") return null;
  const wentOn = approval.status === (approval.permission ? "rejected" : "revised");
  const { label, icon: Icon } = approval.access?.length && wentOn ? declined : answers[approval.status];
  const topic = approval.kind === "no_sandbox" ? "commands without a sandbox" : approval.reason;
  const about = approval.calls.map((call) => call.subject).join(", ") || topic;
  const note = approval.kind !== "hooks" && approval.resolution_note && (
    <p className="rounded-xl bg-hover/70 px-4 py-2 whitespace-pre-wrap">{approval.resolution_note}</p>
  );
  const summary = (
    <span className="flex min-w-0 items-center gap-2 text-soft">
      <Icon />
      <span className="shrink-0">
        {label.replace("You", automaticResolvers[approval.resolved_by ?? ""] ?? "You")}
        {approval.kind === "hooks" && " the repository's hooks"}
        {approval.scope === "folder" && " for every task in this folder"}
      </span>
      {approval.status !== "approved" && approval.kind !== "hooks" && (
        <code className="truncate text-xs">
          <VisibleText text={about} />
        </code>
      )}
    </span>
  );
  return (
    <Disclosure id={approval.id} summary={summary} preview={note}>
      <Asked approval={approval} />
      {note}
    </Disclosure>
  );
}

function Answered({ approval, question }: { approval: Api["Approval"]; question: string }) {
  return (
    <div className="flex flex-col gap-1.5 py-1.5">
      <p className="flex gap-2 whitespace-pre-wrap">
        <MessageCircleQuestion role="img" aria-label="The agent asked" className="mt-[3px] text-soft" />
        {question}
      </p>
      {approval.status === "approved" ? (
        <p className="rounded-xl bg-hover/70 px-4 py-2 whitespace-pre-wrap">{approval.resolution_note}</p>
      ) : (
        <p className="pl-6 text-soft">Never answered</p>
      )}
    </div>
  );
}

function Asked({ approval }: { approval: Api["Approval"] }) {
  return (
    <Loaded query={useReview(approval)}>
      {(review) => {
        if (review.hooks) return <HooksRequest {...review.hooks} />;
        return review.calls.length ? <Calls review={review} /> : <p>{approval.reason}</p>;
      }}
    </Loaded>
  );
}
