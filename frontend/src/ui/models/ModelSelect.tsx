import type { ComponentProps } from "react";
import { useProviderStatus } from "../../api/queries/models";
import { Select } from "../base/Field";

interface Props extends Omit<ComponentProps<"select">, "onChange"> {
  provider: string;
  model: string;
  /** The name of the choice that leaves the model open. */
  none: string;
  /** Words the heading of a provider's models. */
  groupLabel?: (provider: string) => string;
  onChange: (provider: string, model: string) => void;
}

const valueOf = (provider: string, model: string) => JSON.stringify([provider, model]);

export function ModelSelect({ provider, model, none, groupLabel = (name) => name, onChange, ...rest }: Props) {
  const providers = useProviderStatus().data ?? [];
  const listed = !model || providers.some((p) => p.id === provider && p.models.includes(model));
  return (
    <Select
      value={valueOf(provider, model)}
      onChange={(event) => onChange(...(JSON.parse(event.target.value) as [string, string]))}
      {...rest}
    >
      <option value={valueOf("", "")}>{none}</option>
      {!listed && <option value={valueOf(provider, model)}>{model}</option>}
      {providers.map((p) => {
        const toolless = new Set(p.model_details.filter((m) => m.tool_calling === "none").map((m) => m.id));
        const remote = new Set(p.model_details.filter((m) => m.remote_host).map((m) => m.id));
        return (
          <optgroup key={p.id} label={groupLabel(p.healthy ? p.name : `${p.name} (not answering)`)}>
            {p.models.toSorted().map((id) => (
              <option key={id} value={valueOf(p.id, id)}>
                {id}
                {remote.has(id) && " (cloud)"}
                {toolless.has(id) && " (no tools)"}
              </option>
            ))}
          </optgroup>
        );
      })}
    </Select>
  );
}
