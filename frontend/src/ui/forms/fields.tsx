import type { Api } from "../../api/types";
import { Checkbox, Field, Input, Options, Select } from "../base/Field";

interface Control<T> {
  value: T;
  onChange: (value: T) => void;
}

interface Extras {
  hint?: string;
  disabled?: boolean;
}

/** With `ownSignIn`, Hecate does not see the model calls, so there can be no ceiling. */
export function CeilingField({
  value,
  onChange,
  hint,
  ownSignIn,
}: Control<string> & { hint?: string; ownSignIn?: boolean }) {
  return (
    <Field label="Cost ceiling ($)" hint={hint}>
      <Input
        inputMode="decimal"
        placeholder={ownSignIn ? "None with its own sign-in" : "None"}
        disabled={ownSignIn}
        value={ownSignIn ? "" : value}
        onChange={(event) => onChange(event.target.value)}
      />
    </Field>
  );
}

export function IsolationField({ value, onChange }: Control<boolean>) {
  return (
    <Checkbox
      label="Work in an isolated copy"
      hint={value ? "You review the work, then apply it." : "Off: changes are made in your folder."}
      checked={value}
      onChange={onChange}
    />
  );
}

export function PackagesField({ value, onChange }: Control<boolean>) {
  return (
    <Checkbox
      label="May install packages"
      hint="From the public registries and your mirrors only."
      checked={value}
      onChange={onChange}
    />
  );
}

export function PolicyField({
  presets,
  value,
  onChange,
  hint,
  disabled,
}: Control<string> & Extras & { presets?: Api["Preset"][] }) {
  const chosen = presets?.find(({ id }) => id === value);
  return (
    <Field label="Work policy" hint={hint ?? chosen?.description}>
      <Select disabled={disabled} value={value} onChange={(event) => onChange(event.target.value)}>
        <option value="">None</option>
        <Options of={presets} />
        {presets && value && !chosen && <option value={value}>A deleted policy</option>}
      </Select>
    </Field>
  );
}
