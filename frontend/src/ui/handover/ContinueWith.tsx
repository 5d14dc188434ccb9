import { useState } from "react";
import { useAgents } from "../../api/queries/agents";
import { useContinueWith } from "../../api/queries/handover";
import { useTask } from "../../api/queries/tasks";
import type { Api } from "../../api/types";
import { dollars } from "../../lib/format";
import { Dialog, SubmitButtons } from "../base/Dialog";
import { Checkbox, Field, Form, Textarea } from "../base/Field";
import { ErrorNotice, Loaded, Notice } from "../base/Notice";
import { AssigneeFields } from "./AssigneeFields";

/** Hands a task, or the chat that it is the latest part of, to another agent or model. */
export function ContinueWith({ taskId, onClose }: { taskId: string; onClose: () => void }) {
  const task = useTask(taskId);
  const agents = useAgents();
  return (
    <Dialog title="Continue with another agent" onClose={onClose}>
      <Loaded query={agents}>
        {(known) => (
          <Loaded query={task}>{(read) => <HandoverForm task={read} agents={known} onClose={onClose} />}</Loaded>
        )}
      </Loaded>
    </Dialog>
  );
}

interface FormProps {
  task: Api["Task"];
  agents: Api["Adapter"][];
  onClose: () => void;
}

function HandoverForm({ task, agents, onClose }: FormProps) {
  const another = agents.find(({ id, available }) => available && id !== task.agent_id);
  const [to, setTo] = useState<Api["Assignee"]>({ agent_id: another?.id ?? "hecate" });
  const [prompt, setPrompt] = useState("");
  const [uncapped, setUncapped] = useState(false);
  const handOver = useContinueWith({ id: task.id, run_id: task.latest_run_id ?? "" }, onClose);
  const external = agents.find(({ id }) => id === to.agent_id);
  const lostCeiling = external && !to.requested_model ? task.budget_micros_usd : undefined;
  const submit = () =>
    handOver.mutate({
      ...to,
      prompt: prompt.trim() || undefined,
      budget_micros_usd: lostCeiling && uncapped ? 0 : undefined,
    });
  return (
    <Form onSubmit={submit}>
      <p className="text-soft">
        {external || task.agent_id
          ? "It gets the same files, and a brief of what has happened. The present agent's session and processes end."
          : "It gets the same files and the whole conversation."}
      </p>
      <AssigneeFields
        value={to}
        onChange={(chosen) => {
          handOver.reset();
          setTo(chosen);
        }}
      />
      {external && !external.confined && (
        <Notice tone="warn" title={`${external.name} runs outside Hecate's sandbox, with your rights.`} />
      )}
      {external?.unasked && task.approval_mode === "ask" && <Notice title={external.unasked} />}
      {!!lostCeiling && (
        <Checkbox
          label={`Remove the ceiling of ${dollars(lostCeiling)}`}
          hint="Hecate cannot hold an agent to a ceiling on its own sign-in."
          checked={uncapped}
          onChange={setUncapped}
        />
      )}
      <Field label="Message" hint="Optional. With none, it goes on with what is left.">
        <Textarea rows={3} value={prompt} onChange={(event) => setPrompt(event.target.value)} />
      </Field>
      <ErrorNotice error={handOver.error} />
      <SubmitButtons onClose={onClose} busy={handOver.isPending} disabled={!!lostCeiling && !uncapped}>
        Continue
      </SubmitButtons>
    </Form>
  );
}
