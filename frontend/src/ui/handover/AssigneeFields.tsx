import { useAgents } from "../../api/queries/agents";
import type { Api } from "../../api/types";
import { Field, Options, Select } from "../base/Field";
import { ModelSelect } from "../models/ModelSelect";

interface Props {
  value: Api["Assignee"];
  onChange: (value: Api["Assignee"]) => void;
}

/** Chooses an agent that is installed, and its model. */
export function AssigneeFields({ value, onChange }: Props) {
  const { agent_id, requested_provider = "", requested_model = "" } = value;
  const agents = useAgents().data ?? [];
  const external = agents.find(({ id }) => id === agent_id);
  const own = agent_id === "hecate";
  return (
    <div className="grid grid-cols-2 gap-3">
      <Field label="Agent">
        <Select value={agent_id} onChange={(event) => onChange({ agent_id: event.target.value })}>
          <option value="hecate">Hecate's agent</option>
          {!own && !external && <option value={agent_id}>An agent that was removed</option>}
          <Options of={agents.filter((agent) => agent.available || agent === external)} />
        </Select>
      </Field>
      <Field label="Model">
        <ModelSelect
          none={own ? "The default model" : "Its own sign-in"}
          disabled={!own && !external?.model_apis?.length}
          provider={requested_provider}
          model={requested_model}
          onChange={(provider, model) => onChange({ agent_id, requested_provider: provider, requested_model: model })}
        />
      </Field>
    </div>
  );
}
