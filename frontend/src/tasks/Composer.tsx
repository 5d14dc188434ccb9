import { ArrowUp, ChevronDown } from "lucide-react";
import { useState } from "react";
import { Fault } from "../api/fault";
import { useAgent } from "../api/queries/agents";
import { needsAnotherModel, sameModel, useStartRun } from "../api/queries/runs";
import { hasConversation, isLive, parentAddress } from "../api/queries/tasks";
import type { Api } from "../api/types";
import { useStoredText } from "../lib/stored";
import { AgentModelSelect, ownSignIn } from "../ui/agents/AgentModel";
import { Button, LinkButton } from "../ui/base/Button";
import { Form } from "../ui/base/Field";
import { ErrorNotice, Notice, RetryableError } from "../ui/base/Notice";
import { PromptBox } from "../ui/base/PromptBox";
import { ContextMeter, useCompact } from "../ui/models/ContextMeter";
import { EffortPicker } from "../ui/models/EffortSelect";
import { ModelSelect } from "../ui/models/ModelSelect";
import { PriceNeeded } from "../ui/models/PriceNeeded";

/** Continues the conversation from the run that is shown. */
export function Composer({ task, run, earlier }: { task: Api["Task"]; run: Api["Run"]; earlier: boolean }) {
  const [prompt, setPrompt] = useStoredText(`follow-up.${task.id}`);
  const [using, setUsing] = useState(sameModel);
  // The list asks every provider for its models, so it waits until it is wanted.
  const [choosing, setChoosing] = useState(false);
  const startRun = useStartRun(task.id, () => {
    setPrompt("");
    setUsing(sameModel);
    setChoosing(false);
  });
  const compact = useCompact(run);
  const agent = hasConversation(run) && !task.delegation;
  const externalId = task.agent_id;
  const current = externalId ? run.requested_model : (run.requested_model ?? run.model);
  const noChoice = useAgent(externalId)?.model_apis.length === 0;
  const modelSelect = {
    autoFocus: true,
    "aria-label": "Model for the next message",
    className: "w-60 min-w-0",
    provider: using.provider,
    model: using.model,
    onChange: (provider: string, model: string) => setUsing({ ...using, provider, model }),
  };
  const live = isLive(task.status);
  const ready = !live && prompt.trim() !== "";
  const send = () => {
    if (ready && !startRun.isPending) startRun.mutate({ how: "continue", from: run.id, prompt, using });
  };
  return (
    <Form className="column flex shrink-0 flex-col gap-2 pt-1 pb-2.5 empty:hidden" onSubmit={send}>
      {task.delegation && (
        <Notice title="This is a subagent's work. It reports to the agent that started it.">
          <LinkButton to={parentAddress(task.delegation)}>Open that conversation</LinkButton>
        </Notice>
      )}
      {earlier && (
        <Notice title={`This is run ${run.number}, an earlier one.`}>
          <LinkButton to={`/tasks/${task.id}`}>Show the latest run</LinkButton>
        </Notice>
      )}
      {agent &&
        !!task.budget_micros_usd &&
        (using.model || (run.cost_unknown && !run.unpriced_model && run.model && (live || ready))) && (
          <PriceNeeded provider={using.provider || run.provider} model={using.model || run.model} />
        )}
      <RetryableError action={compact} />
      <ErrorNotice error={startRun.error} retry={send}>
        {startRun.error && !choosing && needsAnotherModel(Fault.of(startRun.error)) && (
          <Button onClick={() => setChoosing(true)}>Choose another model</Button>
        )}
      </ErrorNotice>
      {agent && (
        <PromptBox
          label="Follow-up"
          placeholder={live ? "Draft a follow-up. You can send it once this run ends." : "Ask for a follow-up"}
          value={prompt}
          onChange={setPrompt}
        >
          <Button
            type="submit"
            variant="primary"
            icon={ArrowUp}
            aria-label="Send"
            disabled={!ready}
            busy={startRun.isPending}
          />
        </PromptBox>
      )}
      {agent && (
        <div className="-mt-0.5 flex min-h-8 items-center gap-2 px-2">
          {choosing && externalId && (
            <AgentModelSelect agentId={externalId} none={current && `Keep ${current}`} {...modelSelect} />
          )}
          {choosing && !externalId && (
            <ModelSelect none={current ? `Keep ${current}` : "The same model"} {...modelSelect} />
          )}
          {!choosing && (
            <Button
              variant="quiet"
              small
              className="min-w-0 shrink!"
              aria-label="Change the model"
              disabled={noChoice}
              onClick={() => setChoosing(true)}
            >
              <span className="truncate">{current ?? (externalId ? ownSignIn : "Model")}</span>
              <ChevronDown className="size-3.5!" />
            </Button>
          )}
          {!externalId && (
            <EffortPicker
              provider={using.provider || run.provider}
              model={using.model || run.model}
              value={using.effort ?? ""}
              inherited={run.reasoning_effort}
              onChange={(effort) => setUsing({ ...using, effort })}
            />
          )}
          <ContextMeter run={run} compact={externalId ? undefined : compact} />
        </div>
      )}
    </Form>
  );
}
