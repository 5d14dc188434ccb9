import { useEffect, useState } from "react";
import { useResolve, useReview } from "../../api/queries/approvals";
import type { Api } from "../../api/types";
import { useExclusiveShortcuts, useKey } from "../../lib/keys";
import { toggled } from "../../lib/list";
import { useStoredText } from "../../lib/stored";
import { useDebounced } from "../../lib/time";
import { choicesOf, type Scope } from "./AgentPermission";

// A second press, meant for the card before, must not answer one that has only just appeared.
const shortcutDelayMs = 400;

function useInView(): [boolean, (element: HTMLElement | null) => void] {
  const [element, setElement] = useState<HTMLElement | null>(null);
  const [inView, setInView] = useState(false);
  useEffect(() => {
    if (!element) return undefined;
    const observer = new IntersectionObserver((entries) => setInView(entries.at(-1)?.isIntersecting ?? false));
    observer.observe(element);
    return () => observer.disconnect();
  }, [element]);
  return [inView, setElement];
}

/** The approval that also covers later requests, if the card offers one. */
function broaderApproval(approval: Api["Approval"], review?: Api["Review"]) {
  if (approval.access?.length) {
    return review?.folder ? { label: "Always for this folder", answer: { scope: "folder" as const } } : undefined;
  }
  const edits = review?.calls.some((call) => call.verdict.can_allow_edits);
  return edits ? { label: "Allow edits in this task", answer: { allow_edits: true } } : undefined;
}

/** The state of one approval card. With `keys`, its shortcuts work while its buttons are in view. */
export function useAnswer(approval: Api["Approval"], keys: boolean) {
  const review = useReview(approval);
  const resolve = useResolve(approval);
  const [note, setNote] = useStoredText(`note.${approval.id}`);
  const [revising, setRevising] = useState(note !== "");
  const [saving, setSaving] = useState<string[]>([]);
  const [scope, setScope] = useState<Scope>();
  const choices = choicesOf(approval.permission);
  const [option, setOption] = useState(choices[0]?.option_id);
  const [packages, setPackages] = useState(false);
  const [inView, buttonsRef] = useInView();

  const sent = resolve.isPending || resolve.isSuccess;
  const send = (answer: Api["Answer"]) =>
    !sent &&
    resolve.mutateAsync(answer).then(
      () => setNote(""),
      () => undefined,
    );
  const approveWith = (more: Partial<Api["Answer"]>) =>
    send({
      decision: "approve",
      save_rules: saving,
      scope,
      selected_option: option,
      install_packages: packages,
      ...more,
    });
  const approve = () => approveWith({});
  const decline = () => send({ decision: "decline" });
  const reject = () => send({ decision: "reject", scope });
  const revise = () => note.trim() && send({ decision: "revise", note });
  const access = approval.access ?? [];
  const canRevise = approval.kind === "agent_loop_tool_call" && access.length === 0;
  // A no does not stop an external agent, so to reject its request for access would only be to decline it.
  const canReject = !approval.permission || access.length === 0;
  const broader = broaderApproval(approval, review.data);
  const approveBroader = () => broader && approveWith(broader.answer);

  const ready = useExclusiveShortcuts(keys && inView) && !!review.data && !revising;
  const shortcutsEnabled = useDebounced(ready, shortcutDelayMs) && ready;
  useKey("a", approve, shortcutsEnabled);
  useKey("r", reject, shortcutsEnabled && canReject);
  useKey("l", approveBroader, shortcutsEnabled && !!broader);
  useKey("d", decline, shortcutsEnabled && access.length > 0);
  useKey("e", () => setRevising(true), shortcutsEnabled && canRevise);

  // An access request offers only "Always for this folder", so it lists no rules to save.
  const savable = review.data?.folder && access.length === 0 ? review.data.calls : [];
  const parts = savable.flatMap((call) => call.verdict.parts ?? []);
  const rules = [...new Set(parts.flatMap((part) => part.rule ?? []))].map((rule) => ({
    rule,
    checked: saving.includes(rule),
    onChange: (on: boolean) => setSaving(toggled(saving, rule, on)),
  }));
  const sentAnswer = sent ? resolve.variables : undefined;
  const sending = sentAnswer?.allow_edits || sentAnswer?.scope === "folder" ? "broader" : sentAnswer?.decision;
  return {
    review,
    resolve,
    sending,
    approve,
    broader,
    approveBroader,
    access,
    packages,
    setPackages,
    decline,
    reject,
    canReject,
    revise,
    canRevise,
    revising,
    setRevising,
    note,
    setNote,
    rules,
    scope,
    setScope,
    choices,
    option,
    setOption,
    shortcutsEnabled,
    buttonsRef,
  };
}
