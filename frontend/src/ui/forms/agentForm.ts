import { isExternal, ownAgent } from "../../api/queries/chats";

/**
 * The part of a form that says who does the work. An external agent's model is kept apart from that of
 * Hecate's own, so that a default or an earlier choice never moves it from a subscription to a paid provider.
 */
export const blankAgent = { agent_id: ownAgent, agentProvider: "", agentModel: "" };

export type AgentForm = typeof blankAgent;

/** An agent that has just been chosen is on its own sign-in. */
export const withAgent = (agent_id: string): AgentForm => ({ ...blankAgent, agent_id });

export const usesOwnSignIn = (form: AgentForm) => isExternal(form) && !form.agentModel;

/** What a form's shared fields hold for an external agent, which takes no work policy. */
export function externalFields(form: AgentForm & { ceiling: string }) {
  return {
    provider: form.agentProvider,
    model: form.agentModel,
    presetId: "",
    ceiling: usesOwnSignIn(form) ? "" : form.ceiling,
  };
}
