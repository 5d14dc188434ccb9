import { RotateCcw } from "lucide-react";
import { useGrant, useGrants } from "../../api/queries/approvals";
import { useStartRun } from "../../api/queries/runs";
import { folderOf } from "../../api/queries/tasks";
import type { Api } from "../../api/types";
import { baseName } from "../../lib/format";
import { RefusalList, RefusalRow, wordingOf } from "../approvals/Refusal";
import { Button, ignoreDoubleClick } from "../base/Button";
import { Badge } from "../base/Page";

interface Props {
  task: Api["Task"];
  /** The run that failed for lack of these, if it can be resumed. */
  failedRunId?: string;
}

/** What the sandbox blocked for a command or an agent, each with the grant that would allow it. */
export function SandboxRefusals({ refusals, ...props }: Props & { refusals?: Api["Refusal"][] }) {
  if (!refusals?.length) return null;
  return (
    <RefusalList>
      {refusals.map((refusal) => (
        <Refusal key={`${refusal.kind} ${refusal.target}`} refusal={refusal} {...props} />
      ))}
    </RefusalList>
  );
}

function Refusal({ task, failedRunId, refusal }: Props & { refusal: Api["Refusal"] }) {
  const folder = folderOf(task);
  const { kind, target, writable } = refusal;
  const grant = useGrant();
  const resume = useStartRun(task.id);
  const granted = useGrants(task.id).data?.find(
    (have) =>
      have.kind === kind &&
      (kind === "packages" || have.target === target || have.id === grant.data?.id) &&
      (have.writable || !writable),
  );
  const offered = refusal.grantable && folder && kind !== "git" && { folder, kind, target, writable };
  const scope = `every task in ${baseName(folder)}`;
  const note = granted
    ? `Allowed for ${granted.task_id ? "this task" : scope}, from the next ${failedRunId ? "try" : "command"}.`
    : offered && `A grant holds for ${scope}${kind === "path" ? ", and ends their terminals" : ""}.`;
  const action = () => {
    if (!granted)
      return (
        offered && (
          <Button busy={grant.isPending} onClick={() => grant.mutate(offered)}>
            {wordingOf(refusal).allow}
          </Button>
        )
      );
    if (!failedRunId) return <Badge tone="good">Granted</Badge>;
    return (
      <Button
        variant="primary"
        icon={RotateCcw}
        busy={resume.isPending}
        onClick={ignoreDoubleClick(() => resume.mutate({ how: "resume", from: failedRunId }))}
      >
        Try again
      </Button>
    );
  };
  return (
    <RefusalRow refusal={refusal} granted={!!granted} note={note} error={grant.error ?? resume.error}>
      {action()}
    </RefusalRow>
  );
}
