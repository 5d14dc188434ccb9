import { useSetAgentAccess, type Agent } from "../../api/queries/agents";
import type { Api } from "../../api/types";
import { RefusalList, RefusalRow, wordingOf } from "../../ui/approvals/Refusal";
import { Button } from "../../ui/base/Button";

interface Props {
  agent: Agent;
  testAgain: () => void;
}

/** What the sandbox withheld from an agent that failed its test. */
export function TestRefusals({ agent, testAgain }: Props) {
  if (!agent.refusals?.length) return null;
  return (
    <RefusalList>
      {agent.refusals.map((refusal) => (
        <Refusal key={`${refusal.kind} ${refusal.target}`} agent={agent} refusal={refusal} testAgain={testAgain} />
      ))}
    </RefusalList>
  );
}

/** The change to an agent's access that lifts a refusal. That access holds only hosts, and folders to read. */
function accessFor({ hosts = [], folders = [] }: Api["AgentAccess"], { kind, target, writable }: Api["Refusal"]) {
  if (kind === "host") return { hosts: [...hosts, target] };
  return kind === "path" && !writable ? { folders: [...folders, target] } : undefined;
}

function Refusal({ agent, refusal, testAgain }: Props & { refusal: Api["Refusal"] }) {
  const save = useSetAgentAccess(agent, testAgain);
  const access = refusal.grantable && accessFor(agent.access, refusal);
  const note = access
    ? `A grant holds for ${agent.name} in every folder.`
    : refusal.grantable && "This can be granted only to a project's folder, in Settings, under Sandbox.";
  return (
    <RefusalRow refusal={refusal} note={note} error={save.error}>
      {access && (
        <Button busy={save.isPending} onClick={() => save.mutate(access)}>
          {wordingOf(refusal).allow} and test again
        </Button>
      )}
    </RefusalRow>
  );
}
