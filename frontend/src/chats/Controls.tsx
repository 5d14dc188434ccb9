import { Brain, Cpu, Wrench } from "lucide-react";
import { useAgent } from "../api/queries/agents";
import { isExternal, type Chat } from "../api/queries/chats";
import { useProviderStatus } from "../api/queries/models";
import { useSettings } from "../api/queries/settings";
import { AgentModelPicker } from "../ui/agents/AgentModel";
import { Picker, pill } from "../ui/base/Picker";
import { ModePicker, modes, modesFor } from "../ui/forms/ModePicker";
import { EffortPicker, efforts } from "../ui/models/EffortSelect";
import { ModelSelect } from "../ui/models/ModelSelect";
import type { Command } from "./MessageBox";

/** What the next message is sent with. */
export type Choices = Pick<Chat, "provider" | "model" | "reasoning_effort" | "approval_mode" | "tools_enabled">;

type Change = (choices: Partial<Choices>) => void;

interface Props {
  choices: Choices & Pick<Chat, "agent_id">;
  /** The model that is used while none is chosen, if that is known. */
  defaultModel?: string;
  /** The effort that is used while none is chosen, if a work policy sets it. */
  defaultEffort?: string;
  /** Why tools cannot be switched on. */
  toolsOffReason?: string;
  change: Change;
}

export const Controls = (props: Props) =>
  isExternal(props.choices) ? <ExternalControls {...props} /> : <OwnControls {...props} />;

/** An external agent always has its tools, and its effort is among its own options. */
function ExternalControls({ choices: { agent_id, approval_mode, provider = "", model = "" }, change }: Props) {
  const agent = useAgent(agent_id);
  return (
    <>
      <ModePicker
        mode={approval_mode}
        choices={modesFor(agent, approval_mode)}
        onChange={(approval_mode) => change({ approval_mode })}
      />
      <AgentModelPicker
        aria-label="Model"
        agentId={agent_id}
        provider={provider}
        model={model}
        onChange={(provider, model) => change({ provider, model })}
      />
    </>
  );
}

function OwnControls({
  choices: { provider = "", model = "", reasoning_effort = "", ...choices },
  defaultModel,
  defaultEffort,
  toolsOffReason,
  change,
}: Props) {
  const preferred = useSettings().data?.default_model;
  const fallback = defaultModel || preferred;
  return (
    <>
      <button
        type="button"
        role="switch"
        aria-label="Tools"
        aria-checked={choices.tools_enabled}
        disabled={!!toolsOffReason}
        title={toolsOffReason ?? "With tools the model can read and change the folder. Without them it only talks."}
        className={`${pill} shrink-0 disabled:opacity-60 aria-checked:text-accent`}
        onClick={() => change({ tools_enabled: !choices.tools_enabled })}
      >
        <Wrench className="size-3.5!" />
        <span className={choices.tools_enabled ? "@max-md:hidden" : undefined}>
          Tools {choices.tools_enabled ? "on" : "off"}
        </span>
      </button>
      {choices.tools_enabled && (
        <ModePicker mode={choices.approval_mode} onChange={(approval_mode) => change({ approval_mode })} />
      )}
      <Picker text={model || fallback || "First available model"}>
        <ModelSelect
          aria-label="Model"
          none={preferred ? `Default (${preferred})` : "First available"}
          provider={provider}
          model={model}
          onChange={(provider, model) => change({ provider, model })}
        />
      </Picker>
      <EffortPicker
        provider={provider}
        model={model || defaultModel}
        value={reasoning_effort}
        inherited={defaultEffort}
        onChange={(reasoning_effort) => change({ reasoning_effort })}
      />
    </>
  );
}

/** The same controls as slash commands. */
export function useControlCommands({ choices, toolsOffReason, change }: Props): Command[] {
  const providers = useProviderStatus().data ?? [];
  const agent = useAgent(choices.agent_id);
  const modeCommands = modesFor(agent, choices.approval_mode).map((id) => ({
    ...modes[id],
    name: id,
    run: () => change({ approval_mode: id }),
  }));
  if (isExternal(choices)) return modeCommands;
  const tools: Command = {
    name: "tools",
    about: `Switch tools ${choices.tools_enabled ? "off" : "on"}`,
    icon: Wrench,
    run: () => change({ tools_enabled: !choices.tools_enabled }),
  };
  return [
    { name: "model", about: "Choose another model", icon: Cpu },
    ...providers.flatMap(({ id: provider, name, models }) =>
      models.map((model) => ({
        name: `model ${model}`,
        about: name,
        icon: Cpu,
        run: () => change({ provider, model }),
      })),
    ),
    { name: "effort", about: "Choose how hard the model thinks", icon: Brain },
    ...Object.entries({ default: "As in Settings", ...efforts }).map(([level, about]) => ({
      name: `effort ${level}`,
      about,
      icon: Brain,
      run: () => change({ reasoning_effort: level === "default" ? "" : level }),
    })),
    ...(choices.tools_enabled ? modeCommands : []),
    ...(toolsOffReason ? [] : [tools]),
  ];
}
