import { ChevronDown, Cpu, Hand, ListTodo, Wrench, Zap, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { Select } from "../kit/Field";
import { ModelSelect } from "../models/ModelSelect";
import { useProviderStatus } from "../models/queries";
import { useSettings } from "../settings/queries";
import type { Command } from "./MessageBox";
import type { Chat } from "./queries";

/** What the next message is sent with. */
export type Choices = Pick<Chat, "provider" | "model" | "approval_mode" | "tools_enabled">;

type Mode = Choices["approval_mode"];
type Change = (choices: Partial<Choices>) => void;

const modes: Record<Mode, { name: string; about: string; icon: LucideIcon }> = {
  ask: { name: "Ask", about: "Asks before edits and commands", icon: Hand },
  auto: { name: "Auto", about: "Does not ask about what can be rewound", icon: Zap },
  plan: { name: "Plan", about: "Reads and plans, and changes nothing", icon: ListTodo },
};

const modeIds = Object.keys(modes) as Mode[];

const pill =
  "relative flex h-8 items-center gap-1.5 rounded-md px-2 text-xs font-medium text-soft hover:bg-hover hover:text-ink";

/** A quiet label with the system's own list laid unseen over it, so that it is only as wide as its choice. */
export function Picker({ icon: Icon, text, children }: { icon?: LucideIcon; text: string; children: ReactNode }) {
  return (
    <div
      className={`${pill} group/picker min-w-0 outline-accent has-focus-visible:outline-2 has-disabled:hover:bg-transparent ${Icon ? "shrink-0" : ""}`}
    >
      {Icon && <Icon className="size-3.5!" />}
      <span aria-hidden className="truncate">
        {text}
      </span>
      <ChevronDown className="size-3.5! group-has-disabled/picker:opacity-30" />
      <div className="absolute inset-0 overflow-hidden text-sm text-ink opacity-0">{children}</div>
    </div>
  );
}

interface Props {
  choices: Choices;
  /** The model that is used while none is chosen, if that is known. */
  usual?: string;
  /** A turn is in progress, and keeps the mode that it began with. */
  busy?: boolean;
  /** Why tools cannot be switched on. */
  toolless?: string;
  change: Change;
}

export function Controls({ choices: { provider = "", model = "", ...choices }, usual, busy, toolless, change }: Props) {
  const preferred = useSettings().data?.default_model;
  const fallback = usual || preferred;
  const mode = modes[choices.approval_mode];
  return (
    <>
      <button
        type="button"
        role="switch"
        aria-label="Tools"
        aria-checked={choices.tools_enabled}
        disabled={!!toolless}
        title={toolless ?? "With tools the model can read and change the folder. Without them it only talks."}
        className={`${pill} shrink-0 disabled:opacity-60 aria-checked:text-accent`}
        onClick={() => change({ tools_enabled: !choices.tools_enabled })}
      >
        <Wrench className="size-3.5!" />
        <span className={choices.tools_enabled ? "@max-md:hidden" : undefined}>
          Tools {choices.tools_enabled ? "on" : "off"}
        </span>
      </button>
      {choices.tools_enabled && (
        <Picker icon={mode.icon} text={mode.name}>
          <Select
            aria-label="Mode"
            title={busy ? "The mode can change once this turn has ended." : mode.about}
            disabled={busy}
            value={choices.approval_mode}
            onChange={(event) => change({ approval_mode: event.target.value as Mode })}
          >
            {modeIds.map((id) => (
              <option key={id} value={id}>
                {modes[id].name}: {modes[id].about.toLowerCase()}
              </option>
            ))}
          </Select>
        </Picker>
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
    </>
  );
}

/** The controls again, for `/`. */
export function useControlCommands({ choices, toolless, change }: Props): Command[] {
  const providers = useProviderStatus().data ?? [];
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
    ...(choices.tools_enabled ? modeIds : []).map((id) => ({
      ...modes[id],
      name: id,
      run: () => change({ approval_mode: id }),
    })),
    ...(toolless ? [] : [tools]),
  ];
}
