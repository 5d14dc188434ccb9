import type { ComponentProps } from "react";
import { useAgent } from "../../api/queries/agents";
import { useProviderName } from "../../api/queries/models";
import { Picker } from "../base/Picker";
import { ModelSelect } from "../models/ModelSelect";

export const ownSignIn = "Its own sign-in";

type Props = Omit<ComponentProps<typeof ModelSelect>, "none" | "groupLabel"> & { agentId: string; none?: string };

/** Chooses how an external agent is paid for: with its own sign-in, or through a provider's model. */
export function AgentModelSelect({ agentId, none = ownSignIn, ...rest }: Props) {
  const agent = useAgent(agentId);
  const fixed = agent?.model_apis.length === 0 && !rest.model;
  return (
    <ModelSelect
      none={none}
      groupLabel={(provider) => `Paid through ${provider}`}
      disabled={fixed}
      title={fixed ? `${agent.name} cannot use Hecate's providers.` : undefined}
      {...rest}
    />
  );
}

/** The same choice, beside a message box or a contestant. */
export function AgentModelPicker(props: Props) {
  const providerName = useProviderName();
  return (
    <Picker text={props.model ? `${props.model}, via ${providerName(props.provider)}` : ownSignIn}>
      <AgentModelSelect {...props} />
    </Picker>
  );
}
