import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { refresh } from "../../api/cache";
import { api, data } from "../../api/client";
import { useShowLatest, useStartRun, type RunPath } from "../../api/queries/runs";
import type { Api } from "../../api/types";
import { Button } from "../base/Button";
import { Dialog } from "../base/Dialog";
import { SegmentedControl } from "../base/Field";
import { ErrorNotice, Loaded, Notice } from "../base/Notice";
import { EndTerminals } from "./EndTerminals";
import { PathList, withReasons } from "./PathList";
import { changesNothing, RewindPlan, useExcludedFiles } from "./RewindPlan";

/** The model call to go back to, or the rewind or update to take back. */
export type Target = { path: RunPath } & ({ index: number } | { rewindId: string; update?: boolean });

type Scope = NonNullable<Api["Rewinding"]["scope"]>;
type RewindOptions = Pick<Api["Rewinding"], "preview" | "on_conflict" | "leave">;

function send(target: Target, scope: Scope, options: RewindOptions) {
  const params = { path: target.path };
  return data(
    "index" in target
      ? api.POST("/tasks/{id}/runs/{run_id}/rewind", {
          params,
          body: { model_call_index: target.index, scope, ...options },
        })
      : api.POST("/tasks/{id}/runs/{run_id}/rewind/undo", { params, body: { rewind_id: target.rewindId, ...options } }),
  );
}

const scopes = {
  both: "The files, Git and the conversation go back to just before this step. Your own edits stay.",
  files: "The files and Git go back to just before this step, and the agent is told. Your own edits stay.",
  conversation: "The agent forgets this step and all after it. The files stay as they are now.",
};

/** What a rewind does where there is no choice of scope. */
function describeFilesOnly(task: Api["Task"], target: Target, handedOver?: boolean): string {
  if ("rewindId" in target && target.update)
    return "What came from your folder leaves the copy, with the sides that you chose. Your folder stays as it is.";
  if (!("index" in target)) return "What the rewind took away comes back. Later edits to the files stay.";
  if (task.execution_kind === "external_agent" || handedOver)
    return "The files go back to how they were before this step. The agent keeps its memory, and is told of the rewind.";
  return "The files go back to how they were before this run. Your own edits stay.";
}

interface Props {
  task: Api["Task"];
  target: Target;
  /** Another agent has taken over since the target, so the conversation cannot go back to it. */
  handedOver?: boolean;
  onClose: () => void;
}

export function RewindDialog({ task, target, handedOver, onClose }: Props) {
  const canRewindConversation = !handedOver && task.execution_kind === "agent_loop" && "index" in target;
  const [scope, setScope] = useState<Scope>(canRewindConversation ? "both" : "files");
  const [onConflict, setOnConflict] = useState<"skip" | "overwrite">("skip");
  const showLatest = useShowLatest(task.id);
  const usePreview = (on_conflict: typeof onConflict) =>
    useQuery({
      queryKey: ["changes", target.path.run_id, "rewind", target, scope, on_conflict],
      queryFn: () => send(target, scope, { preview: true, on_conflict }),
      placeholderData: keepPreviousData,
      gcTime: 0,
    });
  // Overwriting leaves no conflicts to name, so those come from the preview that skips them.
  const skipPreview = usePreview("skip");
  const preview = usePreview(onConflict);
  const conflicts = skipPreview.data?.conflicts ?? [];
  const hasConflicts = conflicts.length > 0 || !!skipPreview.data?.problems.length;
  const excluded = useExcludedFiles(preview.data?.files);
  const retry = useStartRun(task.id, onClose);
  const rewind = useMutation({
    // A conflict that the user has not seen must stop it.
    mutationFn: (_then: "wait" | "retry") =>
      send(target, scope, { on_conflict: hasConflicts ? onConflict : "refuse", leave: excluded.paths }),
    onError: () => refresh("changes"),
    async onSuccess({ run }, then) {
      if (run && then === "retry") return retry.mutate({ how: "resume", from: run.id });
      await refresh("tasks");
      onClose();
      if (run) showLatest();
    },
  });
  const undo = "rewindId" in target && target.update ? "Undo the update" : "Undo the rewind";
  const working = rewind.isPending || retry.isPending;
  const ready = !!preview.data && !preview.isPlaceholderData;
  const noEffect = "index" in target && scope === "files" && !!preview.data && changesNothing(preview.data, excluded);
  // An earlier segment of a chat runs again only once a rewind has made it the latest.
  const retryHere = () =>
    scope === "conversation" && "index" in target && task.origin_kind !== "chat"
      ? retry.mutate({ how: "branch", from: target.path.run_id, index: target.index })
      : rewind.mutate("retry");
  return (
    <Dialog title={"index" in target ? "Rewind to before this step" : undo} onClose={onClose}>
      {canRewindConversation && (
        <SegmentedControl
          label="What goes back"
          value={scope}
          options={{ both: "Both", files: "Files", conversation: "Conversation" }}
          onChange={setScope}
        />
      )}
      <p className="text-soft">{canRewindConversation ? scopes[scope] : describeFilesOnly(task, target, handedOver)}</p>
      {scope !== "conversation" && (
        <Loaded query={preview}>
          {(plan) => (
            <>
              {conflicts.length > 0 && (
                <Notice tone="warn" title={"Some of it cannot go back cleanly."}>
                  <PathList paths={conflicts} />
                  <SegmentedControl
                    label="Conflicts"
                    value={onConflict}
                    options={{ skip: "Leave as is", overwrite: "Overwrite" }}
                    onChange={setOnConflict}
                  />
                </Notice>
              )}
              {plan.problems.length > 0 && (
                <Notice tone="warn" title="Some steps cannot be taken back." detail={plan.problems.join(" ")} />
              )}
              <RewindPlan plan={plan} excluded={excluded} />
              <div className="text-xs">
                <p className="text-soft">
                  Installed dependencies, build caches and anything outside the folder stay as they are.
                </p>
                <PathList paths={withReasons(plan.not_covered)} />
              </div>
            </>
          )}
        </Loaded>
      )}
      <ErrorNotice error={rewind.error ?? retry.error ?? (scope === "conversation" ? preview.error : null)}>
        {task.origin_kind === "chat" && task.origin_id && (
          <EndTerminals
            chat={task.origin_id}
            error={rewind.error}
            retry={() => rewind.mutate(rewind.variables ?? "wait")}
          />
        )}
      </ErrorNotice>
      <div className="sticky -bottom-6 -mt-2 -mb-6 flex items-center justify-end gap-2 bg-page pt-2 pb-6">
        {"index" in target && <span className="mr-auto text-xs text-soft">A rewind can be undone.</span>}
        {canRewindConversation && scope !== "files" && (
          <Button
            title="Rewinds, then asks the model again."
            disabled={!ready}
            busy={working && rewind.variables !== "wait"}
            onClick={() => !working && retryHere()}
          >
            Retry from here
          </Button>
        )}
        <Button
          variant="primary"
          disabled={!ready || noEffect}
          busy={working && rewind.variables === "wait"}
          onClick={() => !working && rewind.mutate("wait")}
        >
          {"index" in target ? "Rewind" : undo}
        </Button>
      </div>
    </Dialog>
  );
}
