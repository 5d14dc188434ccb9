import { useMutation } from "@tanstack/react-query";
import { useVirtualizer } from "@tanstack/react-virtual";
import { FileDiff, SquareArrowOutUpRight } from "lucide-react";
import { useCallback, useMemo, useRef } from "react";
import { api } from "../../api/client";
import { cachedDiff } from "../../api/queries/changes";
import type { RunPath } from "../../api/queries/runs";
import { hasConversation } from "../../api/queries/tasks";
import type { Api } from "../../api/types";
import { count } from "../../lib/format";
import { Button } from "../base/Button";
import { Disclosure } from "../base/Disclosure";
import { ErrorNotice, Notice } from "../base/Notice";
import { Badge, Empty } from "../base/Page";
import { diffLines } from "../text/unified";
import { commentingFor } from "./Comments";
import { FileChange, isLarge } from "./FileChange";
import { FileTree, type FileSelection } from "./FileTree";
import { PathList, withReasons } from "./PathList";
import { isFolder, treeOf } from "./tree";

interface Props {
  task: Api["Task"];
  path: RunPath;
  changes: Api["Changes"];
  split: boolean;
  showTree: boolean;
  selection: FileSelection;
}

interface Entry {
  file: Api["ChangedFile"];
  own: boolean;
}

/** The tree, and the diffs in its order. Only those near the view are read and drawn. */
export function ChangesReview({ task, path, changes, split, showTree, selection }: Props) {
  const { agent, own, entries } = useMemo(() => {
    const trees = { agent: treeOf(changes.files), own: treeOf(changes.own_files) };
    const leaves = (whose: keyof typeof trees) =>
      trees[whose].flatMap((branch) =>
        isFolder(branch) ? [] : branch.files.map((file): Entry => ({ file, own: whose === "own" })),
      );
    return { ...trees, entries: [...leaves("agent"), ...leaves("own")] };
  }, [changes.files, changes.own_files]);
  const frame = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: entries.length,
    getScrollElement: () => frame.current,
    getItemKey: useCallback((i: number) => `${entries[i]?.own}/${entries[i]?.file.path}`, [entries]),
    estimateSize(i) {
      const file = entries[i]?.file;
      return !file || isLarge(file) ? 46 : 46 + (file.additions + file.deletions + 4) * 20;
    },
    overscan: 2,
  });
  const show = (file: Api["ChangedFile"]) =>
    list.scrollToIndex(
      entries.findIndex((entry) => entry.file === file),
      { align: "start" },
    );
  return (
    <>
      <Warnings changes={changes} />
      <div className="flex min-h-0 flex-1 flex-col @[40rem]:flex-row">
        <nav
          aria-label="Changed files"
          hidden={!showTree}
          className="max-h-[30%] shrink-0 overflow-y-auto border-b bg-side empty:hidden @[40rem]:max-h-none @[40rem]:w-[clamp(13rem,24%,20rem)] @[40rem]:border-r @[40rem]:border-b-0"
        >
          <FileTree title="By the agent" rows={agent} selection={selection} show={show} />
          <FileTree title="By you" rows={own} selection={changes.in_place ? undefined : selection} show={show} />
        </nav>
        <div ref={frame} className="min-h-0 min-w-0 flex-1 overflow-y-auto px-3 [overflow-anchor:none]">
          {entries.length === 0 && (
            <Empty
              icon={FileDiff}
              title="No changes"
              next="Files show here as the agent changes them, to review and to comment on."
            />
          )}
          <div className="relative" style={{ height: list.getTotalSize() }}>
            {list.getVirtualItems().map(({ key, index, start }) => (
              <div
                key={key}
                ref={list.measureElement}
                data-index={index}
                className="absolute inset-x-0 pt-3"
                style={{ top: start }}
              >
                {entries[index]?.own && !entries[index - 1]?.own && (
                  <p className="pt-2 pb-3 text-xs text-soft">
                    <strong className="text-sm font-semibold text-ink">Your own edits. </strong>
                    {changes.in_place ? "They stay out of a commit or a patch." : "They go home with the agent's."}
                  </p>
                )}
                {entries[index] && <File task={task} path={path} changes={changes} split={split} {...entries[index]} />}
              </div>
            ))}
          </div>
          <NotCovered changes={changes} />
        </div>
      </div>
    </>
  );
}

function File({ task, path, changes, split, file, own }: Pick<Props, "task" | "path" | "changes" | "split"> & Entry) {
  const open = useMutation({
    mutationFn() {
      const lines = diffLines(cachedDiff(path, own, file.path)?.diff ?? "");
      const first = lines.findIndex((line) => line.kind !== "same");
      const line = lines.slice(first).find(({ after }) => after)?.after;
      return api.POST("/tasks/{id}/runs/{run_id}/changes/open", { params: { path }, body: { path: file.path, line } });
    },
  });
  const actions = (
    <>
      {changes.conflicts.some((conflict) => conflict.path === file.path) && <Badge tone="warn">Conflict</Badge>}
      {file.landed && <Badge tone="good">{file.landed === "applied" ? "Applied" : "Committed"}</Badge>}
      {file.status !== "deleted" && (
        <Button
          variant="quiet"
          small
          icon={SquareArrowOutUpRight}
          aria-label="Open in editor"
          busy={open.isPending}
          onClick={() => open.mutate()}
        />
      )}
    </>
  );
  const commenting = hasConversation(task) ? commentingFor(task.id, file.path) : undefined;
  return (
    <div className="flex flex-col gap-2">
      <ErrorNotice error={open.error} retry={open.mutate} />
      <FileChange run={path} source={{ own }} file={file} split={split} commenting={commenting} actions={actions} />
    </div>
  );
}

function Warnings({ changes: { problems, new_repositories } }: Pick<Props, "changes">) {
  return (
    <div className="flex max-h-[30%] shrink-0 flex-col gap-2 overflow-y-auto border-b p-2 text-xs empty:hidden">
      {problems.length > 0 && <Notice tone="warn" title="This list may be incomplete." detail={problems.join(" ")} />}
      {new_repositories.length > 0 && (
        <Notice
          tone="warn"
          title={`A new Git repository is in ${new_repositories.map((at) => (at === "." ? "the top folder" : at)).join(", ")}.`}
          detail="Its settings and hooks can run programs. Read its .git before you use Git there."
        />
      )}
    </div>
  );
}

function NotCovered({ changes: { not_covered, in_place, folder } }: Pick<Props, "changes">) {
  const changed = not_covered.filter((entry) => entry.changed);
  const same = not_covered.filter((entry) => !entry.changed);
  if (not_covered.length === 0) return <div className="h-3" />;
  const summary = (
    <span className="text-xs text-soft">
      Not shown: {count(not_covered.length, "path")}
      {changed.length > 0 && <span className="text-warn">, {changed.length} changed</span>}
    </span>
  );
  return (
    <div className="px-2 py-3">
      <Disclosure id={`uncovered/${folder}`} summary={summary} defaultOpen={changed.length > 0}>
        <p className="text-xs text-soft">
          Changes to these are not shown or {in_place ? "committed" : "landed"}. A rewind still brings back ignored and
          large files.
        </p>
        <PathList
          paths={[
            ...withReasons(changed).map((at) => ({ ...at, reason: `changed · ${at.reason}` })),
            ...withReasons(same),
          ]}
        />
      </Disclosure>
    </div>
  );
}
