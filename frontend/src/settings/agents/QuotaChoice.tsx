import { useSaveSettings, useSettings } from "../../api/queries/settings";
import { SegmentedControl } from "../../ui/base/Field";
import { RetryableError } from "../../ui/base/Notice";
import { Section } from "../../ui/base/Page";
import { AssigneeFields } from "../../ui/handover/AssigneeFields";

const choices = { ask: "Ask me", wait: "Wait until it resets", hand_over: "Hand over" };

const outcomes: Record<keyof typeof choices, string> = {
  ask: "The turn stops, and offers you both.",
  wait: "Hecate resumes the turn by itself, also after a restart.",
  hand_over: "This agent takes the work over, with a brief of what has happened.",
};

/** What follows when an external agent reaches its usage limit. */
export function QuotaChoice() {
  const saved = useSettings().data;
  const save = useSaveSettings();
  if (!saved) return null;
  const settings = { ...saved, ...(save.isPending && save.variables) };
  const choice = settings.on_quota === "wait" || settings.on_quota === "hand_over" ? settings.on_quota : "ask";
  const agent_id = settings.quota_agent_id || "hecate";
  return (
    <Section title="When an agent reaches its usage limit" about={outcomes[choice]}>
      <SegmentedControl
        label="At a usage limit"
        value={choice}
        options={choices}
        onChange={(on_quota) => save.mutate({ on_quota, quota_agent_id: agent_id })}
      />
      {choice === "hand_over" && (
        <AssigneeFields
          value={{ agent_id, requested_provider: settings.quota_provider, requested_model: settings.quota_model }}
          onChange={(to) =>
            save.mutate({
              quota_agent_id: to.agent_id,
              quota_provider: to.requested_provider ?? "",
              quota_model: to.requested_model ?? "",
            })
          }
        />
      )}
      <RetryableError action={save} />
    </Section>
  );
}
