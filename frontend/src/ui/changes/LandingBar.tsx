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
import { Button, CopyButton } from "../base/Button";
import { Dialog, SubmitButtons } from "../base/Dialog";
import { Field, Form, Input, Textarea } from "../base/Field";
import { ErrorNotice, Notice } from "../base/Notice";
import { CheckNotice } from "./CheckAgain";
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
          <Button icon={GitBranch} title="Commit to a new branch" disabled={none} onClick={() => setCommitting(true)}>
            Commit…
          </Button>
        )}
        <Button icon={Download} disabled={none} busy={busy("patch")} onClick={() => land.mutate("patch")}>
          Save patch
        </Button>
      </div>
      {committing && (
        <CommitDialog
          title={task.title ?? ""}
          path={path}
          selection={body}
          about={`${count(chosen.length, "file")}, on top of ${changes.base_commit?.slice(0, 7)}.`}
          onClose={() => setCommitting(false)}
        />
      )}
    </div>
  );
}

const branchFor = (title: string) =>
  `hecate/${(title.toLowerCase().match(/[\p{L}\p{N}]{1,20}/gu) ?? ["changes"]).slice(0, 5).join("-")}`;

interface CommitProps {
  title: string;
  path: RunPath;
  selection: Api["Selection"];
  about: string;
  onClose: () => void;
}

function CommitDialog({ title, path, selection, about, onClose }: CommitProps) {
  const [branch, setBranch] = useState(branchFor(title));
  const [message, setMessage] = useState(title);
  const commit = useMutation({
    mutationFn: () =>
      data(
        api.POST("/tasks/{id}/runs/{run_id}/changes/commit", {
          params: { path },
          body: { ...selection, branch: branch.trim(), message },
        }),
      ),
    onSettled: refreshChanges,
  });
  return (
    <Dialog title="Commit to a new branch" onClose={onClose}>
      {commit.data ? (
        <>
          <Notice tone="good" title={`Committed ${count(commit.data.file_count, "file")}.`}>
            <code className="text-xs">{commit.data.branch}</code>
            <CopyButton text={commit.data.branch ?? ""} label="Copy the branch's name" />
          </Notice>
          <Button autoFocus className="self-end" onClick={onClose}>
            Done
          </Button>
        </>
      ) : (
        <Form onSubmit={() => !commit.isPending && commit.mutate()}>
          <p className="text-soft">
            {about} Your checkout, your index and your current branch stay as they are. Your commit hooks do not run,
            since they could run what the agent wrote outside the sandbox.
          </p>
          {selection.allow_unchecked && <Notice tone="warn" title="The check has not judged these files." />}
          <Field label="Branch">
            <Input required className="font-mono" value={branch} onChange={(event) => setBranch(event.target.value)} />
          </Field>
          <Field label="Message">
            <Textarea rows={3} value={message} onChange={(event) => setMessage(event.target.value)} />
          </Field>
          <ErrorNotice error={commit.error} />
          <SubmitButtons onClose={onClose} busy={commit.isPending}>
            Commit
          </SubmitButtons>
        </Form>
      )}
    </Dialog>
  );
}
