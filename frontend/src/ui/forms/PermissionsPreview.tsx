import { Ban, Check, Hand } from "lucide-react";
import { useAgent } from "../../api/queries/agents";
import { useSettings } from "../../api/queries/settings";
import { useAllowance } from "../../api/queries/tasks";
import type { Api } from "../../api/types";
import { count } from "../../lib/format";
import { LinkButton } from "../base/Button";
import { ErrorNotice, Notice } from "../base/Notice";

const decisions = {
  allow: { name: "Allowed", icon: Check, iconClass: "text-good" },
  ask: { name: "Asks first", icon: Hand, iconClass: "text-warn" },
  deny: { name: "Blocked", icon: Ban, iconClass: "text-soft" },
  unavailable: { name: "Unavailable", icon: Ban, iconClass: "text-soft" },
};

/** What a task would be allowed, as the runtime's own policy decides it. */
export function PermissionsPreview({ draft }: { draft: Api["TaskDraft"] }) {
  const agent = useAgent(draft.agent_id);
  // An external agent cannot be previewed without a folder, and only the sandbox holds it to any of this.
  if (draft.agent_id && !(agent?.confined && draft.working_directory)) return null;
  return <Allowance draft={draft} />;
}

function Allowance({ draft }: { draft: Api["TaskDraft"] }) {
  const { data: allowance, error, refetch } = useAllowance(draft);
  const sandbox = useSettings().data?.sandbox;
  if (!allowance) return <ErrorNotice error={error} retry={refetch} />;
  return (
    <section aria-label="What it will be allowed" className="flex flex-col gap-2 rounded-lg border bg-well px-4 py-3">
      <h3 className="font-medium">What it will be allowed</h3>
      <ul className="grid grid-cols-2 gap-x-10 gap-y-1">
        {allowance.capabilities.map(({ name, decision, reason }) => {
          const { icon: Icon, iconClass, name: verdict } = decisions[decision];
          return (
            <li key={name} title={reason} className="flex items-center gap-2">
              <Icon className={iconClass} />
              <span className="flex-1">{name}</span>
              <span className="shrink-0 text-xs text-soft">{verdict}</span>
            </li>
          );
        })}
      </ul>
      {draft.approval_mode === "auto" && (
        <p className="text-xs text-soft">
          Auto does not ask about what can be rewound: edits to files, and commands in the sandbox. It still asks before
          it reaches anything outside.
        </p>
      )}
      {allowance.saved_rule_count > 0 && (
        <p className="text-xs text-soft">
          This folder has {count(allowance.saved_rule_count, "saved rule")}, for commands that need not ask.
        </p>
      )}
      {/* An external agent's are in AgentNotes, beside the choice that they are about. */}
      {!draft.agent_id && allowance.warnings.map((warning) => <Notice key={warning} tone="warn" title={warning} />)}
      {sandbox?.kind === "none" && (
        <Notice tone="warn" title="There is no sandbox, so commands can reach all that you can.">
          <LinkButton to="/settings/sandbox">See how to get one</LinkButton>
        </Notice>
      )}
    </section>
  );
}
