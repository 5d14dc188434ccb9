import { Bot } from "lucide-react";
import { useAgents } from "../../api/queries/agents";
import { ownAgent } from "../../api/queries/chats";
import { Options, Select } from "../base/Field";
import { Picker } from "../base/Picker";

/** Chooses Hecate's own agent or an external one, by id. Hidden if there is no choice. */
export function AgentSelect({ value, onChange }: { value: string; onChange: (id: string) => void }) {
  const agents = useAgents().data?.filter((agent) => agent.available || agent.id === value) ?? [];
  if (agents.length === 0 && value === ownAgent) return null;
  const name = value === ownAgent ? "Hecate" : agents.find(({ id }) => id === value)?.name;
  return (
    <Picker icon={Bot} text={name ?? "A removed agent"}>
      <Select aria-label="Agent" value={value} onChange={(event) => onChange(event.target.value)}>
        <option value={ownAgent}>Hecate</option>
        {!name && <option value={value}>A removed agent</option>}
        <optgroup label="External agents">
          <Options of={agents} />
        </optgroup>
      </Select>
    </Picker>
  );
}
