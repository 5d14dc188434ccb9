import { useMutation } from "@tanstack/react-query";
import { ArrowUp, Hand, ListPlus, Square } from "lucide-react";
import { useRef } from "react";
import { Link } from "wouter";
import { useAgentCommands } from "../api/queries/agents";
import { isBusy, isExternal, useConfigureChat, type Chat } from "../api/queries/chats";
import type { Transcript } from "../api/queries/transcript";
import { cost, dollars, joinFacts } from "../lib/format";
import { useSignal } from "../lib/signal";
import { Button, Spinner } from "../ui/base/Button";
import { Form } from "../ui/base/Field";
import { DismissibleError } from "../ui/base/Notice";
import { ContextMeter } from "../ui/models/ContextMeter";
import { PriceNeeded } from "../ui/models/PriceNeeded";
import { AgentControls } from "./AgentControls";
import { Controls, useControlCommands, type Choices } from "./Controls";
import { MessageBox } from "./MessageBox";
import type { Actions } from "./actions";
import { AttachmentChips } from "./attachments/AttachmentPicker";
import { useAttachments } from "./attachments/draft";
import { draftText } from "./draftText";
import { QueuedMessages } from "./outbox/QueuedMessages";
import { submitMessage } from "./outbox/outbox";

interface Props {
  transcript: Transcript;
  actions: Actions;
  onSent: () => void;
  onRecall: () => void;
}

export function Composer({ transcript, actions, onSent, onRecall }: Props) {
  const { session: chat, run, pending_messages } = transcript;
  const box = useRef<HTMLTextAreaElement>(null);
  const focus = () => box.current?.focus();
  const draft = draftText(chat.id);
  const files = useAttachments(chat.id);
  const hasContent = useSignal(draft, (text) => text.trim() !== "") || files.any;
  const busy = isBusy(chat);
  const external = isExternal(chat);
  const configure = useConfigureChat(chat.id);
  const controls = {
    choices: configure.isPending ? { ...chat, ...(configure.variables as Partial<Choices>) } : chat,
    defaultModel: run?.requested_model ? undefined : run?.model,
    toolsOffReason: chat.agent_preset?.tools_enabled === false ? "This chat's work policy turns tools off." : undefined,
    change: (choices: Partial<Choices>) =>
      choices.tools_enabled && !chat.folder ? actions.open("settings") : configure.mutate(choices),
  };
  const ownCommands = useControlCommands(controls);
  const agentCommands = useAgentCommands(external ? chat.id : undefined);
  const send = (attachments: Parameters<typeof submitMessage>[2]) => {
    submitMessage(chat.id, draft.get().trim(), attachments, busy);
    draft.set("");
    files.set([]);
    if (!busy) onSent();
  };
  const upload = useMutation({ mutationFn: () => files.ready(chat.id), onSuccess: send });
  const submit = () => {
    if (hasContent && !files.any) send([]);
    else if (hasContent && !upload.isPending) upload.mutate();
    focus();
  };
  const stop = () => {
    actions.stop.mutate();
    focus();
  };
  // The end of a run that stopped for this model's price has the same form.
  const asksForPrice = !!run?.unpriced_model && (!chat.model || chat.model === run.unpriced_model.model);
  return (
    <div className="column @container flex shrink-0 flex-col gap-1.5 pt-1 pb-2">
      {!!chat.budget_micros_usd && !asksForPrice && (
        <PriceNeeded provider={chat.provider || run?.provider} model={chat.model || run?.model} />
      )}
      <DismissibleError action={configure} />
      <DismissibleError action={upload} />
      <QueuedMessages chat={chat} steers={pending_messages} onDone={focus} />
      <AttachmentChips files={files} />
      <Form className="" onSubmit={submit}>
        <MessageBox
          box={box}
          chat={chat.id}
          folder={chat.folder}
          commands={[...agentCommands, ...ownCommands, ...actions.commands]}
          offersSaved={!external && chat.tools_enabled}
          placeholder={placeholderOf(chat)}
          onRecall={onRecall}
        >
          <Controls {...controls} />
          {external && <AgentControls chatId={chat.id} />}
          <span className="w-2 flex-1" />
          {!busy && (
            <Button
              type="submit"
              variant="primary"
              icon={ArrowUp}
              aria-label="Send message"
              disabled={!hasContent}
              busy={upload.isPending}
            />
          )}
          {busy && hasContent && (
            <Button type="submit" variant="primary" icon={ListPlus} aria-label="Queue message" busy={upload.isPending}>
              Queue
            </Button>
          )}
          {busy && !hasContent && (
            <Button
              key="stop"
              variant="stop"
              icon={Square}
              aria-label="Stop active task"
              aria-keyshortcuts="Control+. Meta+."
              busy={actions.stop.isPending}
              // The second click of a double click on Send would land here.
              onClick={(event) => event.detail < 2 && stop()}
            />
          )}
        </MessageBox>
      </Form>
      <div className="flex min-h-8 flex-wrap items-center justify-end gap-x-3">
        {busy && <Banner chat={chat} stop={stop} />}
        <Meters transcript={transcript} compact={external || busy ? undefined : actions.compact} />
      </div>
      <p aria-live="polite" className="sr-only">
        {chat.status === "completed" && "The answer is complete."}
      </p>
    </div>
  );
}

function placeholderOf(chat: Chat): string {
  if (chat.status === "awaiting_approval") return "Queue a message, or press Esc to use the approval keys";
  return isBusy(chat) ? "Write the next message" : "Reply. @ names a file, and / lists commands.";
}

function Banner({ chat, stop }: { chat: Chat; stop: () => void }) {
  const asking = chat.status === "awaiting_approval";
  return (
    <div
      role="status"
      className="flex h-8 min-w-0 flex-1 basis-0 items-center gap-2 rounded-lg border border-warn/25 bg-warn-wash pr-1 pl-2.5 text-xs"
    >
      {asking ? <Hand className="size-3.5! text-warn" /> : <Spinner className="size-3.5! text-warn" />}
      <span className="flex-1 truncate">
        <span className="@max-2xl:sr-only">{asking ? "Waiting for you. " : "Working. "}</span>New messages will queue.
      </span>
      <Link to={`/tasks/${chat.task_id}`} className="shrink-0 font-medium text-warn hover:underline">
        Open task
      </Link>
      <Button variant="quiet" small aria-label="Stop active task" className="text-ink!" onClick={stop}>
        Stop
      </Button>
    </div>
  );
}

function Meters({
  transcript: { session: chat, run, context },
  compact,
}: {
  transcript: Transcript;
  compact?: Actions["compact"];
}) {
  if (!run) return null;
  const ownSignIn = isExternal(chat) && !chat.model;
  // An agent on its own sign-in need not report what it spends.
  const spent = (!ownSignIn || chat.total_cost_micros_usd > 0) && cost(chat.total_cost_micros_usd, chat.cost_unknown);
  return (
    <div
      className={`flex shrink-0 items-center gap-5 text-xs text-soft tabular-nums ${isBusy(chat) ? "pr-2 @max-xl:hidden" : ""}`}
    >
      <span title="What the whole chat has cost">
        {joinFacts(spent, ownSignIn && "No cost ceiling")}
        {!!chat.budget_micros_usd && ` of ${dollars(chat.budget_micros_usd)}`}
      </span>
      <ContextMeter
        run={{ ...run, context_tokens: context.context_used, context_window: context.context_size }}
        compact={compact}
      />
    </div>
  );
}
