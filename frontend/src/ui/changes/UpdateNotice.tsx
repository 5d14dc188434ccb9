import { GitMerge, RefreshCw } from "lucide-react";
import { useState } from "react";
import type { RunPath } from "../../api/queries/runs";
import { isLive } from "../../api/queries/tasks";
import { useBehind, useUpdate } from "../../api/queries/update";
import type { Api } from "../../api/types";
import { count } from "../../lib/format";
import { Button } from "../base/Button";
import { ErrorNotice, Notice } from "../base/Notice";
import { VisibleText } from "../text/VisibleText";
import { ConflictsDialog } from "./ConflictsDialog";
import { EndTerminals } from "./EndTerminals";
import { PathList } from "./PathList";

interface Props {
  task: Api["Task"];
  path: RunPath;
  changes: Api["Changes"];
  /** An apply's error, which an update may be the remedy for. */
  refusal?: { error: unknown; reset(): void };
}

const named = 3;

function listed(paths: string[], total: number) {
  const rest = total - Math.min(paths.length, named);
  return new Intl.ListFormat("en-GB").format([...paths.slice(0, named), ...(rest > 0 ? [`${rest} more`] : [])]);
}

/** Says that the copy is behind the user's folder, or has conflicts from an update, and offers the way on. */
export function UpdateNotice({ task, path, changes, refusal }: Props) {
  const live = isLive(task.status);
  const behind = useBehind(path, !live && !changes.in_place && !!changes.folder);
  const update = useUpdate(path);
  const [resolving, setResolving] = useState(false);
  const conflicts = changes.conflicts.map((file) => file.path);
  const start = () => {
    refusal?.reset();
    update.mutate(changes.revision, { onSuccess: (done) => setResolving(done.changes.conflicts.length > 0) });
  };
  const isBehind = conflicts.length === 0 && !!behind && (behind.file_count > 0 || behind.head_moved);
  const updateButton = isBehind && (
    <Button small icon={RefreshCw} busy={update.isPending} onClick={start}>
      Update from my folder
    </Button>
  );
  return (
    <div className="flex max-h-[35vh] flex-col gap-2 overflow-y-auto empty:hidden">
      <ErrorNotice error={refusal?.error}>
        {updateButton}
        <Button small onClick={() => refusal?.reset()}>
          Dismiss
        </Button>
      </ErrorNotice>
      {conflicts.length > 0 && (
        <Notice
          tone="warn"
          title={`The update left conflicts in ${count(conflicts.length, "file")}.`}
          detail={<VisibleText text={`${listed(conflicts, conflicts.length)} cannot be landed yet.`} />}
        >
          {!live && (
            <Button small icon={GitMerge} onClick={() => setResolving(true)}>
              Resolve conflicts
            </Button>
          )}
        </Notice>
      )}
      {isBehind && !refusal?.error && (
        <Notice
          title="Your folder has moved on."
          detail={
            behind.file_count > 0 ? (
              <VisibleText text={`The copy lacks your changes to ${listed(behind.paths, behind.file_count)}.`} />
            ) : (
              "It is at another commit than the copy."
            )
          }
        >
          {behind.left_out.length > 0 && (
            <PathList paths={behind.left_out.map((at) => ({ ...at, reason: `stays out: it ${at.reason}` }))} />
          )}
          {updateButton}
        </Notice>
      )}
      <ErrorNotice error={update.error}>
        {task.origin_kind === "chat" && task.origin_id && (
          <EndTerminals chat={task.origin_id} error={update.error} retry={start} />
        )}
        <Button small onClick={update.reset}>
          Dismiss
        </Button>
      </ErrorNotice>
      {resolving && <ConflictsDialog task={task} path={path} changes={changes} onClose={() => setResolving(false)} />}
    </div>
  );
}
