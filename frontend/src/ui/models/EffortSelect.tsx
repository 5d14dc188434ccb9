import { Brain } from "lucide-react";
import type { ComponentProps } from "react";
import { useModelFacts } from "../../api/queries/models";
import { useSettings } from "../../api/queries/settings";
import { Field, Options, Select } from "../base/Field";
import { Picker } from "../base/Picker";

/** The levels of reasoning effort, lowest first. */
export const efforts: Record<string, string> = {
  none: "Off",
  minimal: "Minimal",
  low: "Low",
  medium: "Medium",
  high: "High",
  xhigh: "Extra high",
  max: "Max",
};

interface SelectProps extends Omit<ComponentProps<"select">, "onChange"> {
  value: string;
  /** The name of the choice that leaves the level open. */
  none: string;
  onChange: (effort: string) => void;
}

export function EffortSelect({ none, onChange, ...rest }: SelectProps) {
  return (
    <Select onChange={(event) => onChange(event.target.value)} {...rest}>
      <option value="">{none}</option>
      <Options of={efforts} />
    </Select>
  );
}

interface Props {
  provider?: string;
  model?: string;
  value: string;
  /** The level that holds while none is chosen here, if a work policy or an earlier run has one. */
  inherited?: string;
  onChange: (effort: string) => void;
}

/** Whether the model takes an effort, and the name of the level that it gets while none is chosen. */
function useDefaultEffort({ provider, model, inherited }: Props) {
  const capabilities = useModelFacts(provider, model).data?.capabilities;
  const saved = useSettings().data?.reasoning_effort;
  const level = efforts[inherited || saved || capabilities?.recommended_effort || ""];
  return { takesEffort: capabilities?.reasoning !== "none", level, none: level ? `Default (${level})` : "Default" };
}

/** The effort in a form. */
export function EffortField(props: Props) {
  const { takesEffort, none } = useDefaultEffort(props);
  return (
    <Field label="Effort">
      <EffortSelect
        disabled={!takesEffort}
        none={takesEffort ? none : "Takes none"}
        value={takesEffort ? props.value : ""}
        onChange={props.onChange}
      />
    </Field>
  );
}

/** The effort beside a message box. A model that takes none has no picker. */
export function EffortPicker({ label = "Effort", ...props }: Props & { label?: string }) {
  const { takesEffort, level, none } = useDefaultEffort(props);
  if (!takesEffort) return null;
  return (
    <Picker icon={Brain} text={efforts[props.value] ?? level ?? "Effort"} compact>
      <EffortSelect
        aria-label={label}
        title="How hard the model thinks"
        none={none}
        value={props.value}
        onChange={props.onChange}
      />
    </Picker>
  );
}
