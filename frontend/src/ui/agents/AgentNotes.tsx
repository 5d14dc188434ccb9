import { Hand, ShieldCheck, ShieldOff, Wallet, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { useAgent } from "../../api/queries/agents";
import { useProviderName } from "../../api/queries/models";

interface Props {
  agentId: string;
  /** Ask, if it is empty. */
  mode?: string;
  provider?: string;
  model?: string;
}

const withoutSandbox: Record<string, string> = {
  auto: "Auto needs the sandbox, so every request that it makes comes to you.",
  plan: "Plan needs the sandbox, so it cannot start in this mode.",
};

/** What applies to an external agent, for a form that is about to start it. */
export function AgentNotes({ agentId, mode, provider = "", model }: Props) {
  const agent = useAgent(agentId);
  const providerName = useProviderName();
  if (!agent) return null;
  const aboutMode = !mode || mode === "ask" ? agent.unasked : !agent.confined && withoutSandbox[mode];
  return (
    <ul aria-label={`About ${agent.name}`} className="flex flex-col gap-1 text-soft">
      {agent.confined ? (
        <Note icon={ShieldCheck}>{agent.name} runs in the sandbox.</Note>
      ) : (
        <Note icon={ShieldOff} warn>
          {agent.name} runs outside the sandbox, with all your rights.
        </Note>
      )}
      {aboutMode && <Note icon={Hand}>{aboutMode}</Note>}
      <Note icon={Wallet}>
        {model
          ? `It is paid for through ${providerName(provider) || "your provider"}, so a cost ceiling can hold it.`
          : "It uses its own sign-in, so there is no cost ceiling."}
      </Note>
    </ul>
  );
}

function Note({ icon: Icon, warn, children }: { icon: LucideIcon; warn?: boolean; children: ReactNode }) {
  return (
    <li className={warn ? "flex gap-2 text-warn" : "flex gap-2"}>
      <Icon className="mt-[3px]" />
      <span>{children}</span>
    </li>
  );
}
