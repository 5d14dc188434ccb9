import { ShieldOff } from "lucide-react";
import { useAgent } from "../../api/queries/agents";
import { Badge } from "../base/Page";

/** Names the external agent of a chat or a task. Renders nothing for Hecate's own. */
export function AgentBadges({ agentId }: { agentId?: string }) {
  const agent = useAgent(agentId);
  if (!agent) return null;
  return (
    <>
      <Badge>{agent.name}</Badge>
      <UnconfinedBadge agentId={agentId} />
    </>
  );
}

/** Marks an agent that is set to run outside the sandbox, or has none to run in. */
export function UnconfinedBadge({ agentId }: { agentId?: string }) {
  const agent = useAgent(agentId);
  if (!agent || agent.confined) return null;
  return (
    <Badge tone="warn">
      <span title={`${agent.name} runs outside the sandbox, with all your rights.`} className="flex items-center gap-1">
        <ShieldOff className="size-3!" />
        Unconfined
      </span>
    </Badge>
  );
}
