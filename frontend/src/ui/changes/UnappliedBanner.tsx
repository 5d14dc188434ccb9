import { FolderInput } from "lucide-react";
import { useChanges } from "../../api/queries/changes";
import type { RunPath } from "../../api/queries/runs";
import { isLive } from "../../api/queries/tasks";
import { useBehind } from "../../api/queries/update";
import type { Api } from "../../api/types";
import { count } from "../../lib/format";
import { Button } from "../base/Button";
import { openPanel } from "./usePanel";

/** Shown while an ended run's changes exist only in its isolated copy. */
export function UnappliedBanner({ task, path }: { task: Api["Task"]; path: RunPath }) {
  const changes = useChanges(path).data;
  const waiting = !!changes?.unlanded_count && !isLive(task.status);
  const behind = useBehind(path, waiting && !!changes.folder)?.file_count;
  if (!waiting) return null;
  return (
    <div className="flex items-center gap-3 rounded-xl border border-accent/25 bg-accent-wash py-2 pr-2 pl-4">
      <FolderInput className="text-accent" />
      <p className="min-w-0 flex-1">
        <span className="font-medium">{changes.folder ? "Not applied yet. " : "Not saved anywhere yet. "}</span>
        <span className="text-soft">
          The isolated copy holds {count(changes.unlanded_count, "changed file")}
          {changes.conflicts.length > 0
            ? `, ${changes.conflicts.length} with conflicts`
            : !!behind && `, and is ${count(behind, "file")} behind your folder`}
          .
        </span>
      </p>
      <Button variant="primary" onClick={() => openPanel(task.id)}>
        {changes.folder ? "Review and apply" : "Review and save"}
      </Button>
    </div>
  );
}
