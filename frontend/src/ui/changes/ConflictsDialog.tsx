import { useMutation } from "@tanstack/react-query";
import clsx from "clsx";
import { Sparkles, SquareArrowOutUpRight } from "lucide-react";
import { useState } from "react";
import { refresh, useRefreshOnFocus } from "../../api/cache";
import { api } from "../../api/client";
import { useStartRun, type RunPath } from "../../api/queries/runs";
import { useConflictLines } from "../../api/queries/update";
import type { Api } from "../../api/types";
import { Button } from "../base/Button";
import { Dialog } from "../base/Dialog";
import { SegmentedControl } from "../base/Field";
import { ErrorNotice, Loaded, Notice } from "../base/Notice";
import { VisibleText } from "../text/VisibleText";

interface Props {
  task: Api["Task"];
  path: RunPath;
  changes: Api["Changes"];
  onClose: () => void;
}

type Side = Api["Resolution"]["sides"][number];

const prompt = "Resolve the conflicts that the update from my folder left. Keep what both sides meant to do.";

/** The conflicts that an update left, with the three ways to resolve them. */
export function ConflictsDialog({ task, path, changes, onClose }: Props) {
  useRefreshOnFocus("changes", path.run_id);
  const startRun = useStartRun(task.id, onClose);
  const { conflicts, revision } = changes;
  const hasAgent = task.execution_kind === "agent_loop" || task.execution_kind === "external_agent";
  return (
    <Dialog title="Resolve conflicts" wide onClose={onClose}>
      {conflicts.length === 0 ? (
        <Notice tone="good" title="No conflicts are left." />
      ) : (
        <p className="text-soft">Your choices change the copy only. Your folder stays as it is until you apply.</p>
      )}
      {conflicts.map((file) => (
        <ConflictedFile key={file.path} path={path} file={file} revision={revision} />
      ))}
      <ErrorNotice error={startRun.error} />
      <div className="sticky -bottom-6 -mt-2 -mb-6 flex justify-end gap-2 bg-page pt-2 pb-6">
        <Button onClick={onClose}>{conflicts.length === 0 ? "Done" : "Later"}</Button>
        {hasAgent && conflicts.some((file) => file.marked) && (
          <Button
            variant="primary"
            icon={Sparkles}
            busy={startRun.isPending}
            onClick={() => startRun.mutate({ how: "continue", from: path.run_id, prompt })}
          >
            Let the agent resolve them
          </Button>
        )}
      </div>
    </Dialog>
  );
}

interface FileProps {
  path: RunPath;
  file: Api["Unresolved"];
  revision: string;
}

function ConflictedFile({ path, file, revision }: FileProps) {
  const lines = useConflictLines(path, file.path, revision);
  const resolve = useMutation({
    mutationFn: (sides: Side[]) =>
      api.POST("/tasks/{id}/runs/{run_id}/changes/resolve", {
        params: { path },
        body: { expected_revision: revision, path: file.path, sides },
      }),
    onSettled: () => refresh("changes"),
  });
  const open = useMutation({
    mutationFn: () =>
      api.POST("/tasks/{id}/runs/{run_id}/changes/open", {
        params: { path },
        body: { path: file.path, line: lines.data?.hunks[0]?.line },
      }),
  });
  const busy = resolve.isPending || lines.isPlaceholderData;
  return (
    <section aria-label={`Conflicts in ${file.path}`} className="shrink-0 overflow-clip rounded-lg border">
      <div className="flex items-center gap-2 border-b bg-well py-1.5 pr-1.5 pl-3">
        <p className="min-w-0 flex-1">
          <code className="mr-1 text-xs font-medium">
            <VisibleText text={file.path} />
          </code>{" "}
          <span className="text-xs text-soft">{file.reason}</span>
        </p>
        {file.marked && (
          <Button
            variant="quiet"
            small
            icon={SquareArrowOutUpRight}
            busy={open.isPending}
            onClick={() => open.mutate()}
          >
            Open in editor
          </Button>
        )}
      </div>
      {file.marked ? (
        <Loaded query={lines}>
          {/* Choices are forgotten if the lines that they were made for change. */}
          {({ hunks }) => <Hunks key={JSON.stringify(hunks)} hunks={hunks} busy={busy} resolve={resolve.mutate} />}
        </Loaded>
      ) : (
        <div className="flex flex-wrap items-center gap-2 px-3 py-2">
          <p className="mr-auto text-soft">It cannot be merged by lines.</p>
          <Button disabled={busy} onClick={() => resolve.mutate(["agent"])}>
            Keep the agent's
          </Button>
          <Button disabled={busy} onClick={() => resolve.mutate(["folder"])}>
            Keep mine
          </Button>
        </div>
      )}
      <div className="p-2 empty:hidden">
        <ErrorNotice error={resolve.error ?? open.error} />
      </div>
    </section>
  );
}

function Hunks({ hunks, busy, resolve }: { hunks: Api["Hunk"][]; busy: boolean; resolve: (sides: Side[]) => void }) {
  const [chosen, setChosen] = useState<Record<number, Side>>({});
  const sides = hunks.flatMap((hunk) => chosen[hunk.line] ?? []);
  if (hunks.length === 0)
    return <p className="px-3 py-2 text-soft">Its markers no longer pair up. Remove them in your editor.</p>;
  return (
    <>
      {hunks.map((hunk) => (
        <div key={hunk.line} className="border-b">
          <div className="flex items-center justify-between gap-2 py-1.5 pr-1.5 pl-3">
            <span className="text-xs text-soft">Line {hunk.line}</span>
            <SegmentedControl
              label={`Keep at line ${hunk.line}`}
              value={chosen[hunk.line] as Side}
              options={{ agent: "Agent's", folder: "Mine", both: "Both" }}
              onChange={(side) => setChosen({ ...chosen, [hunk.line]: side })}
            />
          </div>
          <Code text={hunk.before} className="text-soft" />
          <div className="grid grid-cols-2 divide-x border-y">
            <SideLines
              name="Agent's"
              text={hunk.agent}
              dropped={chosen[hunk.line] === "folder"}
              tint="bg-accent-wash"
            />
            <SideLines name="Mine" text={hunk.folder} dropped={chosen[hunk.line] === "agent"} tint="bg-good-wash" />
          </div>
          <Code text={hunk.after} className="text-soft" />
        </div>
      ))}
      <div className="flex items-center justify-between gap-2 py-1.5 pr-1.5 pl-3">
        <span className="text-xs text-soft">
          {sides.length} of {hunks.length} chosen
        </span>
        <Button disabled={sides.length < hunks.length} busy={busy} onClick={() => resolve(sides)}>
          Resolve this file
        </Button>
      </div>
    </>
  );
}

function SideLines({ name, text, dropped, tint }: { name: string; text: string; dropped: boolean; tint: string }) {
  return (
    <div role="group" aria-label={name} className={clsx("min-w-0", !dropped && tint)}>
      <p className="px-3 pt-1.5 text-xs font-medium text-soft">{name}</p>
      {!text && <p className="px-3 py-1 text-xs text-soft italic">No lines</p>}
      <Code text={text} className={clsx(dropped && "text-soft line-through")} />
    </div>
  );
}

function Code({ text, className }: { text: string; className: string }) {
  if (!text) return null;
  return (
    <pre className={clsx("px-3 py-1 font-mono text-xs leading-5 wrap-anywhere whitespace-pre-wrap", className)}>
      <VisibleText text={text.replaceAll("\r\n", "\n")} />
    </pre>
  );
}
