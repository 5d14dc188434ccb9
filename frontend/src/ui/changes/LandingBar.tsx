import { useMutation } from "@tanstack/react-query";
import { Check, Download, FolderInput, GitBranch } from "lucide-react";
import { useState } from "react";
import { refresh } from "../../api/cache";
import { api, data } from "../../api/client";
import { saveFile } from "../../api/native";
import { landableFiles } from "../../api/queries/changes";
import type { RunPath } from "../../api/queries/runs";
import type { Api } from "../../api/types";
import { baseName, count } from "../../lib/format";
import { Button } from "../base/Button";
import { CheckNotice } from "./CheckAgain";
import { CommitDialog } from "./CommitDialog";
import { UpdateNotice } from "./UpdateNotice";

interface Props {
  task: Api["Task"];
  path: RunPath;
  changes: Api["Changes"];
  omitted: ReadonlySet<string>;
}

const refreshChanges = () => Promise.all([refresh("changes"), refresh("behind")]);

/** The buttons that apply, commit or export the chosen files. */
export function LandingBar({ task, path, changes, omitted }: Props) {
  const all = landableFiles(changes);
  const chosen = all.filter((file) => !omitted.has(file.path));
  const pending = chosen.filter((file) => file.landed !== "applied").length;
  const body = {
    expected_revision: changes.revision,
    paths: chosen.length < all.length ? chosen.map((file) => file.path) : undefined,
    // The user sees the notice. If the files change after that, the revision is refused.
    allow_unchecked: changes.unchecked,
  };
  const [committing, setCommitting] = useState(false);
  const land = useMutation({
    async mutationFn(how: "apply" | "patch") {
      const request = { params: { path }, body };
      if (how === "apply") await api.POST("/tasks/{id}/runs/{run_id}/changes/apply", request);
      else await saveFile(await data(api.POST("/tasks/{id}/runs/{run_id}/changes/patch", request)));
    },
    onSettled: refreshChanges,
  });
  if (all.length === 0)
    return (
      <div className="shrink-0 border-t px-3 py-2 has-[>:empty]:hidden">
        <UpdateNotice task={task} path={path} changes={changes} />
      </div>
    );
  const doubtful = changes.unchecked || changes.check?.passed === false;
  const none = chosen.length === 0 || changes.conflicts.some((file) => !omitted.has(file.path));
  const busy = (how: string) => land.isPending && land.variables === how;
  const folder = !changes.in_place && changes.folder && baseName(changes.folder);
  return (
    <div className="flex shrink-0 flex-col gap-2 border-t px-3 py-2">
      <UpdateNotice task={task} path={path} changes={changes} refusal={land} />
      <CheckNotice task={task} path={path} changes={changes} />
      {changes.check?.passed && body.paths && (
        <p className="text-xs text-soft">The check judged all the files together, not this selection.</p>
      )}
      <div className="flex flex-wrap items-center gap-2">
        {changes.in_place && <span className="text-xs text-soft">Already in your folder.</span>}
        {folder &&
          (pending > 0 || none ? (
            <Button
              variant={doubtful ? "plain" : "primary"}
              icon={FolderInput}
              title={`Merges them into ${changes.folder}, and keeps your own edits there.`}
              disabled={none}
              busy={busy("apply")}
              onClick={() => land.mutate("apply")}
            >
              <span className="max-w-60 truncate">
                Apply {count(pending, "file")} to {folder}
                {doubtful && " anyway"}
              </span>
            </Button>
          ) : (
            <span role="status" className="flex items-center gap-1.5 font-medium text-good">
              <Check />
              {body.paths ? "The chosen files are applied" : `Applied to ${folder}`}
            </span>
          ))}
        <span className="-ml-2 flex-1" />
        {changes.base_commit && (
          <Button icon={GitBranch} title="Commit to a branch" disabled={none} onClick={() => setCommitting(true)}>
            Commit…
          </Button>
        )}
        <Button icon={Download} disabled={none} busy={busy("patch")} onClick={() => land.mutate("patch")}>
          Save patch
        </Button>
      </div>
      {committing && (
        <CommitDialog
          task={task}
          path={path}
          selection={{ expected_revision: body.expected_revision, paths: body.paths }}
          onClose={() => setCommitting(false)}
        />
      )}
    </div>
  );
}
