import { useSaveSettings } from "../../api/queries/settings";
import type { Api } from "../../api/types";
import { Field } from "../../ui/base/Field";
import { RetryableError } from "../../ui/base/Notice";
import { EffortSelect } from "../../ui/models/EffortSelect";
import { ModelSelect } from "../../ui/models/ModelSelect";

/** What a task gets when it names no model or effort. Each choice is saved at once. */
export function Defaults({ settings }: { settings: Api["Setup"] }) {
  const save = useSaveSettings();
  return (
    <>
      <div className="grid grid-cols-3 gap-3">
        <Field label="Default model" hint="For tasks that name no model.">
          <ModelSelect
            none="First available"
            provider={settings.default_provider}
            model={settings.default_model}
            onChange={(default_provider, default_model) => save.mutate({ default_provider, default_model })}
          />
        </Field>
        <Field label="Default effort" hint="More is slower, and costs more.">
          <EffortSelect
            none="As its vendor advises"
            value={settings.reasoning_effort}
            onChange={(reasoning_effort) => save.mutate({ reasoning_effort })}
          />
        </Field>
        <Field label="Cheaper model" hint="For subagents and summaries.">
          <ModelSelect
            none="The task's own"
            provider={settings.cheaper_provider}
            model={settings.cheaper_model}
            onChange={(cheaper_provider, cheaper_model) => save.mutate({ cheaper_provider, cheaper_model })}
          />
        </Field>
      </div>
      <RetryableError action={save} />
    </>
  );
}
