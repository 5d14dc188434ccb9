import { Hand, ListTodo, Zap, type LucideIcon } from "lucide-react";
import { Select } from "../base/Field";
import { Picker } from "../base/Picker";

export type Mode = "ask" | "auto" | "plan";

export const modes: Record<Mode, { name: string; about: string; icon: LucideIcon }> = {
  ask: { name: "Ask", about: "Asks before edits and commands", icon: Hand },
  auto: { name: "Auto", about: "Does not ask about what can be rewound", icon: Zap },
  plan: { name: "Plan", about: "Reads and plans, and changes nothing", icon: ListTodo },
};

export const modeIds = Object.keys(modes) as Mode[];

/** The modes to offer. Plan is a read-only sandbox, so an unconfined agent has it only while it is still set. */
export const modesFor = (agent: { confined: boolean } | undefined, current: string) =>
  modeIds.filter((id) => id !== "plan" || id === current || agent?.confined !== false);

interface Props {
  mode: Mode;
  choices?: Mode[];
  onChange: (mode: Mode) => void;
}

export function ModePicker({ mode, choices = modeIds, onChange }: Props) {
  const { icon, name, about } = modes[mode];
  return (
    <Picker icon={icon} text={name}>
      <Select aria-label="Mode" title={about} value={mode} onChange={(event) => onChange(event.target.value as Mode)}>
        {choices.map((id) => (
          <option key={id} value={id}>
            {modes[id].name}: {modes[id].about.toLowerCase()}
          </option>
        ))}
      </Select>
    </Picker>
  );
}
